"""XGBoost and CatBoost as plain scikit-learn estimators that take a table as it is.

The libraries never see a header, a category's name or a class label, only positions and codes, so any of those work.
Each fit uses one thread, prints nothing and writes no file.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from smallcohort.data.encoding import TableEncoder
from smallcohort.optional import loading

# CatBoost splits on single categories up to this many, and on its much slower target statistics beyond.
FEW_CATEGORIES = 16


class _Booster(BaseEstimator):
    """Encodes the table, and stands in for the library where there is nothing to learn."""

    random_state: int | None
    booster_: Any

    def _encoder(self) -> TableEncoder:
        raise NotImplementedError

    def _train(self, codes: np.ndarray, target: np.ndarray, seed: int) -> Any:
        raise NotImplementedError

    def _ask(self, method: Callable[..., np.ndarray], codes: np.ndarray) -> np.ndarray:
        return method(codes)

    def _fit(self, X: ArrayLike, target: np.ndarray) -> Self:
        self.encoder_ = self._encoder()
        codes = self.encoder_.fit_transform(X)
        self.n_features_in_ = self.encoder_.n_features_in_
        check_consistent_length(codes, target)
        # CatBoost refuses a constant outcome and a table of constant columns.
        learnable = np.ptp(target) > 0 and (pd.DataFrame(codes).nunique(dropna=False) > 1).any()
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.booster_ = self._train(codes, target, seed) if learnable else None
        return self

    def _encode(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.encoder_.transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class _Classifier(ClassifierMixin, _Booster):
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on a table of text, numbers and blanks, and labels of any kind."""
        labels = _outcome(y, dtype=None)
        check_classification_targets(labels)
        self.classes_, target = np.unique(labels, return_inverse=True)
        self.shares_ = np.bincount(target) / len(target)
        return self._fit(X, target)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Probabilities, (rows, classes), in the order of `classes_`."""
        codes = self._encode(X)
        if self.booster_ is None:
            return np.tile(self.shares_, (len(codes), 1))
        return self._ask(self.booster_.predict_proba, codes).astype(float)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class _Regressor(RegressorMixin, _Booster):
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on a table of text, numbers and blanks, and a numeric outcome."""
        target = _outcome(y, dtype=float)
        self.mean_ = float(target.mean())
        return self._fit(X, target)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The predicted outcome of each row."""
        codes = self._encode(X)
        if self.booster_ is None:
            return np.full(len(codes), self.mean_)
        return self._ask(self.booster_.predict, codes).astype(float)


class _XGBoost(_Booster):
    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int = 3,
        learning_rate: float = 0.1,
        subsample: float = 1.0,
        min_child_weight: float = 1.0,
        gamma: float = 0.0,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.min_child_weight = min_child_weight
        self.gamma = gamma
        self.random_state = random_state

    def _encoder(self) -> TableEncoder:
        return TableEncoder(categories="onehot", scale=None, impute=None)

    def _train(self, codes: np.ndarray, target: np.ndarray, seed: int) -> Any:
        with loading("xgboost"):
            import xgboost

        kind = xgboost.XGBClassifier if isinstance(self, ClassifierMixin) else xgboost.XGBRegressor
        settings = self.get_params() | {"random_state": seed}
        return kind(**settings, n_jobs=1, verbosity=0).fit(codes, target)


class _CatBoost(_Booster):
    def __init__(
        self, n_estimators: int = 200, max_depth: int = 4, learning_rate: float = 0.1, random_state: int | None = 0
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.random_state = random_state

    def _encoder(self) -> TableEncoder:
        return TableEncoder(categories="ordinal", scale=None, impute=None)

    def _ask(self, method: Callable[..., np.ndarray], codes: np.ndarray) -> np.ndarray:
        return method(self._input(codes), thread_count=1)

    def _text_columns(self) -> list[int]:
        return [position for position, levels in enumerate(self.encoder_.levels_) if levels is not None]

    def _input(self, codes: np.ndarray) -> Any:
        """CatBoost wants categories as integers and has no blank one, so a blank gets a code of its own."""
        if not self._text_columns():
            return np.array(codes)  # CatBoost marks the array it is given as read-only
        columns = dict(enumerate(codes.T))
        for position in self._text_columns():
            columns[position] = np.nan_to_num(columns[position], nan=-1).astype(int)
        return pd.DataFrame(columns)

    def _train(self, codes: np.ndarray, target: np.ndarray, seed: int) -> Any:
        import catboost

        kind = catboost.CatBoostClassifier if isinstance(self, ClassifierMixin) else catboost.CatBoostRegressor
        settings = self.get_params() | {"random_state": seed}
        booster = kind(
            **settings,
            one_hot_max_size=FEW_CATEGORIES,
            thread_count=1,
            logging_level="Silent",
            allow_writing_files=False,
        )
        return booster.fit(self._input(codes), target, cat_features=self._text_columns())


class XGBoostClassifier(_Classifier, _XGBoost):
    """XGBoost for any class labels. Text columns are one-hot encoded and blanks stay blank."""


class XGBoostRegressor(_Regressor, _XGBoost):
    """XGBoost for a numeric outcome. Text columns are one-hot encoded and blanks stay blank."""


class CatBoostClassifier(_Classifier, _CatBoost):
    """CatBoost for any class labels. Text columns are its native categories."""


class CatBoostRegressor(_Regressor, _CatBoost):
    """CatBoost for a numeric outcome. Text columns are its native categories."""

    def shap_values(self, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
        """CatBoost's interventional SHAP values, (rows, columns), for rows of `encoder_`'s output."""
        from catboost import Pool

        own, other = (Pool(self._input(part), np.zeros(len(part)), self._text_columns()) for part in (rows, background))
        return self.booster_.get_feature_importance(own, "ShapValues", reference_data=other, thread_count=1)[:, :-1]


def _outcome(y: ArrayLike, dtype: type | None) -> np.ndarray:
    return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=dtype, input_name="y")
