"""The compiled core of eSPA+ (Vecchi, Pospíšil, Albrecht, O'Kane and Horenko, 2022).

`X` is (rows, features), `centroids` is (boxes, features) and `shares` is (boxes, classes). `columns` is the transpose
of `X`; for training it has a further 0/1 line for each class. Both `X` and `columns` are `padded`.
"""

import numpy as np

from smallcohort.models.lanes import add_product, load, minus, plus, repeat, store, times, where_less, zeros
from smallcohort.optional import compiled

MAX_ITERATIONS = 300
TOLERANCE = 1e-8
LANES = 8
_FLOOR = 1e-12  # under every logarithm
_NEGLIGIBLE = 1e-20  # a feature with less weight cannot change a distance in double precision
_FEW_FEATURES = 10  # up to here, equal distances are common, and are worked out so that they come out equal

# No reordering of sums: a row's distance must not depend on the rows around it, or ties would fall differently.
_compile = compiled(fastmath={"nsz"}, error_model="numpy")


@_compile
def padded(matrix: np.ndarray) -> np.ndarray:
    """With zeros that fill each line up to whole vectors."""
    wider = np.zeros((len(matrix), -(-matrix.shape[1] // LANES) * LANES))
    for line in range(len(matrix)):
        for place in range(matrix.shape[1]):
            wider[line, place] = matrix[line, place]
    return wider


@_compile
def assign(columns: np.ndarray, centroids: np.ndarray, weights: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Each row's box, by weighted distance plus the box's `penalty` for the row's class. Ties go to the lowest box."""
    used, last = np.flatnonzero(weights > _NEGLIGIBLE), len(centroids) - 1
    # With many features, x² is left out, being the same for every box, and the rest is linear in x - centroids[0].
    linear = len(used) > _FEW_FEATURES
    factors, constants, roots = np.empty((last + 1, len(used))), np.zeros(last + 1), np.sqrt(weights)
    for box in range(last + 1):
        for n, feature in enumerate(used):
            gap = centroids[box, feature] - centroids[0, feature]
            factors[box, n] = -2 * weights[feature] * gap if linear else roots[feature] * centroids[box, feature]
            constants[box] += linear * weights[feature] * gap * gap
    boxes, numbers, endless = np.empty(columns.shape[1], np.int64), np.arange(last + 1), np.full(1, np.inf)
    block, zero = np.empty((len(used), LANES)), zeros(columns, LANES)
    for first in range(0, len(boxes), LANES):
        for n in range(len(used)):
            x = load(columns, (used[n], first), zero)
            x = minus(x, repeat(centroids, (0, used[n]), x)) if linear else times(x, repeat(roots, (used[n],), x))
            store(block, (n, 0), x)
        best, least = zeros(boxes, LANES), repeat(endless, (0,), zero)
        for i in range(0, last + 1, 4):  # four boxes at a time keep the processor's pipelines full
            j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            p, q = repeat(constants, (i,), zero), repeat(constants, (j,), zero)
            r, s = repeat(constants, (k,), zero), repeat(constants, (m,), zero)
            for n in range(len(used) if linear else 0):
                x = load(block, (n, 0), zero)
                p, q = add_product(p, x, repeat(factors, (i, n), x)), add_product(q, x, repeat(factors, (j, n), x))
                r, s = add_product(r, x, repeat(factors, (k, n), x)), add_product(s, x, repeat(factors, (m, n), x))
            for n in range(0 if linear else len(used)):
                x = load(block, (n, 0), zero)
                a, b = minus(x, repeat(factors, (i, n), x)), minus(x, repeat(factors, (j, n), x))
                c, d = minus(x, repeat(factors, (k, n), x)), minus(x, repeat(factors, (m, n), x))
                p, q, r, s = add_product(p, a, a), add_product(q, b, b), add_product(r, c, c), add_product(s, d, d)
            for n in range(penalty.shape[1]):
                x = load(columns, (len(weights) + n, first), zero)
                p, q = add_product(p, x, repeat(penalty, (i, n), x)), add_product(q, x, repeat(penalty, (j, n), x))
                r, s = add_product(r, x, repeat(penalty, (k, n), x)), add_product(s, x, repeat(penalty, (m, n), x))
            best, least = where_less(p, least, repeat(numbers, (i,), best), best), where_less(p, least, p, least)
            best, least = where_less(q, least, repeat(numbers, (j,), best), best), where_less(q, least, q, least)
            best, least = where_less(r, least, repeat(numbers, (k,), best), best), where_less(r, least, r, least)
            best, least = where_less(s, least, repeat(numbers, (m,), best), best), where_less(s, least, s, least)
        store(boxes, (first,), best)
    return boxes


@_compile
def nearest(columns: np.ndarray, centroids: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's nearest box, without labels."""
    return assign(columns, centroids, weights, np.empty((0, 0)))


@_compile
def _moments(X: np.ndarray, boxes: np.ndarray, centroids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each box's sum of rows, and each feature's sum of squares about the `centroids`."""
    sums, spread, zero = np.zeros(centroids.shape), np.empty(X.shape[1]), zeros(X, LANES)
    for first in range(0, X.shape[1], LANES):
        squares = zero
        for row in range(len(X)):
            at, x = (boxes[row], first), load(X, (row, first), zero)
            store(sums, at, plus(load(sums, at, zero), x))
            gap = minus(x, load(centroids, at, zero))
            squares = add_product(squares, gap, gap)
        store(spread, (first,), squares)
    return sums, spread


@_compile
def _class_counts(boxes: np.ndarray, y: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    counts, sizes = np.zeros(shape), np.zeros(shape[0])
    for row in range(len(y)):
        counts[boxes[row], y[row]] += 1
        sizes[boxes[row]] += 1
    return counts, sizes


@_compile
def _reweigh(spread: np.ndarray, eps_entropy: float) -> np.ndarray:
    """softmax(-spread / eps_entropy), shifted so that it cannot underflow to 0/0."""
    weights, lowest, total = np.empty(len(spread)), spread.min(), 0.0
    for feature in range(len(spread)):
        exponent = (lowest - spread[feature]) / eps_entropy
        weights[feature] = np.exp(exponent) if exponent > -600 else 0.0
        total += weights[feature]
    for feature in range(len(spread)):
        weights[feature] /= total
    return weights


@_compile
def first_boxes(
    columns: np.ndarray, centroids: np.ndarray, weights: np.ndarray, shares: np.ndarray, eps_class: float
) -> np.ndarray:
    """The first step from a start, which does not depend on `eps_entropy`."""
    penalty = np.empty(shares.shape)
    for box in range(len(shares)):
        for label in range(shares.shape[1]):
            penalty[box, label] = _penalty(shares[box, label], eps_class, len(weights), shares.shape[1])
    return assign(columns, centroids, weights, penalty)


@_compile
def _penalty(share: float, eps_class: float, features: int, classes: int) -> float:
    """Like the loss, it is multiplied by `features`, so that distances need no division."""
    return -(eps_class * features / classes) * np.log(max(share, _FLOOR))


@_compile
def solve(
    X: np.ndarray,
    columns: np.ndarray,
    y: np.ndarray,
    centroids: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    boxes: np.ndarray,
    eps_entropy: float,
    eps_class: float,
) -> tuple[tuple[np.ndarray, np.ndarray, np.ndarray], bool]:
    """Minimise the eSPA+ loss from one start and its `first_boxes`. Returns centroids, weights and shares.

    With them comes whether one feature had all the weight throughout, so that a smaller `eps_entropy` changes nothing.
    """
    rows, features, classes = len(X), len(weights), shares.shape[1]
    centroids, penalty = padded(centroids), np.empty(shares.shape)
    previous, decided = np.inf, True
    for iteration in range(MAX_ITERATIONS):
        if iteration:
            boxes = assign(columns, centroids, weights, penalty)
        counts, sizes = _class_counts(boxes, y, (len(centroids), classes))
        sums, spread = _moments(X, boxes, centroids)
        weights = _reweigh(spread[:features], eps_entropy * rows)
        decided &= np.count_nonzero(weights > _NEGLIGIBLE) == 1

        loss, kept = 0.0, 0
        for box in range(len(sizes)):
            size = sizes[box]
            if size == 0:
                continue
            for feature in range(features):
                sums[box, feature] /= size
                spread[feature] -= size * (sums[box, feature] - centroids[box, feature]) ** 2  # now about the mean
            for feature in range(features):
                centroids[kept, feature] = sums[box, feature]
            for label in range(classes):
                penalty[kept, label] = _penalty(counts[box, label] / size, eps_class, features, classes)
                loss += counts[box, label] * penalty[kept, label] / rows
            kept += 1
        centroids = centroids[:kept]
        for feature in range(features):
            if weights[feature] > 0:
                loss += weights[feature] * (
                    spread[feature] / rows + eps_entropy * np.log(max(weights[feature], _FLOOR))
                )
        if previous - loss / features <= TOLERANCE:
            break
        previous = loss / features

    shares, sizes = _class_counts(nearest(columns, centroids, weights), y, (len(centroids), classes))
    for box in range(len(sizes)):
        for label in range(classes):
            shares[box, label] = shares[box, label] / sizes[box] if sizes[box] else 1 / classes
    return (centroids[:, :features].copy(), weights, shares), decided
