"""A support vector machine for a few hundred rows at most. It solves LIBSVM's problem, in microseconds."""

import numpy as np

from smallcohort.optional import compiled

TOLERANCE, MOST_STEPS = 1e-3, 100_000


@compiled()
def _solve(kernel: np.ndarray, rows: np.ndarray, positive: np.ndarray, cost: float) -> tuple[np.ndarray, float]:
    """Signed dual weights and the intercept for two classes, by steps on the most violating pair (Keerthi 2001)."""
    weights, residuals = np.zeros(len(rows)), np.empty(len(rows))
    for i in range(len(rows)):
        residuals[i] = 1.0 if positive[i] else -1.0
    highest = lowest = 0.0
    for _ in range(MOST_STEPS):
        up, down, highest, lowest = 0, 0, -np.inf, np.inf
        for i in range(len(rows)):  # a weight lies in [0, cost] for a positive row, and [-cost, 0] for a negative one
            if weights[i] < cost * positive[i] - 1e-12 and residuals[i] > highest:
                up, highest = i, residuals[i]
            if weights[i] > cost * (positive[i] - 1) + 1e-12 and residuals[i] < lowest:
                down, lowest = i, residuals[i]
        if highest - lowest < TOLERANCE:
            break
        a, b = rows[up], rows[down]
        step = (highest - lowest) / max(kernel[a, a] + kernel[b, b] - 2 * kernel[a, b], 1e-12)
        step = min(step, cost * positive[up] - weights[up], weights[down] - cost * (positive[down] - 1))
        weights[up] += step
        weights[down] -= step
        for i in range(len(rows)):
            residuals[i] -= step * (kernel[a, rows[i]] - kernel[b, rows[i]])
    return weights, (highest + lowest) / 2


@compiled()
def pairwise_votes(
    kernel: np.ndarray, y: np.ndarray, n_classes: int, new_kernel: np.ndarray, cost: float
) -> np.ndarray:
    """One-against-one votes, (new rows, classes), from the kernel of the training rows with themselves and the new."""
    votes = np.zeros((len(new_kernel), n_classes))
    rows, positive = np.empty(len(y), np.int64), np.empty(len(y), np.int64)
    for first in range(n_classes):
        for second in range(first + 1, n_classes):
            size = 0
            for row in range(len(y)):
                if y[row] == first or y[row] == second:
                    rows[size], positive[size] = row, y[row] == first
                    size += 1
            weights, intercept = _solve(kernel, rows[:size], positive, cost)
            for new in range(len(new_kernel)):
                margin = intercept
                for i in range(size):
                    margin += weights[i] * new_kernel[new, rows[i]]
                votes[new, first if margin > 0 else second] += 1
    return votes
