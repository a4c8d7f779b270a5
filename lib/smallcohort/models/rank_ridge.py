"""Ridge regression on ranks: the strongest plain baseline for a few dozen students."""

from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

from smallcohort.data.encoding import TableEncoder


class RankRidge(ClassifierMixin, BaseEstimator):
    """Regresses the outcome's rank on each column's. With a `pass_mark`, `y` holds grades; without, 1 for at risk."""

    def __init__(self, pass_mark: float | None = None) -> None:
        self.pass_mark = pass_mark

    def fit(self, X: Any, y: Any) -> Self:
        values = np.asarray(y, dtype=float)
        at_risk, worse = (values == 1, values) if self.pass_mark is None else (values < self.pass_mark, -values)
        ranks = QuantileTransformer(n_quantiles=min(len(values), 100), subsample=None)
        self.pipeline_ = make_pipeline(TableEncoder(), ranks, RidgeCV(np.logspace(-1, 3, 9)))
        self.pipeline_.fit(X, rankdata(worse) / len(values))
        self.classes_, self.cut_ = np.array([0, 1]), 1 - at_risk.mean()
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        return self.pipeline_.predict(X) - self.cut_

    def predict(self, X: Any) -> np.ndarray:
        return (self.decision_function(X) > 0).astype(int)
