"""The compiled core of eSPA+ (Vecchi, Pospíšil, Albrecht, O'Kane and Horenko, 2022).

`X` is (rows, features), `centroids` is (boxes, features) and `shares` is (boxes, classes). `columns` is the transpose
of `X`; for training it has a further 0/1 line for each class.
"""

import numpy as np

from smallcohort.optional import compiled

MAX_ITERATIONS = 300
TOLERANCE = 1e-8
_FLOOR = 1e-12  # under every logarithm
_NEGLIGIBLE = 1e-20  # a feature with less weight cannot change a distance in double precision
_FEW_FEATURES = 25  # up to here plain loops beat a matrix product, and keep equal distances equal

# No reordering of sums, or ties would fall differently.
_compile = compiled(fastmath={"contract", "nsz"}, error_model="numpy")


@_compile
def assign(columns: np.ndarray, centroids: np.ndarray, weights: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Each row's box, by weighted distance plus the box's `penalty` for the row's class. Ties go to the lowest box."""
    rows, used = columns.shape[1], np.flatnonzero(weights > _NEGLIGIBLE)
    if len(used) > _FEW_FEATURES:
        return _assign_by_product(columns, centroids, weights, penalty, used)
    boxes, least, distance = np.zeros(rows, np.int64), np.full(rows, np.inf), np.empty(rows)
    roots, scaled = np.sqrt(weights), np.empty((len(used), rows))
    for n, feature in enumerate(used):
        for row in range(rows):
            scaled[n, row] = roots[feature] * columns[feature, row]
    for box in range(len(centroids)):
        distance.fill(0)
        for n, feature in enumerate(used):
            centre = roots[feature] * centroids[box, feature]
            for row in range(rows):
                distance[row] += (scaled[n, row] - centre) ** 2
        for label in range(penalty.shape[1]):
            for row in range(rows):
                distance[row] += penalty[box, label] * columns[len(weights) + label, row]
        _keep_nearer(boxes, least, box, distance, 0.0)
    return boxes


@_compile
def _assign_by_product(
    columns: np.ndarray, centroids: np.ndarray, weights: np.ndarray, penalty: np.ndarray, used: np.ndarray
) -> np.ndarray:
    """How much farther a box is than the first box is linear in the row, so one matrix product serves all."""
    factors, constants = np.zeros((len(centroids), len(columns))), np.zeros(len(centroids))
    for box in range(len(centroids)):
        constant = 0.0
        for feature in used:
            gap = weights[feature] * (centroids[box, feature] - centroids[0, feature])
            factors[box, feature] = -2 * gap
            constant += gap * (centroids[box, feature] + centroids[0, feature])
        constants[box] = constant
        for label in range(penalty.shape[1]):
            factors[box, len(weights) + label] = penalty[box, label]
    boxes, least = np.zeros(columns.shape[1], np.int64), np.full(columns.shape[1], np.inf)
    for box, distance in enumerate(np.dot(factors, columns)):
        _keep_nearer(boxes, least, box, distance, constants[box])
    return boxes


@_compile
def _keep_nearer(boxes: np.ndarray, least: np.ndarray, box: int, distance: np.ndarray, constant: float) -> None:
    """Give `box` the rows for which `distance + constant` is the `least` so far."""
    for row in range(len(boxes)):
        total = distance[row] + constant
        boxes[row] = box if total < least[row] else boxes[row]
        least[row] = min(total, least[row])


@_compile
def nearest(columns: np.ndarray, centroids: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's nearest box, without labels."""
    return assign(columns, centroids, weights, np.empty((0, 0)))


@_compile
def _moments(X: np.ndarray, boxes: np.ndarray, centroids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each box's sum of rows, and each feature's sum of squares about the `centroids`."""
    sums, spread = np.zeros(centroids.shape), np.zeros(X.shape[1])
    for row in range(len(X)):
        box = boxes[row]
        for feature in range(X.shape[1]):
            sums[box, feature] += X[row, feature]
            spread[feature] += (X[row, feature] - centroids[box, feature]) ** 2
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
    exponents = (spread.min() - spread) / eps_entropy
    weights = np.exp(np.maximum(exponents, -600)) * (exponents > -600)  # clear of slow subnormal numbers
    return weights / weights.sum()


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
    centroids, penalty = centroids.copy(), np.empty(shares.shape)
    previous, decided = np.inf, True
    for iteration in range(MAX_ITERATIONS):
        if iteration:
            boxes = assign(columns, centroids, weights, penalty)
        counts, sizes = _class_counts(boxes, y, (len(centroids), classes))
        sums, spread = _moments(X, boxes, centroids)
        weights = _reweigh(spread, eps_entropy * rows)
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
    return (centroids, weights, shares), decided
