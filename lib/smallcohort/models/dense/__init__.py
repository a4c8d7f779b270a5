"""Small fully connected networks."""

from smallcohort.models.dense.classifier import DenseClassifier

__all__ = ["DenseClassifier"]
