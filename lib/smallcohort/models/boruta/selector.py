"""Boruta (Kursa and Rudnicki 2010): keep every feature that a forest finds more useful than shuffled features."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import bdtr
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from smallcohort.errors import InputError, check_count
from smallcohort.models.boruta.shadows import ShadowForest
from smallcohort.models.forest.estimators import sampling_units

CONFIRMED, TENTATIVE, REJECTED = "confirmed", "tentative", "rejected"
MOST_INTEGER_CLASSES = 10
FEWEST_SHADOWS, LEAST_SHADOW_SHARE = 5, 0.25


def _shadowed(decisions: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """The columns to shadow: the undecided, topped up at random to five and to a quarter of the table.

    The top-up stops the bar from sinking as a wide table thins out, which would let noise in.
    """
    undecided = decisions == TENTATIVE
    undecided_first = np.lexsort((random.random_sample(len(decisions)), ~undecided))
    return np.resize(undecided_first, max(FEWEST_SHADOWS, undecided.sum(), int(LEAST_SHADOW_SHARE * len(decisions))))


class BorutaSelector(SelectorMixin, BaseEstimator):
    """Select all the features that are associated with an outcome, from numbers, text and blanks.

    Each round grows a forest on the features beside shuffled copies of them, the shadows. A feature scores a hit
    when its out-of-bag permutation importance beats the best shadow's. A binomial test on its hits, corrected for
    the number of features, confirms or rejects it; it is tentative if `max_iter` rounds do neither.

    The luckiest column of pure noise would often pass that test, as its luck is in the sample and stays the same in
    every round. So nothing is confirmed unless a permutation test first finds some association in the table.

    Parameters
    ----------
    n_estimators, max_depth : Trees in each round's forest, and their depth.
    max_iter : Most rounds. Fitting stops sooner once every feature is decided.
    alpha : Level of the test.
    target : "classes", "numbers" or "auto", which takes fractions or over ten distinct integers as numbers.
    min_features : Keep at least this many, by rank, so that the next step of a pipeline always has input.

    Attributes
    ----------
    confirmed_, tentative_, rejected_ : Lists of names, which together hold every column once.
    ranking_ : 1 if confirmed; then one rank for the tentative; then the rejected, the most important first.
    importance_history_ : Table of rounds by features, blank after a feature is rejected.
    shadow_history_ : Table of each round's least, mean and greatest shadow importance.
    has_signal_ : Whether the permutation test found an association.
    decisions_, hits_, n_iter_ : Each feature's decision and hits, and the number of rounds run.
    """

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        max_depth: int | None = 5,
        max_iter: int = 100,
        alpha: float = 0.05,
        target: str = "auto",
        min_features: int = 0,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.max_iter = max_iter
        self.alpha = alpha
        self.target = target
        self.min_features = min_features
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Run the rounds. Where a student has several rows, give the students' ids as `groups`."""
        table, targets = self._check_input(X, y)
        random = check_random_state(self.random_state)
        forest = ShadowForest(table, targets, sampling_units(groups, len(table)), self.max_depth, random)
        decisions = np.full(self.n_features_in_, TENTATIVE, dtype=object)
        self.has_signal_ = forest.finds_signal()
        hits = np.zeros(self.n_features_in_, dtype=int)
        history: list[np.ndarray] = []
        shadow_history = []

        while len(history) < self.max_iter and (decisions == TENTATIVE).any():
            active, importance = np.flatnonzero(decisions != REJECTED), np.full(len(decisions), np.nan)
            scores = forest.importances(active, _shadowed(decisions, random), self.n_estimators)
            importance[active], shadows = np.split(scores, [len(active)])
            history.append(importance)
            shadow_history.append([shadows.min(), shadows.mean(), shadows.max()])
            hits += importance > max(shadows.max(), 0)
            self._decide(decisions, hits, rounds=len(history))

        names = np.asarray(getattr(self, "feature_names_in_", table.columns))
        self.decisions_, self.hits_, self.n_iter_ = decisions, hits, len(history)
        self.confirmed_ = names[decisions == CONFIRMED].tolist()
        self.tentative_ = names[decisions == TENTATIVE].tolist()
        self.rejected_ = names[decisions == REJECTED].tolist()
        self.importance_history_ = pd.DataFrame(history, columns=names)
        self.shadow_history_ = pd.DataFrame(shadow_history, columns=["Worst shadow", "Mean shadow", "Best shadow"])
        self.ranking_ = self._rank()
        return self

    def transform(self, X: ArrayLike) -> Any:
        """The selected columns. A DataFrame stays one, with its text and blanks as they were."""
        support = self.get_support()
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=False, skip_check_array=True)
            selected = X.loc[:, support]
        else:
            selected = validate_data(self, X, reset=False, dtype=None, ensure_all_finite="allow-nan")[:, support]
        if not support.any():
            warnings.warn(
                "Nothing found: no feature is clearly more useful than a shuffled one, so no column is kept. "
                "In a pipeline, min_features=1 passes on the best-ranked column.",
                stacklevel=2,
            )
        return selected

    def summary(self) -> pd.DataFrame:
        """One row a feature, best first: decision, rank, median importance, and hits out of the rounds it was in."""
        check_is_fitted(self)
        history = self.importance_history_
        table = pd.DataFrame({"feature": history.columns, "decision": self.decisions_, "rank": self.ranking_})
        table = table.assign(importance=history.median().to_numpy(), hits=self.hits_, rounds=history.count().to_numpy())
        return table.iloc[self._order()].reset_index(drop=True)

    def history(self) -> pd.DataFrame:
        """Every round's importance of every feature and of the shadows, as a tidy table for `plots.selection`."""
        check_is_fitted(self)
        features = self.importance_history_.set_axis(range(self.n_features_in_), axis=1)[self._order()]
        tidy = features.melt(var_name="position", value_name="importance").dropna()
        position = tidy.pop("position").to_numpy(dtype=int)
        tidy = tidy.assign(feature=self.importance_history_.columns[position], decision=self.decisions_[position])
        shadows = self.shadow_history_.iloc[:, ::-1].melt(var_name="feature", value_name="importance")
        return pd.concat([tidy, shadows.assign(decision="shadow")], ignore_index=True)

    def _decide(self, decisions: np.ndarray, hits: np.ndarray, rounds: int) -> None:
        undecided, level = decisions == TENTATIVE, self.alpha / len(decisions)
        decisions[undecided & (bdtr(hits, rounds, 0.5) < level)] = REJECTED
        if self.has_signal_:
            decisions[undecided & (bdtr(rounds - hits, rounds, 0.5) < level)] = CONFIRMED

    def _rank(self) -> np.ndarray:
        rejected = self.decisions_ == REJECTED
        ranking = np.where(self.decisions_ == CONFIRMED, 1, 2)
        importance = self.importance_history_.median().to_numpy()
        ranking[rejected] = 1 + bool(self.tentative_) + rankdata(-importance[rejected], method="dense")
        return ranking

    def _order(self) -> np.ndarray:
        return np.lexsort((-self.importance_history_.median().to_numpy(), self.ranking_))

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        support = self.decisions_ == CONFIRMED
        support[self._order()[: self.min_features]] = True
        return support

    def _check_input(self, X: ArrayLike, y: ArrayLike) -> tuple[pd.DataFrame, np.ndarray]:
        """The features as a table, and the outcome as one-hot classes or one column of numbers."""
        check_count("n_estimators", self.n_estimators)
        check_count("max_iter", self.max_iter)
        if self.max_depth is not None:
            check_count("max_depth", self.max_depth)
        if self.min_features != 0:
            check_count("min_features", self.min_features)
        if not 0 < self.alpha <= 0.5:
            raise InputError(f"alpha must be above 0 and at most 0.5, not {self.alpha!r}.")
        if self.target not in ("auto", "classes", "numbers"):
            raise InputError(f"target must be 'auto', 'classes' or 'numbers', not {self.target!r}.")

        if isinstance(X, pd.DataFrame):
            table, _ = validate_data(self, X, y, skip_check_array=True)
        else:
            rows, _ = validate_data(self, X, y, dtype=None, ensure_all_finite="allow-nan", ensure_min_samples=2)
            table = pd.DataFrame(rows).add_prefix("x")
        outcome = pd.Series(column_or_1d(np.asarray(y, dtype=object), warn=True)).infer_objects()
        if table.empty or len(outcome) != len(table):
            raise InputError(f"X has {len(table)} rows and {table.shape[1]} columns, and y has {len(outcome)} values.")
        if unusable := int((outcome.isna() | outcome.isin([np.inf, -np.inf])).sum()):
            raise InputError(f"y is blank or infinite in {unusable} rows. Drop those rows first.")
        if outcome.nunique() < 2:
            raise InputError("y has one class or value only, so no feature can be associated with it.")
        return table, self._targets(outcome)

    def _targets(self, outcome: pd.Series) -> np.ndarray:
        numeric = pd.api.types.is_any_real_numeric_dtype(outcome)
        if self.target == "numbers" and not numeric:
            raise InputError(f"target='numbers' needs numbers, but y holds {outcome.iloc[0]!r}.")
        many_values = numeric and (outcome.nunique() > MOST_INTEGER_CLASSES or (outcome % 1 != 0).any())
        if self.target == "numbers" or (self.target == "auto" and many_values):
            return outcome.to_numpy(dtype=np.float64, copy=True)[:, None]
        if outcome.nunique() > max(MOST_INTEGER_CLASSES, min(100, len(outcome) / 2)):
            raise InputError(f"y has {outcome.nunique()} classes in {len(outcome)} rows. Give numbers, or bands.")
        return np.ascontiguousarray(pd.get_dummies(outcome), dtype=np.float64)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
