"""The baseline that any model of a final grade has to beat: reading one earlier grade."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted


class LowValueRule(ClassifierMixin, BaseEstimator):
    """At risk (class 1) when `column` is below a cut-off: the one with the fewest errors on the training rows.

    The ranking, and so the AUC, is that of the column itself. A blank counts as the training mean.
    """

    def __init__(self, column: str) -> None:
        self.column = column

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_ = np.array([0, 1])
        self.fill_ = np.nan_to_num(X[self.column].astype(float).mean())
        levels, level = np.unique(self._values(X), return_inverse=True)
        gain = np.cumsum(np.bincount(level, np.where(np.asarray(y) == 1, 1, -1)))
        cuts = np.concatenate([[levels[0] - 1], (levels[:-1] + levels[1:]) / 2, [levels[-1] + 1]])
        self.cut_ = cuts[np.argmax([0, *gain])]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.cut_ - self._values(X)

    def predict(self, X: Any) -> np.ndarray:
        return (self.decision_function(X) > 0).astype(int)

    def _values(self, X: Any) -> np.ndarray:
        return X[self.column].to_numpy(dtype=float, na_value=self.fill_)
