"""The five classifiers of Abu Zohair (2019), with the default grids of its tool, caret.

Notebook 07 fits them over 100,000 times on a few dozen rows, where checking the input would cost more than fitting.
So each is a plain function of (training rows, their classes, rows to predict) that returns one row of predicted
classes for each setting. Classes are 0 to k-1, all present, and features lie in about [0, 1].
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from smallcohort.models import dense_kernels
from smallcohort.models.tiny_svm import pairwise_votes

HIDDEN_UNITS, COSTS, NEIGHBOURS = (1, 3, 5), (0.25, 0.5, 1.0), (5, 7, 9)
MLP_ITERATIONS, MLP_DECAY = 50, 0.1
VARIANCE_FLOOR = 1e-3  # with so few rows a feature is often constant within a class


def mlp(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """One logistic hidden layer and a softmax, trained by L-BFGS from fixed starting weights."""
    inputs, n_classes, answers = np.ascontiguousarray(X.T, dtype=np.float32), y.max() + 1, []
    objective = dense_kernels.LOGISTIC, dense_kernels.LOG_LOSS, MLP_DECAY / len(y)
    for units in HIDDEN_UNITS:
        shapes = np.array([[units, len(inputs)], [n_classes, units]], dtype=np.int64)
        first_layer, second_weights = units * (len(inputs) + 1), n_classes * units
        theta = _starting_weights(first_layer + second_weights + n_classes).copy()
        dense_kernels.lbfgs(theta, shapes, inputs, y, MLP_ITERATIONS, 1e-6, *objective)
        first, second = theta[:first_layer], theta[first_layer:]
        hidden = expit(rows @ first[:-units].reshape(units, -1).T + first[-units:])
        answers.append((hidden @ second[:second_weights].reshape(-1, units).T + second[second_weights:]).argmax(axis=1))
    return np.array(answers)


@cache
def _starting_weights(count: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-0.7, 0.7, count).astype(np.float32)


def numeric_bayes(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Naive Bayes with a normal density for each feature, and with a kernel density of Silverman's width."""
    scores = np.empty((2, len(rows), y.max() + 1))
    for label in range(y.max() + 1):
        members = X[y == label]
        variance = members.var(axis=0) + VARIANCE_FLOOR
        normal = -((rows - members.mean(axis=0)) ** 2 / variance + np.log(variance)) / 2
        width = 0.9 * np.sqrt(variance) * len(members) ** -0.2
        density = np.exp(-(((rows[:, None] - members) / width) ** 2) / 2).mean(axis=1) / width
        scores[:, :, label] = np.log(len(members)) + np.sum([normal, np.log(density + 1e-9)], axis=2)
    return scores.argmax(axis=2)


def nominal_bayes(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Naive Bayes on dummies, from each value's share within each class, with Laplace's correction."""
    members = np.eye(y.max() + 1)[y]
    sizes = members.sum(axis=0)
    shares = (X.T @ members + 1) / (sizes + 2)
    return (rows @ np.log(shares) + np.log(sizes)).argmax(axis=1)[None]


def radial_svm(X: np.ndarray, y: np.ndarray, rows: np.ndarray, costs: Sequence[float] = COSTS) -> np.ndarray:
    """On standardised features, as in caret, with scikit-learn's kernel width: `SVC(C=cost, gamma="auto")`."""
    spread = X.std(axis=0)
    unit = np.where(spread > 1e-9, spread, 1) * np.sqrt(X.shape[1])
    kernel, new_kernel = (np.exp(-cdist(each / unit, X / unit, "sqeuclidean")) for each in (X, rows))
    return np.array([pairwise_votes(kernel, y, y.max() + 1, new_kernel, cost).argmax(axis=1) for cost in costs])


def knn(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """As in caret, all rows tied with the k-th nearest vote. A tied vote goes to the nearer neighbours."""
    distances = cdist(rows, X).round(9)
    reach = np.sort(distances, axis=1)[:, np.minimum(NEIGHBOURS, len(y)) - 1]
    votes = (distances <= reach.T[:, :, None]) * (1 - 1e-6 * distances)
    return (votes @ np.eye(y.max() + 1)[y]).argmax(axis=2)


def lda(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    members = np.eye(y.max() + 1)[y]
    sizes = members.sum(axis=0)
    means = members.T @ X / sizes[:, None]
    within = X - means[y]
    weights = np.linalg.solve(within.T @ within / len(y) + VARIANCE_FLOOR * np.eye(X.shape[1]), means.T)
    return (rows @ weights - (means * weights.T).sum(axis=1) / 2 + np.log(sizes)).argmax(axis=1)[None]


Classify = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Learner(NamedTuple):
    model: str
    encoding: str
    classify: Classify
    settings: Sequence[str]


def _learners(encoding: str) -> list[Learner]:
    bayes = (numeric_bayes, ["normal", "kernel"]) if encoding == "numeric" else (nominal_bayes, ["counts"])
    return [
        Learner("MLP", encoding, mlp, [f"{units} hidden" for units in HIDDEN_UNITS]),
        Learner("Naive Bayes", encoding, *bayes),
        Learner("SVM", encoding, radial_svm, [f"C = {cost:g}" for cost in COSTS]),
        Learner("kNN", encoding, knn, [f"k = {k}" for k in NEIGHBOURS]),
        Learner("LDA", encoding, lda, ["default"]),
    ]


LEARNERS = [*_learners("numeric"), *_learners("nominal")]
FIXED_SVM = Learner("SVM", "numeric", partial(radial_svm, costs=[1.0]), ["C = 1"])


def predict_all(
    learners: Sequence[Learner], encoded: dict[str, np.ndarray], y: np.ndarray, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Predicted classes, (settings of all the learners, test rows). The training rows may lack any class."""
    classes, codes = np.unique(y[train], return_inverse=True)
    if len(classes) == 1 or not encoded["numeric"].shape[1]:
        return np.full((sum(len(each.settings) for each in learners), len(test)), classes[np.bincount(codes).argmax()])
    answers = [each.classify(encoded[each.encoding][train], codes, encoded[each.encoding][test]) for each in learners]
    return classes[np.concatenate(answers)]
