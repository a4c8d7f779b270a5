"""Predicting student performance from small data."""

import time
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # for editors, and for the cache, which follows imports to the code behind a result
    from smallcohort.data.cohort import load_cohort
    from smallcohort.data.reading.table import read_table
    from smallcohort.data.skills import SkillEncoder
    from smallcohort.models.boruta import BorutaSelector
    from smallcohort.models.espa import ESPAClassifier
    from smallcohort.models.risk import RiskModel
    from smallcohort.models.voting import WeightedVotingRegressor
    from smallcohort.warning.early_warning import EarlyWarning

LOADED_AT = time.time()  # a source file edited later may differ from the code in memory
OBJECTS_BETWEEN_COLLECTIONS = 100_000  # for the garbage collector, in processes that are ours

# Imported on first use, so that the command line starts without loading NumPy.
_HOMES = {
    "BorutaSelector": "models.boruta",
    "ESPAClassifier": "models.espa",
    "EarlyWarning": "warning.early_warning",
    "RiskModel": "models.risk",
    "SkillEncoder": "data.skills",
    "WeightedVotingRegressor": "models.voting",
    "load_cohort": "data.cohort",
    "read_table": "data.reading.table",
}
__all__ = [
    "BorutaSelector",
    "ESPAClassifier",
    "EarlyWarning",
    "RiskModel",
    "SkillEncoder",
    "WeightedVotingRegressor",
    "load_cohort",
    "read_table",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'smallcohort' has no attribute {name!r}")
    return getattr(import_module(f"smallcohort.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
