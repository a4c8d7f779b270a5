"""Boruta feature selection."""

from smallcohort.models.boruta.selector import BorutaSelector

__all__ = ["BorutaSelector"]
