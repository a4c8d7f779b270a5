"""The paper's choice of features by their correlation with the outcome."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from smallcohort.data.encoding import TableEncoder


def correlations(X: pd.DataFrame, y: ArrayLike) -> np.ndarray:
    """Pearson's r between all label-encoded columns and, last, the outcome. A constant column gets 0."""
    encoded = TableEncoder(categories="ordinal", scale=None, impute="mean").fit_transform(X)
    return pd.DataFrame(np.column_stack([encoded, y])).corr().fillna(0).to_numpy()


class CorrelationSelector(TransformerMixin, BaseEstimator):
    """Keeps the columns whose correlation with the outcome is at least `threshold` in size, or else the strongest.

    The paper names no threshold. It keeps r = 0.37 and nothing weaker on either data set.
    """

    def __init__(self, threshold: float = 0.3) -> None:
        self.threshold = threshold

    def fit(self, X: pd.DataFrame, y: ArrayLike) -> Self:
        """Find `support_`, which is true for each column kept."""
        strength = np.abs(correlations(X, y)[-1, :-1])
        self.support_ = strength >= min(self.threshold, strength.max())
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """The kept columns, unchanged."""
        return X.loc[:, self.support_]
