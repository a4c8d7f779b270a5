"""LIBSVM's problem for a few hundred rows, solved along rising costs from a whole kernel matrix."""

from typing import Any

import numpy as np

from smallcohort.models.lanes import add_product, load, minus, plus, repeat, store, times, where_less, zeros
from smallcohort.optional import compiled

TOLERANCE, LANES = 1e-3, 8
_compile = compiled(error_model="numpy")


@_compile
def _largest(values: Any, places: Any, scratch: np.ndarray) -> tuple[float, int]:
    store(scratch, (0, 0), values)
    store(scratch, (1, 0), places)
    best = 0
    for lane in range(1, LANES):
        best = lane if scratch[0, lane] > scratch[0, best] else best
    return scratch[0, best], int(scratch[1, best])


@_compile
def solve(kernel: np.ndarray, positive: np.ndarray, costs: np.ndarray, most_steps: int) -> np.ndarray:
    """For each of the rising `costs`: each row's signed dual weight, then the intercept. Each starts from the last.

    A step moves weight between two rows, chosen as in Fan, Chen and Lin (2005). Once `most_steps` have not solved a
    cost, the higher ones get the same answer.
    """
    rows, width = len(kernel), -(-len(kernel) // LANES) * LANES
    wide, reach = np.zeros((rows, width)), np.ones((rows, width))
    for a in range(rows):
        for b in range(rows):
            wide[a, b] = kernel[a, b]
            reach[a, b] = 1 / np.sqrt(max(kernel[a, a] + kernel[b, b] - 2 * kernel[a, b], 1e-12))
    # A weight lies in [0, cost] for a positive row, and [-cost, 0] for a negative one. At a bound, its bar is infinite.
    rising_bar, falling_bar = np.full(width, np.inf), np.full(width, np.inf)
    weights, residuals, places = np.zeros(rows), np.zeros(width), np.arange(float(width))
    for row in range(rows):
        residuals[row] = 1.0 if positive[row] else -1.0
    answers, scratch, numbers = np.empty((len(costs), rows + 1)), np.empty((2, LANES)), np.array([-np.inf, 0.0, 0.0])
    zero, steps, up, down, high, low = zeros(wide, LANES), 0, 0, 0, 0.0, 0.0
    least = repeat(numbers, (0,), zero)
    for number, cost in enumerate(costs):
        steps, numbers[1] = 0 if steps <= most_steps else steps, 0.0
        while steps <= most_steps:
            for n in range(2 if steps else rows):
                row = (up if n else down) if steps else n
                rising_bar[row] = 0 if weights[row] < cost * positive[row] - 1e-12 * cost else np.inf
                falling_bar[row] = 0 if weights[row] > cost * (positive[row] - 1) + 1e-12 * cost else np.inf
            top, at, bottom, moved = least, zero, least, repeat(numbers, (1,), zero)
            for n in range(0, width, LANES):
                change = minus(load(wide, (down, n), zero), load(wide, (up, n), zero))
                now = add_product(load(residuals, (n,), zero), moved, change)
                store(residuals, (n,), now)
                rising, falling = minus(now, load(rising_bar, (n,), now)), plus(now, load(falling_bar, (n,), now))
                at, top = where_less(top, rising, load(places, (n,), now), at), where_less(top, rising, rising, top)
                bottom = where_less(bottom, minus(zero, falling), minus(zero, falling), bottom)
            (high, up), low = _largest(top, at, scratch), -_largest(bottom, at, scratch)[0]
            steps += 1
            if high - low < TOLERANCE or steps > most_steps:
                break
            numbers[2] = high
            top, highest = least, repeat(numbers, (2,), zero)
            for n in range(0, width, LANES):
                gap = minus(minus(highest, load(residuals, (n,), zero)), load(falling_bar, (n,), zero))
                gain = times(gap, load(reach, (up, n), zero))
                at, top = where_less(top, gain, load(places, (n,), gap), at), where_less(top, gain, gain, top)
            down = _largest(top, at, scratch)[1]
            room = min(cost * positive[up] - weights[up], weights[down] - cost * (positive[down] - 1))
            numbers[1] = min((high - residuals[down]) * reach[up, down] ** 2, room)
            weights[up] += numbers[1]
            weights[down] -= numbers[1]
        for row in range(rows):
            answers[number, row] = weights[row]
        answers[number, rows] = (high + low) / 2
    return answers


@_compile
def pairwise_votes(kernel: np.ndarray, y: np.ndarray, new_kernel: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """One-against-one votes, (costs, new rows, classes), from the training rows' kernel with themselves and the new."""
    n_classes, rows = y.max() + 1, np.empty(len(y), np.int64)
    votes = np.zeros((len(costs), len(new_kernel), n_classes))
    for first in range(n_classes):
        for second in range(first + 1, n_classes):
            size = 0
            for row in range(len(y)):
                rows[size] = row
                size += y[row] == first or y[row] == second
            part, positive = np.empty((size, size)), np.empty(size, np.int64)
            for i in range(size):
                positive[i] = y[rows[i]] == first
                for j in range(size):
                    part[i, j] = kernel[rows[i], rows[j]]
            for number, answer in enumerate(solve(part, positive, costs, 100_000)):
                for new in range(len(new_kernel)):
                    margin = answer[size]
                    for i in range(size):
                        margin += answer[i] * new_kernel[new, rows[i]]
                    votes[number, new, first if margin > 0 else second] += 1
    return votes
