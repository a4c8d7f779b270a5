"""Random forests (Breiman 2001) for classes and numbers, compiled for the many small fits that the studies need.

They follow scikit-learn's forests, parameters and defaults included, but that a feature with over 256 distinct values
is cut into at most 256 bins. They take numbers without blanks, and use one core.
"""

import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from smallcohort.data.students import student_codes
from smallcohort.errors import InputError, check_count
from smallcohort.models.forest.trees import UNGROUPED, Bins, bin_features, grow_trees, tree_seeds


def sampling_units(groups: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Each row's student, as the bootstrap needs them."""
    return UNGROUPED if groups is None else student_codes(groups, n_rows).astype(np.int64)


def count_units(units: np.ndarray, n_rows: int) -> int:
    """How many things the bootstrap draws from: groups, or else rows."""
    return int(units.max()) + 1 if len(units) else n_rows


def _share_of(name: str, setting: Any, total: int) -> int:
    """How many of `total` a setting asks for: None is all, a float a share, an int a count, "sqrt" the square root."""
    if setting is None:
        return total
    if setting == "sqrt":
        return int(np.sqrt(total))
    if isinstance(setting, float) and 0 < setting <= 1:
        return max(1, int(setting * total))
    if isinstance(setting, Integral) and int(setting) >= 1:
        return int(setting)
    raise InputError(f"{name} must be a count, a share in (0, 1], 'sqrt' or None, not {setting!r}.")


class _Forest(BaseEstimator):
    """What the classifier and the regressor share. `trees_` holds the fitted nodes: see `trees.Trees`."""

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        min_samples_leaf: int = 1,
        max_depth: int | None = None,
        max_features: int | float | str | None = "sqrt",
        max_samples: int | float | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.max_features = max_features
        self.max_samples = max_samples
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Grow the trees, each on its own bootstrap sample.

        Rows with the same id in `groups` are in or out of a sample together, and `max_samples` then counts groups.
        """
        bins, targets = self._learn_data(X, y)
        return self._grow(bins, targets, sampling_units(groups, len(targets)))

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of a tree's fall in impurity, averaged over the trees."""
        check_is_fitted(self)
        trees = self.trees_
        tree_gain = np.repeat(np.add.reduceat(trees.gain, trees.starts[:-1]), np.diff(trees.starts))
        useful = trees.gain > 0
        shares = np.bincount(trees.feature[useful], trees.gain[useful] / tree_gain[useful], self.n_features_in_)
        return shares / (shares.sum() or 1.0)

    def oob_response(self, X: ArrayLike) -> np.ndarray:
        """For the training rows, class probabilities or numbers from only the trees that did not draw each row."""
        rows = self._training_rows(X)
        return self._shape(self.trees_.means(rows, [len(self.trees_)], out_of_bag=True)[0])

    def oob_permutation_importance(self, X: ArrayLike, y: ArrayLike, sources: ArrayLike | None = None) -> np.ndarray:
        """TreeBagger's importance, from the training rows. It can be negative.

        Each tree's out-of-bag error (misclassification, or squared error) is taken before and after a feature is
        permuted; the mean rise is divided by its standard deviation over the trees. Columns with the same number
        in `sources`, such as `TableEncoder.sources_`, are permuted together and get one value.
        """
        rows, trees, targets = self._training_rows(X), self.trees_, self._targets(np.ravel(y))
        columns = np.arange(self.n_features_in_) if sources is None else np.asarray(sources)
        if len(targets) != len(rows) or columns.shape != (self.n_features_in_,) or columns.min() < 0:
            raise InputError("y needs one value for each row, and sources one number from 0 up for each column.")
        if is_classifier(self):  # the squared error of a hard vote is twice its misclassification rate
            trees = replace(trees, value=np.eye(targets.shape[1])[trees.value.argmax(axis=1)])
        return trees.permutation_importance(rows, targets, columns)

    def predict_grid(
        self, settings: Sequence[Mapping[str, Any]], X_fit: ArrayLike, y_fit: ArrayLike, X_check: ArrayLike
    ) -> list[np.ndarray]:
        """The response of each setting, as if fitted alone. Those that differ only in tree count share one forest."""
        forest = clone(self)
        bins, targets = forest._learn_data(X_fit, y_fit)
        rows = forest._rows(X_check)
        families: dict[tuple, dict[int, int]] = defaultdict(dict)
        for position, setting in enumerate(settings):
            parameters = self.get_params() | dict(setting)
            count = check_count("n_estimators", parameters.pop("n_estimators"))
            # The type is part of the key: max_features=1 and max_features=1.0 are equal but mean different things.
            families[tuple((name, value, type(value)) for name, value in parameters.items())][position] = count

        responses: dict[int, np.ndarray] = {}
        for family, members in families.items():
            counts = sorted(set(members.values()))
            forest.set_params(n_estimators=counts[-1], **{name: value for name, value, _ in family})
            means = dict(zip(counts, forest._grow(bins, targets).trees_.means(rows, counts), strict=True))
            responses |= {position: self._shape(means[count]) for position, count in members.items()}
        return [responses[position] for position in range(len(settings))]

    def _learn_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Bins, np.ndarray]:
        rows, outcome = validate_data(self, X, y, dtype=np.float64, order="C", y_numeric=not is_classifier(self))
        if is_classifier(self):
            check_classification_targets(outcome)
            self.classes_ = np.unique(outcome)
        self._checksum = zlib.crc32(rows.data)
        return bin_features(rows), self._targets(outcome)

    def _grow(self, bins: Bins, targets: np.ndarray, units: np.ndarray = UNGROUPED) -> Self:
        self.trees_ = grow_trees(
            bins,
            targets,
            tree_seeds(check_random_state(self.random_state), check_count("n_estimators", self.n_estimators)),
            draws=_share_of("max_samples", self.max_samples, count_units(units, len(targets))),
            min_leaf=check_count("min_samples_leaf", self.min_samples_leaf),
            max_depth=None if self.max_depth is None else check_count("max_depth", self.max_depth),
            max_features=_share_of("max_features", self.max_features, self.n_features_in_),
            units=units,
        )
        return self

    def _targets(self, y: np.ndarray) -> np.ndarray:
        return (y[:, None] == self.classes_ if is_classifier(self) else y[:, None]).astype(np.float64)

    def _shape(self, means: np.ndarray) -> np.ndarray:
        return means if is_classifier(self) else means[:, 0]

    def _rows(self, X: ArrayLike) -> np.ndarray:
        return validate_data(self, X, dtype=np.float64, order="C", reset=False)

    def _training_rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = self._rows(X)
        if zlib.crc32(rows.data) != self._checksum:
            raise InputError("Out-of-bag results need the rows that the forest was fitted on, in the same order.")
        return rows

    def _response(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self._shape(self.trees_.means(self._rows(X), [len(self.trees_)])[0])


class ForestClassifier(ClassifierMixin, _Forest):
    """A random forest with Gini splits, which tries the square root of the features at each split by default."""

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Class shares in each row's leaves, averaged over the trees: (rows, classes)."""
        return self._response(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class of each row."""
        best = self._response(X).argmax(axis=1)
        return self.classes_[best]


class ForestRegressor(RegressorMixin, _Forest):
    """A random forest with variance splits, which tries every feature at each split by default."""

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        min_samples_leaf: int = 1,
        max_depth: int | None = None,
        max_features: int | float | str | None = 1.0,
        max_samples: int | float | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(
            n_estimators,
            min_samples_leaf=min_samples_leaf,
            max_depth=max_depth,
            max_features=max_features,
            max_samples=max_samples,
            random_state=random_state,
        )

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The mean of each row's leaves."""
        return self._response(X)
