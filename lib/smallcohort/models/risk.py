"""RiskModel: each student's calibrated risk of failing, from a table as it comes, with nothing to tune."""

from collections.abc import Callable
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, logit, ndtri
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from smallcohort.data.encoding import TableEncoder
from smallcohort.errors import InputError
from smallcohort.models.forest import sampling_units
from smallcohort.models.risk_additive import cross_fit
from smallcohort.models.risk_terms import Terms, normal_scores
from smallcohort.models.risk_trees import path_credits, root_mean, sized_forest

FOLDS = 10
REACH = 1.5  # standard deviations from the pass mark, past which a still better or worse grade adds little
FOREST_SHARE, FOREST_SHARE_SD = 0.4, 0.15  # the prior for the forest's share of the blend
LOG_SLOPE_SD = 0.5  # how far the calibration's slope is expected to stray from what the residuals imply
CHUNK_ROWS = 8192


class RiskModel(ClassifierMixin, BaseEstimator):
    """A blend of a Bayesian additive model and a random forest, weighted and calibrated on held-out rows.

    Parameters
    ----------
    pass_mark : with one, `y` holds grades and a grade below it is at risk. The model then learns from how far each
        student was from the mark, which says more than pass or fail. Without one, `y` holds two labels, and the later
        in sorted order (True, or 1) is at risk.
    random_state : seed of the folds, the sampler and the forest.

    Attributes
    ----------
    classes_ : the two labels; False and True when fitted on grades.
    forest_share_ : the forest's weight in the blend, from 0 to 1.
    base_log_odds_ : the log-odds of risk to which a student's `contributions` add.
    """

    def __init__(self, pass_mark: float | None = None, random_state: int | np.random.RandomState | None = None) -> None:
        self.pass_mark = pass_mark
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from a table of text, numbers and blanks. Rows with one id in `groups` are held out together."""
        encoder = TableEncoder("ordinal", impute=None)
        codes = encoder.fit_transform(X)
        classes, at_risk, grades = _read_outcome(y, self.pass_mark, len(codes))
        students = np.arange(len(codes)) if groups is None else sampling_units(groups, len(codes))
        seed = check_random_state(self.random_state).randint(2**31)
        random = np.random.default_rng(seed)
        folds = _deal_folds(students, random)
        target = _risk_target(at_risk, grades)

        self.encoder_, self.classes_, self.n_features_in_ = encoder, classes, encoder.n_features_in_
        self.terms_ = Terms(codes, [levels is not None for levels in encoder.levels_], random)
        self.coefficients_, additive = cross_fit(self.terms_, codes, target, folds, random)

        self.blank_codes_ = _blank_codes(codes)
        inputs = self._forest_inputs(codes, additive)
        self.forest_ = sized_forest(students.max() + 1, seed).fit(inputs, target, groups)
        trees = self.forest_.oob_response(inputs)

        self.forest_share_ = _forest_share(additive, trees, target)
        score = self._blend(additive, trees)
        self.intercept_, self.slope_ = _calibrate(score, target, at_risk)
        self.base_log_odds_ = self.intercept_ + self.slope_ * self._blend(0.0, root_mean(self.forest_))
        self.grade_curve_ = None if grades is None else _grade_curve(score, grades)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Each student's log-odds of being at risk."""
        score = self._in_chunks(self._score, X)
        return self.intercept_ + self.slope_ * score

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, 2): the second column is the probability of being at risk."""
        risk = expit(self.decision_function(X))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        """The more probable label; True for at risk when fitted on grades."""
        at_risk = self.decision_function(X) > 0
        return self.classes_[at_risk.astype(int)]

    def predict_grade(self, X: Any) -> np.ndarray:
        """Each student's expected grade. It never rises with risk, and stays within the grades seen."""
        check_is_fitted(self)
        if self.grade_curve_ is None:
            raise InputError("predict_grade needs a model fitted on grades: give RiskModel a pass_mark.")
        return np.interp(self._in_chunks(self._score, X), *self.grade_curve_)

    def contributions(self, X: Any) -> pd.DataFrame:
        """How far each original column moves each student's log-odds from `base_log_odds_`; positive raises risk."""
        values = self._in_chunks(self._contributions, X) * self.slope_
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(values, index=index, columns=self.encoder_.columns_)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy. As in `fit`, `y` holds grades when there is a pass mark."""
        truth = y if self.pass_mark is None else _read_grades(y) < self.pass_mark
        return accuracy_score(truth, self.predict(X), sample_weight=sample_weight)

    def _in_chunks(self, function: Callable[[np.ndarray], np.ndarray], X: Any) -> np.ndarray:
        check_is_fitted(self)
        codes = self.encoder_.transform(X)
        starts = range(0, len(codes), CHUNK_ROWS)
        return np.concatenate([function(codes[start : start + CHUNK_ROWS]) for start in starts])

    def _forest_inputs(self, codes: np.ndarray, additive: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.column_stack([np.where(np.isnan(codes), self.blank_codes_, codes), additive]))

    def _blend(self, additive: Any, trees: Any) -> Any:
        return (1 - self.forest_share_) * additive + self.forest_share_ * trees

    def _score(self, codes: np.ndarray) -> np.ndarray:
        additive = self.terms_.expand(codes) @ self.coefficients_
        return self._blend(additive, self.forest_.predict(self._forest_inputs(codes, additive)))

    def _contributions(self, codes: np.ndarray) -> np.ndarray:
        weights = self.coefficients_[:, None] * (self.terms_.sources[:, None] == np.arange(codes.shape[1]))
        effects = self.terms_.expand(codes) @ weights
        credits = path_credits(self.forest_, self._forest_inputs(codes, effects.sum(axis=1)))
        return self._blend(effects, credits[:, :-1] + _pass_on(credits[:, -1], effects))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.classifier_tags.multi_class = False
        return tags


def _read_grades(y: ArrayLike) -> np.ndarray:
    values = column_or_1d(y, warn=True)
    grades = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if len(unread := values[~np.isfinite(grades)]):
        raise InputError(
            f"With a pass_mark every grade must be a number, but {len(unread)} are not, such as {unread[0]}."
        )
    return grades


def _read_outcome(y: ArrayLike, pass_mark: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The two classes, who is at risk, and the grades if there are any."""
    values = column_or_1d(y, warn=True)
    if len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(values)}.")
    if blanks := pd.isna(values).sum():
        raise InputError(f"y is blank (NaN) in {blanks} rows: leave out the students who have no outcome.")
    if pass_mark is not None:
        if not isinstance(pass_mark, Real):
            raise InputError(f"pass_mark must be a number, not {pass_mark!r}.")
        grades = _read_grades(values)
        at_risk = grades < pass_mark
        if at_risk.all() or not at_risk.any():
            span = f"The grades run from {grades.min():g} to {grades.max():g}"
            raise InputError(f"{span}, so a pass mark of {pass_mark} leaves one class only.")
        return np.array([False, True]), at_risk, grades

    classes = np.unique(values)
    if len(classes) == 1:
        raise InputError(f"y holds one class only: {classes[0]}.")
    if len(classes) > 2:
        found = f"y is {type_of_target(values.tolist())}, with {len(classes)} values"
        raise InputError(f"Only binary classification is supported, but {found}. For grades, give a pass_mark.")
    return classes, values == classes[1], None


