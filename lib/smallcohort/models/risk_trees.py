"""RiskModel's forest member, which finds what no sum of single columns can: interactions and thresholds."""

import numpy as np
from numba import njit

from smallcohort.models.forest import ForestRegressor

TREES = 200
MOST_DRAWS = 20_000  # rows a tree; past this, more rows give more varied trees and not deeper ones


def sized_forest(n_students: int, seed: int) -> ForestRegressor:
    """A forest whose leaves grow with the cohort, and whose cost stops growing."""
    draws = min(n_students, MOST_DRAWS)
    return ForestRegressor(
        TREES if n_students <= MOST_DRAWS else TREES // 2,
        min_samples_leaf=max(4, int(np.sqrt(draws) / 5)),
        max_features=1 / 3,
        max_samples=draws,
        random_state=seed,
    )


def path_credits(forest: ForestRegressor, X: np.ndarray) -> np.ndarray:
    """Credit each step from root to leaf to the feature that it split on (Saabas): (rows, features).

    A row's credits add up to its prediction minus `root_mean`.
    """
    trees, credits = forest.trees_, np.zeros(X.shape)
    _add_steps(X, trees.starts[:-1], trees.feature, trees.threshold, trees.left, trees.value.ravel(), credits)
    return credits / len(trees)


def root_mean(forest: ForestRegressor) -> float:
    """What the forest predicts before any split."""
    return float(forest.trees_.value[forest.trees_.starts[:-1]].mean())


@njit(cache=True, nogil=True)
def _add_steps(
    X: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
    credits: np.ndarray,
) -> None:
    for root in roots:
        for row in range(len(X)):
            at = root
            while feature[at] >= 0:
                child = root + left[at] + (X[row, feature[at]] > threshold[at])
                credits[row, feature[at]] += value[child] - value[at]
                at = child
