"""Abu Zohair's (2019) key indicators: the columns that cluster with the outcome."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from smallcohort.errors import check_count


def column_tree(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Complete linkage of columns at distance 1 - |correlation|, and those distances in SciPy's condensed form."""
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    unit = centred / np.where(lengths > 0, lengths, 1)
    distances = squareform(np.maximum(1 - np.abs(unit.T @ unit), 0), checks=False)
    return linkage(distances, "complete"), distances


def key_indicators(X: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """Positions of the first `count` columns to join the outcome's branch; within one join, the nearest first.

    Constant columns are left out, as they have no correlation.
    """
    varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
    if not len(varying):
        return varying
    tree, distances = column_tree(np.column_stack([y, X[:, varying]]))
    to_outcome = slice(len(varying))  # the condensed form starts with the first column's distances
    return varying[np.lexsort((distances[to_outcome], cophenet(tree)[to_outcome]))[:count]]


class DendrogramSelector(SelectorMixin, BaseEstimator):
    """Keep the `n_features` numeric columns nearest to a numeric outcome in the dendrogram of all of them.

    `indicators_` holds their positions, nearest first.
    """

    def __init__(self, n_features: int = 5) -> None:
        self.n_features = n_features

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, outcome = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        self.indicators_ = key_indicators(rows, outcome, check_count("n_features", self.n_features))
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.indicators_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
