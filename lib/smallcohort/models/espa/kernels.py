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
_FEW_FEATURES = 10  # up to here, term-by-term distances are faster than a matrix product

# No reordering of sums: a row's distance must not depend on the rows around it, or ties would fall differently.
_compile = compiled(fastmath={"contract", "nnan", "nsz"}, error_model="numpy")


@_compile
def _distances(columns: np.ndarray, centroids: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted squared distances (boxes, rows), term by term, so that equal distances come out equal."""
    rows, used = columns.shape[1], np.flatnonzero(weights > _NEGLIGIBLE)
    distances = np.zeros((len(centroids), rows))
    for box in range(len(centroids)):
        for first in range(0, len(used) - 3, 4):  # four features a pass, which quarters the traffic on `distances`
            a, b, c, d = used[first], used[first + 1], used[first + 2], used[first + 3]
            wa, wb, wc, wd = weights[a], weights[b], weights[c], weights[d]
            sa, sb, sc, sd = centroids[box, a], centroids[box, b], centroids[box, c], centroids[box, d]
            for row in range(rows):
                pair = wa * (columns[a, row] - sa) ** 2 + wb * (columns[b, row] - sb) ** 2
                distances[box, row] += pair + (wc * (columns[c, row] - sc) ** 2 + wd * (columns[d, row] - sd) ** 2)
        for last in range(len(used) - len(used) % 4, len(used)):
            feature = used[last]
            weight, middle = weights[feature], centroids[box, feature]
            for row in range(rows):
                distances[box, row] += weight * (columns[feature, row] - middle) ** 2
    return distances


@_compile
def _cheapest(costs: np.ndarray) -> np.ndarray:
    """Each row's box of least cost. Ties go to the lowest box."""
    boxes, least = np.zeros(costs.shape[1], np.int64), costs[0].copy()
    for box in range(1, len(costs)):
        for row in range(len(boxes)):
            boxes[row] = max(boxes[row], box * (costs[box, row] < least[row]))
            least[row] = min(least[row], costs[box, row])
    return boxes


@_compile
def nearest(columns: np.ndarray, centroids: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's nearest box, without labels."""
    return _cheapest(_distances(columns, centroids, weights))


@_compile
def _assign(columns: np.ndarray, centroids: np.ndarray, weights: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Each training row's box, by distance plus the box's `penalty` for the row's class."""
    boxes, features = centroids.shape
    if (weights > _NEGLIGIBLE).sum() <= _FEW_FEATURES:
        costs = _distances(columns, centroids, weights)
        for box in range(boxes):
            for label in range(penalty.shape[1]):
                charge = penalty[box, label]
                for row in range(costs.shape[1]):
                    costs[box, row] += charge * columns[features + label, row]
        return _cheapest(costs)
    # Without the square of x, which is the same for every box, the whole cost is one matrix product.
    factors = np.empty((boxes, len(columns)))
    for box in range(boxes):
        square = 0.0
        for feature in range(features):
            factors[box, feature] = -2 * weights[feature] * centroids[box, feature]
            square += weights[feature] * centroids[box, feature] ** 2
        for label in range(penalty.shape[1]):
            factors[box, features + label] = square + penalty[box, label]
    return _cheapest(np.dot(factors, columns))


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
        boxes = _assign(columns, centroids, weights, penalty)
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

    shares, sizes = _class_counts(nearest(columns, centroids, weights), y, (len(centroids), classes))
    for box in range(len(sizes)):
        for label in range(classes):
            shares[box, label] = shares[box, label] / sizes[box] if sizes[box] else 1 / classes
    return centroids, weights, shares
