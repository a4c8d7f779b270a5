"""eSPA+."""

from smallcohort.models.espa.classifier import ESPAClassifier

__all__ = ["ESPAClassifier"]
