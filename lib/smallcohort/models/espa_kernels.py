"""The compiled core of eSPA+ (Vecchi, Pospíšil, Albrecht, O'Kane and Horenko, 2022).

`X` is (rows, features) and `columns` its transpose, `centroids` is (boxes, features), and `shares` is (boxes, classes).
"""

import numpy as np
from numba import njit

MAX_ITERATIONS = 300
TOLERANCE = 1e-8
_FLOOR = 1e-12  # under every logarithm
_NEGLIGIBLE = 1e-20  # a feature with less weight cannot change a distance in double precision

# No reordering of sums: a row's distance must not depend on the rows around it, or ties would fall differently.
_compile = njit(cache=True, fastmath={"contract"}, error_model="numpy")


@_compile
def nearest(
    columns: np.ndarray, centroids: np.ndarray, weights: np.ndarray, penalty: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """Each row's box: least weighted squared distance plus `penalty[box, class]`. Ties go to the lowest box.

    With an empty `y` there is no penalty.
    """
    rows = columns.shape[1]
    used, count = np.empty(len(weights), np.int64), 0
    for feature in range(len(weights)):
        if weights[feature] > _NEGLIGIBLE:
            used[count] = feature
            count += 1
    boxes, least, cost = np.zeros(rows, np.int64), np.full(rows, np.inf), np.empty(rows)
    for box in range(len(centroids)):
        centre = centroids[box]
        for row in range(rows):
            cost[row] = 0.0
        for row in range(len(y)):
            cost[row] = penalty[box, y[row]]
        for first in range(0, count - 3, 4):  # four features a pass, which quarters the traffic on `cost`
            a, b, c, d = used[first], used[first + 1], used[first + 2], used[first + 3]
            wa, wb, wc, wd = weights[a], weights[b], weights[c], weights[d]
            sa, sb, sc, sd = centre[a], centre[b], centre[c], centre[d]
            for row in range(rows):
                cost[row] += (wa * (columns[a, row] - sa) ** 2 + wb * (columns[b, row] - sb) ** 2) + (
                    wc * (columns[c, row] - sc) ** 2 + wd * (columns[d, row] - sd) ** 2
                )
        for feature in used[count - count % 4 : count]:
            weight, middle = weights[feature], centre[feature]
            for row in range(rows):
                cost[row] += weight * (columns[feature, row] - middle) ** 2
        for row in range(rows):
            closer = cost[row] < least[row]
            boxes[row] = box if closer else boxes[row]
            least[row] = cost[row] if closer else least[row]
    return boxes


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
def solve(
    X: np.ndarray,
    columns: np.ndarray,
    y: np.ndarray,
    centroids: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    eps_entropy: float,
    eps_class: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Minimise the eSPA+ loss from one start. Returns centroids, weights and shares."""
    (rows, features), classes = X.shape, shares.shape[1]
    class_weight = eps_class * features / classes  # the loss times `features`, so that distances need no division
    centroids, penalty = centroids.copy(), np.empty(shares.shape)
    for box in range(len(shares)):
        for label in range(classes):
            penalty[box, label] = -class_weight * np.log(max(shares[box, label], _FLOOR))

    previous = np.inf
    for _ in range(MAX_ITERATIONS):
        boxes = nearest(columns, centroids, weights, penalty, y)
        counts, sizes = _class_counts(boxes, y, (len(centroids), classes))
        sums, spread = np.zeros(centroids.shape), np.zeros(features)
        for row in range(rows):
            box = boxes[row]
            for feature in range(features):
                sums[box, feature] += X[row, feature]
                spread[feature] += (X[row, feature] - centroids[box, feature]) ** 2
        weights = _reweigh(spread, eps_entropy * rows)

        loss, kept = 0.0, 0
        for box in range(len(sizes)):
            if sizes[box] == 0:
                continue
            for feature in range(features):
                mean = sums[box, feature] / sizes[box]
                spread[feature] -= sizes[box] * (mean - centroids[box, feature]) ** 2  # now about the new centroid
                centroids[kept, feature] = mean
            for label in range(classes):
                penalty[kept, label] = -class_weight * np.log(max(counts[box, label] / sizes[box], _FLOOR))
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

    shares, sizes = _class_counts(nearest(columns, centroids, weights, penalty, y[:0]), y, (len(centroids), classes))
    for box in range(len(sizes)):
        for label in range(classes):
            shares[box, label] = shares[box, label] / sizes[box] if sizes[box] else 1 / classes
    return centroids, weights, shares
