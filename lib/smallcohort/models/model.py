"""A model as data: an estimator, its grid, and what prepares its input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import is_classifier


@dataclass(frozen=True)
class Model:
    """What the evaluation loop needs to know about a model.

    An estimator may offer a faster way through its grid: `predict_grid(settings, X_fit, y_fit, X_check)` returns the
    `response` of each setting. A `random_state` left at None gets the split's seed.
    """

    name: str
    estimator: Any
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    prepare: Any = None  # a transformer, fitted once for all the settings that share training rows
    refit: bool = True  # False keeps the model that won the search, fitted without the validation rows
    uses_grade: bool = False  # True fits the estimator to the numeric grade, with its `pass_mark` set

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
