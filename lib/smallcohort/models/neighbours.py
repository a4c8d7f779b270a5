"""Nearest neighbours under MATLAB's Jaccard distance."""

from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


def jaccard_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The share of differing coordinates among those where either row is non-zero: (rows of A, rows of B).

    SciPy's Jaccard distance makes the values binary first, so it cannot tell a grade of 5 from one of 19.
    """
    differing = np.rint(cdist(A, B, "hamming") * A.shape[1])
    either = A.shape[1] - (A == 0).astype(float) @ (B == 0).T
    return differing / np.maximum(either, 1)


class JaccardNeighbours(ClassifierMixin, BaseEstimator):
    """A vote among the k nearest rows, where k is the odd number closest to the root of the training size."""

    def fit(self, X: Any, y: Any) -> Self:
        self.rows_, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_, self.labels_ = np.unique(y, return_inverse=True)
        self.n_neighbors_ = 2 * int(np.sqrt(len(y)) / 2) + 1
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Class shares among the neighbours. Of equally near rows the earlier counts, as in MATLAB."""
        check_is_fitted(self)
        distances = jaccard_distances(validate_data(self, X, reset=False), self.rows_)
        nearest = np.argsort(distances, axis=1, kind="stable")[:, : self.n_neighbors_]
        return np.eye(len(self.classes_))[self.labels_[nearest]].mean(axis=1)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