def _deal_folds(students: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """The row positions of each fold, with all of a student's rows in one."""
    n_students = students.max() + 1
    if n_students < 2:
        raise InputError("groups names only one student, so nobody can be held out.")
    fold = (random.permutation(n_students) % FOLDS)[students]
    return [np.flatnonzero(fold == number) for number in range(min(FOLDS, n_students))]


def _risk_target(at_risk: np.ndarray, grades: np.ndarray | None) -> np.ndarray:
    """What the members learn, standardised. Ranks keep a dropout's zero or a mistyped grade from dominating."""
    target = at_risk.astype(float)
    if grades is not None:
        _, position, counts = np.unique(grades, return_inverse=True, return_counts=True)
        target = np.tanh((ndtri(at_risk.mean()) - normal_scores(counts)[position]) / REACH)
    return (target - target.mean()) / target.std()


def _blank_codes(codes: np.ndarray) -> np.ndarray:
    """What the forest sees for a blank: below every value where it can learn what blanks mean, else the median."""
    fills = np.zeros(codes.shape[1])
    for position, column in enumerate(codes.T):
        present = column[~np.isnan(column)]
        if len(present):
            learnable = len(column) - len(present) >= 10
            fills[position] = present.min() - np.ptp(present) - 1 if learnable else np.median(present)
    return fills


def _forest_share(additive: np.ndarray, trees: np.ndarray, target: np.ndarray) -> float:
    """The least-squares weight, shrunk towards the prior: a small cohort cannot tell which member is better."""
    gap, residual = trees - additive, target - additive
    prior_weight = residual.var() / FOREST_SHARE_SD**2
    return float(np.clip((gap @ residual + prior_weight * FOREST_SHARE) / (gap @ gap + prior_weight), 0, 1))


def _calibrate(score: np.ndarray, target: np.ndarray, at_risk: np.ndarray) -> tuple[float, float]:
    """Intercept and slope of a logistic curve. Its prior keeps the slope positive and finite with few failures."""
    expected = np.log(2 / (target - score).std())

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        intercept, slope = parameters[0], np.exp(parameters[1])
        log_odds, stray = intercept + slope * score, (parameters[1] - expected) / LOG_SLOPE_SD
        error = expit(log_odds) - at_risk
        value = (np.logaddexp(0, log_odds) - at_risk * log_odds).sum() + stray**2 / 2
        return value / len(score), np.array([error.sum(), slope * error @ score + stray / LOG_SLOPE_SD]) / len(score)

    intercept, log_slope = minimize(loss, [logit(at_risk.mean()), expected], jac=True, method="L-BFGS-B").x
    return float(intercept), float(np.exp(log_slope))


def _grade_curve(score: np.ndarray, grades: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Knots and heights of a falling curve from held-out score to grade."""
    bands = np.array_split(np.argsort(score), max(2, round(len(score) ** (1 / 3))))
    knots = np.array([score[rows].mean() for rows in bands])
    return knots, np.sort([grades[rows].mean() for rows in bands])[::-1]


def _pass_on(credit: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Share the forest's credit for the additive score among the columns that made that score."""
    size = np.abs(effects) + 1e-12
    total = effects.sum(axis=1)
    rate = np.clip(credit * total / (total**2 + 0.01), 0, 1)
    return rate[:, None] * effects + ((credit - rate * total) / size.sum(axis=1))[:, None] * size
