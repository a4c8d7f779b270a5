"""A weighted vote of regressors (Ahmed et al. 2025) that chooses its own members and weights."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted

from smallcohort.data.encoding import TableEncoder
from smallcohort.data.students import student_codes
from smallcohort.errors import InputError, check_count
from smallcohort.models.voting.members import regressors
from smallcohort.models.voting.weights import check_search, choose_weights

FEWEST_ROWS = 10
MOST_ROWS = 50_000  # for the default members: SVR's time grows with the square of the rows
MOST_COLUMNS = 500


class WeightedVotingRegressor(RegressorMixin, BaseEstimator):
    """Predicts the weighted mean of its best members, chosen and weighted by their out-of-fold errors.

    Each candidate is fitted once for each fold, and once more on all rows if it gets any weight.

    Parameters
    ----------
    estimators : (name, regressor) pairs. By default ten, from linear regression to CatBoost, which take a table of
        text, numbers and blanks of up to 50,000 rows and 500 columns.
    n_best : how many candidates, those with the least out-of-fold error, may get weight.
    search : "nnls" for the exact best non-negative weights; "grid" for the paper's search over whole numbers, 1 to 7.
    cv : the number of folds.
    random_state : seeds the folds and the default members.

    Attributes
    ----------
    weights_ : Series by name of the `n_best` weights, which add up to 1. Some can be 0.
    members_ : dict by name of the fitted regressors that have weight.
    cv_rmse_ : Series by name of every candidate's out-of-fold RMSE, in the outcome's units, best first.
    """

    def __init__(
        self,
        estimators: Sequence[tuple[str, Any]] | None = None,
        *,
        n_best: int = 5,
        search: str = "nnls",
        cv: int = 5,
        random_state: int | None = 0,
    ) -> None:
        self.estimators = estimators
        self.n_best = n_best
        self.search = search
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose and fit the members. Rows that share a value in `groups`, such as a student's id, share a fold."""
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        candidates = self._candidates(seed)
        outcome = _numeric_outcome(y)
        if self.estimators is None:
            self._check_table(X, len(outcome))
        X = X if isinstance(X, pd.DataFrame) else check_array(X, dtype=None, ensure_all_finite=False)
        self.n_features_in_ = np.shape(X)[1]
        check_consistent_length(X, outcome, groups)

        folds = self._folds(len(outcome), groups, seed)
        errors = pd.DataFrame(
            {name: cross_val_predict(member, X, outcome, cv=folds) - outcome for name, member in candidates.items()}
        )
        self.cv_rmse_ = ((errors**2).mean() ** 0.5).sort_values(kind="stable")
        self.weights_ = choose_weights(errors, self.n_best, self.search)
        self.members_ = {
            name: clone(candidates[name]).fit(X, outcome) for name, weight in self.weights_.items() if weight > 0
        }
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The weighted mean of the members' predictions."""
        check_is_fitted(self)
        return np.sum([self.weights_[name] * member.predict(X) for name, member in self.members_.items()], axis=0)

    def _candidates(self, seed: int) -> dict[str, Any]:
        check_count("n_best", self.n_best)
        check_count("cv", self.cv, 2)
        pairs = list(regressors("onehot", seed).items() if self.estimators is None else self.estimators)
        named = all(isinstance(pair, (tuple, list)) and len(pair) == 2 for pair in pairs)
        if not pairs or not named or len(dict(pairs)) < len(pairs):
            raise InputError("estimators must be a list of (name, regressor) pairs, each with a name of its own.")
        check_search(self.search, min(self.n_best, len(pairs)))
        return dict(pairs)

    def _check_table(self, X: ArrayLike, rows: int) -> None:
        """Refuse, before any slow work, a table that the default members cannot take."""
        if rows > MOST_ROWS:
            raise InputError(f"The default members take at most {MOST_ROWS:,} rows, not {rows:,}. Pass `estimators`.")
        if (columns := TableEncoder().fit(X).n_features_in_) > MOST_COLUMNS:
            raise InputError(
                f"The default members take at most {MOST_COLUMNS} columns, not {columns:,}. Select some first."
            )

    def _folds(self, rows: int, groups: ArrayLike | None, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        students = student_codes(groups, rows)
        count = len(np.unique(students))
        if count < FEWEST_ROWS:
            raise InputError(f"Choosing weights needs at least {FEWEST_ROWS} students, but n_samples={count}.")
        splitter = KFold if groups is None else GroupKFold
        folds = splitter(min(self.cv, count), shuffle=True, random_state=seed)
        return list(folds.split(students, groups=None if groups is None else students))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = self.estimators is None
        return tags


def _numeric_outcome(y: ArrayLike) -> np.ndarray:
    given = column_or_1d(y, warn=True)
    outcome = pd.to_numeric(pd.Series(given), errors="coerce").to_numpy(float)
    if unusable := np.count_nonzero(~np.isfinite(outcome)):
        raise InputError(
            f"The outcome must be a number in every row, but {unusable} are blank (NaN), infinite or text."
        )
    return outcome
