"""RiskModel and its two members."""

from smallcohort.models.risk.model import RiskModel

__all__ = ["RiskModel"]
