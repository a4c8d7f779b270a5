"""Predicting student performance from small data."""

import time
from importlib import import_module
from typing import Any

LOADED_AT = time.time()  # a source file edited later may differ from the code in memory

# Imported on first use, so that the command line starts without loading NumPy.
_HOMES = {
    "BorutaSelector": "models.boruta",
    "ESPAClassifier": "models.espa",
    "RiskModel": "models.risk",
    "SkillEncoder": "data.skills",
    "WeightedVotingRegressor": "models.voting",
    "load_cohort": "data.cohort",
    "read_table": "data.table",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'smallcohort' has no attribute {name!r}")
    return getattr(import_module(f"smallcohort.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
