"""Classifiers that are trained as if both classes were equally common, and the way back to real probabilities."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from smallcohort.data.encoding import TableEncoder
from smallcohort.errors import InputError


def restore_prevalence(balanced: np.ndarray, prevalence: float) -> np.ndarray:
    """A probability learnt on 50/50 classes, as it would be where the class has the share `prevalence` (Bayes)."""
    return balanced * prevalence / (balanced * prevalence + (1 - balanced) * (1 - prevalence))


class BalancedClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of two classes that takes a table of text, numbers and blanks. Subclasses do the learning.

    `predict_proba` and `predict` treat the classes as equally common. `predict_risk` does not.
    """

    def _encoder(self) -> TableEncoder:
        raise NotImplementedError

    def _learn(self, codes: np.ndarray, target: np.ndarray) -> None:
        raise NotImplementedError

    def _second_class(self, codes: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.encoder_ = self._encoder()
        codes = self.encoder_.fit_transform(X)
        validate_data(self, X, y, skip_check_array=True)
        labels = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(codes, labels)
        check_classification_targets(labels)
        self.classes_, target = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise InputError(f"Only binary classification is supported, and y has {len(self.classes_)} class(es).")
        self.prevalence_ = float(target.mean())
        self._learn(codes, target)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Balanced probabilities, (rows, 2), in the order of `classes_`."""
        second = self._second_class(self._encode(X))
        return np.column_stack([1 - second, second])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the larger balanced probability."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_risk(self, X: ArrayLike) -> np.ndarray:
        """The probability of `classes_[1]`, corrected to `prevalence_`, its share of the training rows."""
        return restore_prevalence(self.predict_proba(X)[:, 1], self.prevalence_)

    def _encode(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.encoder_.transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags.multi_class = False
        return tags
