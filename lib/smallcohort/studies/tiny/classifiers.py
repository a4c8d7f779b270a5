"""The five classifiers of Abu Zohair (2019), as its tool, caret, has them.

Notebooks 07 and 11 try every candidate some 27,000 times on a few dozen rows, where overhead outweighs fitting.
So each is a plain function of (training rows, their classes, rows to predict, grid) that returns one row of
predicted classes for each setting. Classes are 0 to k-1, all present, and features lie in about [0, 1].
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn import config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import SVC

from smallcohort.evaluation.search import seeded
from smallcohort.models.dense import kernels
from smallcohort.models.model import Model

MLP_ITERATIONS, MLP_DECAY = 50, 0.1
VARIANCE_FLOOR = 1e-3  # with so few rows a feature is often constant within a class


def mlp(X: np.ndarray, y: np.ndarray, rows: np.ndarray, widths: Sequence[int]) -> np.ndarray:
    """One logistic hidden layer and a softmax, trained by L-BFGS from fixed starting weights."""
    inputs, n_classes, answers = kernels.padded(X), y.max() + 1, []
    objective = kernels.LOGISTIC, kernels.LOG_LOSS, MLP_DECAY / len(y)
    for units in widths:
        shapes = np.array([[units, X.shape[1]], [n_classes, units]], dtype=np.int64)
        theta = _starting_weights(units * len(inputs) + n_classes * (units + 1)).copy()
        kernels.lbfgs(theta, shapes, inputs, y, MLP_ITERATIONS, 1e-6, *objective)
        first, second = kernels.layers_of(theta, shapes)
        hidden = expit(rows @ first[:, :-1].T + first[:, -1])
        answers.append((hidden @ second[:, :-1].T + second[:, -1]).argmax(axis=1))
    return np.array(answers)


@cache
def _starting_weights(count: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-0.7, 0.7, count).astype(np.float32)


def numeric_bayes(X: np.ndarray, y: np.ndarray, rows: np.ndarray, densities: Sequence[str]) -> np.ndarray:
    """Naive Bayes with a normal density for each feature, or a kernel density, which scikit-learn lacks."""
    scores = np.empty((2, len(rows), y.max() + 1))
    for label in range(y.max() + 1):
        members = X[y == label]
        variance = members.var(axis=0) + VARIANCE_FLOOR
        normal = -((rows - members.mean(axis=0)) ** 2 / variance + np.log(variance)) / 2
        width = 0.9 * np.sqrt(variance) * len(members) ** -0.2  # Silverman's rule
        density = np.exp(-(((rows[:, None] - members) / width) ** 2) / 2).mean(axis=1) / width
        scores[:, :, label] = np.log(len(members)) + np.sum([normal, np.log(density + 1e-9)], axis=2)
    return scores[[["normal", "kernel"].index(name) for name in densities]].argmax(axis=2)


def nominal_bayes(X: np.ndarray, y: np.ndarray, rows: np.ndarray, _: object = None) -> np.ndarray:
    """Naive Bayes on dummies, from each value's share within each class, with Laplace's correction."""
    return MultinomialNB().fit(X, y).predict(rows)[None]


def radial_svm(X: np.ndarray, y: np.ndarray, rows: np.ndarray, costs: Sequence[float]) -> np.ndarray:
    """On standardised features, as in caret, with scikit-learn's kernel width: `SVC(C=cost, gamma="auto")`."""
    spread = X.std(axis=0)
    unit = np.where(spread > 1e-9, spread, 1) * np.sqrt(X.shape[1])
    kernel, new_kernel = (np.exp(-cdist(each / unit, X / unit, "sqeuclidean")) for each in (X, rows))
    return np.array([SVC(C=cost, kernel="precomputed").fit(kernel, y).predict(new_kernel) for cost in costs])


def knn(X: np.ndarray, y: np.ndarray, rows: np.ndarray, neighbours: Sequence[int]) -> np.ndarray:
    """As in caret, all rows tied with the k-th nearest vote, where scikit-learn's choice among them follows row order.

    A tied vote goes to the nearer neighbours.
    """
    distances = cdist(rows, X).round(9)
    reach = np.sort(distances, axis=1)[:, np.minimum(neighbours, len(y)) - 1]
    votes = (distances <= reach.T[:, :, None]) * (1 - 1e-6 * distances)
    return (votes @ np.eye(y.max() + 1)[y]).argmax(axis=2)


class _FlooredCovariance:
    def fit(self, X: np.ndarray) -> None:
        self.covariance_ = np.cov(X.T, bias=True) + VARIANCE_FLOOR * np.eye(X.shape[1])


def lda(X: np.ndarray, y: np.ndarray, rows: np.ndarray, _: object = None) -> np.ndarray:
    return LinearDiscriminantAnalysis("lsqr", covariance_estimator=_FlooredCovariance()).fit(X, y).predict(rows)[None]


@dataclass(frozen=True)
class Learner:
    """A classifier of this module, its grid, how a setting is written, and the encodings that it is tried on."""

    model: str
    classify: Callable[..., np.ndarray] = field(repr=False)
    grid: Sequence[Any] = ("default",)
    written: str = field(default="{}", repr=False)
    encodings: Sequence[str] = ("numeric", "nominal")

    @classmethod
    def of(cls, model: Model) -> "Learner":
        """Any scikit-learn classifier, at its own pace."""
        return cls(model.name, partial(_by_estimator, model.estimator), model.settings)


def _by_estimator(estimator: Any, X: np.ndarray, y: np.ndarray, rows: np.ndarray, grid: Sequence[Any]) -> np.ndarray:
    with config_context(skip_parameter_validation=False):  # the protocol skips it for its own learners
        return np.array([seeded(estimator, 0).set_params(**each).fit(1.0 * X, y).predict(1.0 * rows) for each in grid])


def paper_learners() -> list[Learner]:
    """The five models and caret's default grids, for notebooks 07 and 11."""
    return [
        Learner("MLP", mlp, [1, 3, 5], "{} hidden"),
        Learner("Naive Bayes", numeric_bayes, ["normal", "kernel"], encodings=["numeric"]),
        Learner("Naive Bayes", nominal_bayes, ["counts"], encodings=["nominal"]),
        Learner("SVM", radial_svm, [0.25, 0.5, 1], "C = {:g}"),
        Learner("kNN", knn, [5, 7, 9], "k = {}"),
        Learner("LDA", lda),
    ]
