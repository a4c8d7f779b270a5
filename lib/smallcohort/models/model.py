"""A model as data: an estimator, its grid, and what prepares its input."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from smallcohort.errors import InputError


@dataclass(frozen=True, repr=False)
class Model:
    """What the evaluation loop needs to know about a model.

    Without `prepare`, an estimator that cannot take a table's text or blanks gets them one-hot encoded, filled in and
    standardised, all learnt from its training rows.

    An estimator may offer a faster way through its grid: `predict_grid(settings, X_fit, y_fit, X_check)` returns the
    `response` of each setting. A `random_state` left at None gets the split's seed.
    """

    name: str
    estimator: Any
    grid: Mapping[str, Collection[Any]] = field(default_factory=dict)
    prepare: Any = None  # a transformer, fitted once for all the settings that share training rows
    refit: bool = True  # False keeps the model that won the search, fitted without the validation rows
    uses_grade: bool = False  # True fits the estimator to the numeric grade, with its `pass_mark` set

    def __post_init__(self) -> None:
        grid = {}
        for name, values in self.grid.items():
            if isinstance(values, str) or not isinstance(values, Collection) or not len(values):
                raise InputError(f"The grid of {self.name} needs a list of values for {name!r}, not {values!r}.")
            grid[name] = [value.item() if isinstance(value, np.generic) else value for value in values]
        object.__setattr__(self, "grid", grid)

    def __repr__(self) -> str:
        return f"Model({self.name!r}, {type(self.estimator).__name__}, {len(self.settings)} setting(s))"

    @property
    def settings(self) -> list[dict[str, Any]]:
        """Every grid point, with the last parameter changing fastest. The first wins a tie."""
        return [dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())]


def response(estimator: Any, X: Any) -> np.ndarray:
    """Predictions of a regressor, shape (rows,), or scores of a classifier, (rows, classes), highest for its choice."""
    if not is_classifier(estimator):
        return np.asarray(estimator.predict(X))
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(X))
    margin = estimator.decision_function(X)
    return np.column_stack([-margin, margin]) if margin.ndim == 1 else margin


def grid_table(models: Iterable[Model]) -> pd.DataFrame:
    """Each model's number of settings, and its grid in words."""
    return pd.DataFrame(
        {"model": model.name, "settings": len(model.settings)}
        | {"grid": "; ".join(f"{name}: {values}" for name, values in model.grid.items())}
        for model in models
    )
