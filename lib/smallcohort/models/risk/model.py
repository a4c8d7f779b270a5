"""RiskModel: each student's calibrated risk of failing, from a table as it comes, with nothing to tune."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from smallcohort.data.encoding import TableEncoder
from smallcohort.data.students import deal_folds, student_codes
from smallcohort.errors import InputError
from smallcohort.models.risk.additive import AdditiveFitter
from smallcohort.models.risk.outcome import GradeScale, read_grades, read_outcome, risk_target
from smallcohort.models.risk.terms import Terms
from smallcohort.models.risk.trees import blank_codes, pass_on, path_credits, root_mean, sized_forest

FOLDS = 10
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
        classes, at_risk, grades = read_outcome(y, self.pass_mark, len(codes))
        students = student_codes(groups, len(codes))
        if students.max() == 0:
            raise InputError("groups names only one student, so nobody can be held out.")
        seed = check_random_state(self.random_state).randint(2**31)
        random = np.random.default_rng(seed)
        folds = deal_folds(np.argsort(random.permutation(students.max() + 1)), students, FOLDS)
        target = risk_target(at_risk, grades)

        self.encoder_, self.classes_, self.n_features_in_ = encoder, classes, encoder.n_features_in_
        self.terms_ = Terms(codes, [levels is not None for levels in encoder.levels_], target, random)
        targets = target[:, None]
        if grades is not None:
            self.grade_scale_ = GradeScale.of(grades)
            targets = np.column_stack([target, self.grade_scale_.standardise(grades)])
        fitter = AdditiveFitter(self.terms_, codes, targets, folds, random)
        self.coefficients_, additive = fitter.cross_fit(0)
        self.grade_coefficients_ = None if grades is None else fitter.fit(1)

        self.blank_codes_ = blank_codes(codes)
        inputs = self._forest_inputs(codes, additive)
        self.forest_ = sized_forest(students.max() + 1, seed).fit(inputs, target, groups)
        trees = self.forest_.oob_response(inputs)

        self.forest_share_ = _forest_share(additive, trees, target)
        score = self._blend(additive, trees)
        self.intercept_, self.slope_ = _calibrate(score, target, at_risk)
        self.base_log_odds_ = self.intercept_ + self.slope_ * self._blend(0.0, root_mean(self.forest_))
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
        """Each student's expected grade, within the range seen, from the additive terms fitted to the grade itself."""
        check_is_fitted(self)
        if self.grade_coefficients_ is None:
            raise InputError("predict_grade needs a model fitted on grades: give RiskModel a pass_mark.")
        standard = self._in_chunks(lambda codes: self.terms_.expand(codes) @ self.grade_coefficients_, X)
        return self.grade_scale_.restore(standard)

    def contributions(self, X: Any) -> pd.DataFrame:
        """How far each original column moves each student's log-odds from `base_log_odds_`; positive raises risk."""
        values = self._in_chunks(self._contributions, X) * self.slope_
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(values, index=index, columns=self.encoder_.columns_)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy. As in `fit`, `y` holds grades when there is a pass mark."""
        truth = y if self.pass_mark is None else read_grades(y) < self.pass_mark
        return accuracy_score(truth, self.predict(X), sample_weight=sample_weight)

    def _in_chunks(self, function: Callable[[np.ndarray], np.ndarray], X: Any) -> np.ndarray:
        check_is_fitted(self)
        codes = self.encoder_.transform(X)
        starts = range(0, len(codes), CHUNK_ROWS)
        return np.concatenate([function(codes[start : start + CHUNK_ROWS]) for start in starts])

    def _forest_inputs(self, codes: np.ndarray, additive: np.ndarray) -> np.ndarray:
        """The columns, then the additive score, which gives the trees a split across all columns at once."""
        return np.ascontiguousarray(np.column_stack([np.where(np.isnan(codes), self.blank_codes_, codes), additive]))

    def _blend(self, additive: Any, trees: Any) -> Any:
        return (1 - self.forest_share_) * additive + self.forest_share_ * trees

    def _score(self, codes: np.ndarray) -> np.ndarray:
        additive = self.terms_.expand(codes) @ self.coefficients_
        return self._blend(additive, self.forest_.predict(self._forest_inputs(codes, additive)))

    def _contributions(self, codes: np.ndarray) -> np.ndarray:
        effects = self.terms_.effects(codes, self.coefficients_)
        credits = path_credits(self.forest_, self._forest_inputs(codes, effects.sum(axis=1)))
        return self._blend(effects, credits[:, :-1] + pass_on(credits[:, -1], effects))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.classifier_tags.multi_class = False
        return tags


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
