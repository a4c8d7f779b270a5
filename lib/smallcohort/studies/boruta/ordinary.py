"""Ordinary Boruta, as the paper ran it: the BorutaPy package, with impurity importance and no opening test."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from boruta import BorutaPy
from sklearn.base import BaseEstimator, TransformerMixin

from smallcohort.data.encoding import TableEncoder
from smallcohort.models.forest import ForestClassifier


class OrdinaryBoruta(TransformerMixin, BaseEstimator):
    """BorutaPy on numbered text, with `BorutaSelector`'s names for its results. It knows nothing of `groups`."""

    def __init__(
        self,
        n_estimators: int = 10,
        max_depth: int | None = 5,
        max_iter: int = 100,
        alpha: float = 0.05,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.max_iter = max_iter
        self.alpha = alpha
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        forest = ForestClassifier(max_depth=self.max_depth)
        boruta = BorutaPy(
            forest, self.n_estimators, alpha=self.alpha, max_iter=self.max_iter, random_state=self.random_state
        )
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # its median of no rounds
            boruta.fit(TableEncoder("ordinal").fit_transform(X), np.asarray(y))
        self.feature_names_in_ = X.columns.to_numpy()
        # Its `support_` holds every feature when none is rejected, so the ranks are read instead.
        self.confirmed_ = X.columns[boruta.ranking_ == 1].tolist()
        self.tentative_ = X.columns[boruta.support_weak_].tolist()
        self.ranking_ = boruta.ranking_
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X[self.get_feature_names_out()]

    def get_feature_names_out(self) -> list[str]:
        """The confirmed features or, if there is none, the best ranked."""
        return self.confirmed_ or [self.feature_names_in_[self.ranking_.argmin()]]
