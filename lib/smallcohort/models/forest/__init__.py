"""Compiled random forests."""

from smallcohort.models.forest.estimators import ForestClassifier, ForestRegressor

__all__ = ["ForestClassifier", "ForestRegressor"]
