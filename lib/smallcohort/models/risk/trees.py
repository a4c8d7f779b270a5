"""RiskModel's forest member, which finds what no sum of single columns can: interactions and thresholds."""

import numpy as np

from smallcohort.models.forest import ForestRegressor
from smallcohort.optional import compiled

TREES = 200
DRAWN_SHARE = 0.5  # of the students, for each tree
MOST_DRAWS = 10_000
LEAST_LEAF = 5  # smaller leaves fit noise in every school tried
LEAST_BLANKS = 10  # with fewer, the trees cannot learn what a blank means


def sized_forest(n_students: int, seed: int) -> ForestRegressor:
    """A forest whose leaves grow with the cohort, and whose trees stop growing at `MOST_DRAWS`."""
    draws = min(int(DRAWN_SHARE * n_students), MOST_DRAWS)
    leaf = max(min(LEAST_LEAF, draws // 4 + 1), int(np.sqrt(draws) / 6))
    trees = TREES if draws < MOST_DRAWS else TREES // 2  # large leaves are steady, so fewer trees do
    return ForestRegressor(trees, min_samples_leaf=leaf, max_features=1 / 3, max_samples=draws, random_state=seed)


def blank_codes(codes: np.ndarray) -> np.ndarray:
    """What the trees see for each column's blanks: a value below all others, or the median if blanks are rare."""
    fills = np.zeros(codes.shape[1])
    for position, column in enumerate(codes.T):
        present = column[~np.isnan(column)]
        if len(present):
            is_rare = len(column) - len(present) < LEAST_BLANKS
            fills[position] = np.median(present) if is_rare else present.min() - np.ptp(present) - 1
    return fills


def path_credits(forest: ForestRegressor, X: np.ndarray) -> np.ndarray:
    """Credit each step from root to leaf to the feature that it split on (Saabas): (rows, features).

    A row's credits add up to its prediction minus `root_mean`.
    """
    trees, credits = forest.trees_, np.zeros(X.shape)
    _add_steps(X, trees.starts[:-1], trees.feature, trees.threshold, trees.left, trees.value.ravel(), credits)
    return credits / len(trees)


def pass_on(credit: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Share the `credit` of a feature that is a sum among its `parts`, (rows, parts).

    Each gets the same multiple of itself. Where they nearly cancel, that multiple is held within 0 to 1 and the
    remainder goes by size.
    """
    total, size = parts.sum(axis=1), np.abs(parts) + 1e-12
    multiple = np.clip(credit * total / (total**2 + 0.01), 0, 1)
    remainder = credit - multiple * total
    return multiple[:, None] * parts + (remainder / size.sum(axis=1))[:, None] * size


def root_mean(forest: ForestRegressor) -> float:
    """What the forest predicts before any split."""
    return float(forest.trees_.value[forest.trees_.starts[:-1]].mean())


@compiled(or_plain=True, nogil=True)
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
