"""eSPA+, a classifier for small data that clusters rows and weighs features in one optimisation."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from smallcohort.data.encoding import TableEncoder
from smallcohort.errors import InputError
from smallcohort.models.espa.kernels import first_boxes, nearest, solve


class Boxes(NamedTuple):
    """Centroids (boxes, features), feature weights (features,), and class shares (boxes, classes)."""

    centroids: np.ndarray
    weights: np.ndarray
    shares: np.ndarray

    def probabilities(self, columns: np.ndarray) -> np.ndarray:
        return self.shares.take(nearest(columns, self.centroids, self.weights), axis=0)


class ESPAClassifier(ClassifierMixin, BaseEstimator):
    """Entropy-optimal scalable probabilistic approximation (Vecchi et al., Neural Computation, 2022).

    A row gets the class shares of the nearest of a few boxes, under a distance whose feature weights are learnt with
    the boxes. Takes numbers, or a DataFrame with text and blanks, and two or more classes.

    Parameters
    ----------
    n_boxes : boxes to start from. Those that empty are dropped.
    eps_entropy : small values put all the weight on one feature, and large ones spread it evenly.
    eps_class : how much the purity of a box counts against its compactness.
    restart : which random start to use; tune it like any other setting. Every third, from 0, starts with weights in
        proportion to each feature's correlation with the class, and the others with random weights.
    scale : whether to scale features to [0, 1] on the training rows, as the method assumes.

    Attributes
    ----------
    feature_importances_ : the weight of each input column. They sum to 1, and a constant column has none.
    centroids_ : (boxes, encoded features), on the scale of `encoder_`.
    class_given_box_ : (classes, boxes), the class distribution of each box.
    """

    def __init__(
        self,
        n_boxes: int = 20,
        *,
        eps_entropy: float = 0.01,
        eps_class: float = 0.01,
        restart: int = 0,
        scale: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.n_boxes = n_boxes
        self.eps_entropy = eps_entropy
        self.eps_class = eps_class
        self.restart = restart
        self.scale = scale
        self.random_state = random_state

    def fit(self, X: Any, y: Any, start: Boxes | None = None) -> Self:
        """Fit from a seeded start, or from `start`, which covers the encoded features that are not constant."""
        _checked_point(self.get_params())
        rows, labels = self._learn_data(X, y)
        if start is None:
            start = _start(rows, labels, self.n_boxes, self.restart, self._seed())
        start = Boxes(*(np.ascontiguousarray(part, dtype=float) for part in start))
        if (
            start.centroids.shape != (len(start.shares), rows.shape[1])
            or start.shares.shape[1] != len(self.classes_)
            or start.weights.shape != rows.shape[1:]
        ):
            raise InputError(f"start must describe {rows.shape[1]} features and {len(self.classes_)} classes.")
        training, epsilons = _training(rows, labels), (float(self.eps_entropy), float(self.eps_class))
        self.boxes_ = Boxes(*solve(*training, *start, first_boxes(training[1], *start, epsilons[1]), *epsilons)[0])
        self.class_given_box_ = self.boxes_.shares.T
        self.centroids_ = np.zeros((len(self.boxes_.centroids), len(self.varying_)))
        self.centroids_[:, self.varying_] = self.boxes_.centroids
        sources = self.encoder_.sources_[self.varying_]
        self.feature_importances_ = np.bincount(sources, self.boxes_.weights, self.n_features_in_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The class shares of each row's box, so many rows tie."""
        check_is_fitted(self)
        return self.boxes_.probabilities(self._columns(X))

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_grid(
        self, settings: Sequence[dict[str, Any]], X_fit: Any, y_fit: Any, X_check: Any
    ) -> list[np.ndarray]:
        """The probabilities of each setting, as if fitted alone. One start serves every pair of epsilons."""
        if any(setting.keys() - _RULES.keys() for setting in settings):
            return [clone(self).set_params(**setting).fit(X_fit, y_fit).predict_proba(X_check) for setting in settings]
        shared, defaults, seed = clone(self), self.get_params(), self._seed()
        rows, labels = shared._learn_data(X_fit, y_fit)
        training, checked = _training(rows, labels), shared._columns(X_check)
        start = cache(partial(_start, rows, labels, seed=seed))
        first = cache(lambda key, eps_class: first_boxes(training[1], *start(*key), eps_class))
        points = [_checked_point(defaults | setting) for setting in settings]
        found: dict[tuple[Any, ...], np.ndarray] = {}
        settled: dict[tuple[Any, ...], np.ndarray] = {}  # those that no smaller eps_entropy would change
        for point in sorted(points, reverse=True):
            key, (eps_class, eps_entropy) = point[:2], map(float, point[2:])
            if point[:3] not in settled:
                boxes, decided = solve(*training, *start(*key), first(key, eps_class), eps_entropy, eps_class)
                found[point] = Boxes(*boxes).probabilities(checked)
                if decided:
                    settled[point[:3]] = found[point]
        return [found[point] if point in found else settled[point[:3]] for point in points]

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _learn_data(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        y = validate_data(self, y=y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.encoder_ = TableEncoder(scale="minmax" if self.scale else None)
        rows = self.encoder_.fit_transform(self._checked(X, reset=True))
        check_consistent_length(rows, labels)
        # A constant column has no spread within any box, and would take all the weight.
        varying = np.ptp(rows, axis=0) > 0
        self.varying_ = varying if varying.any() else ~varying
        return np.ascontiguousarray(rows[:, self.varying_]), labels

    def _columns(self, X: Any) -> np.ndarray:
        rows = self.encoder_.transform(self._checked(X, reset=False))
        return np.ascontiguousarray(rows.T[self.varying_])

    def _checked(self, X: Any, reset: bool) -> Any:
        is_table = isinstance(X, pd.DataFrame)
        return validate_data(self, X, reset=reset, skip_check_array=is_table, ensure_all_finite="allow-nan")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


_WHOLE, _NUMBER = (int, np.integer), (float, int, np.floating, np.integer)
_RULES = {
    "n_boxes": (_WHOLE, lambda value: value >= 1, "a whole number of at least 1"),
    "restart": (_WHOLE, lambda value: value >= 0, "a whole number of at least 0"),
    "eps_class": (_NUMBER, lambda value: value >= 0, "at least 0"),
    "eps_entropy": (_NUMBER, lambda value: value > 0, "above 0"),
}


def _checked_point(setting: dict[str, Any]) -> tuple[Any, ...]:
    """A setting's values, in the order of `_RULES`."""
    for name, (kinds, holds, rule) in _RULES.items():
        if not (isinstance(setting[name], kinds) and holds(setting[name])):
            raise InputError(f"{name} must be {rule}, not {setting[name]!r}.")
    return tuple(setting[name] for name in _RULES)


def _training(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return X, np.hstack([X, np.eye(y.max() + 1)[y]]).T.copy(), y


def _start(X: np.ndarray, y: np.ndarray, n_boxes: int, restart: int, seed: int) -> Boxes:
    random = np.random.default_rng([seed, n_boxes, restart])
    centroids = X[random.choice(len(X), min(n_boxes, len(X)), replace=False)]
    shares = random.random((len(centroids), y.max() + 1))
    weights = _correlation(X, y) if restart % 3 == 0 else random.random(X.shape[1:])
    weights = weights if weights.any() else np.ones(X.shape[1])
    return Boxes(centroids, weights / weights.sum(), shares / shares.sum(axis=1, keepdims=True))


def _correlation(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The correlation ratio of each feature with the class. For two classes it is the absolute correlation."""
    centred, members = X - X.mean(axis=0), np.eye(y.max() + 1)[y]
    between = ((members.T @ centred) ** 2 / members.sum(axis=0)[:, None]).sum(axis=0)
    return np.sqrt(between / np.maximum((centred**2).sum(axis=0), np.finfo(float).tiny))
