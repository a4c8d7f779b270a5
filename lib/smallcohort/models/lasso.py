"""Logistic regression with a lasso penalty, as MATLAB's `lassoglm` defines it."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from smallcohort.errors import InputError
from smallcohort.optional import compiled

_TOLERANCE = 1e-6  # on the optimality conditions, in units of the mean gradient
_NEWTON_STEPS, _SWEEPS = 50, 200


class LassoLogistic(ClassifierMixin, BaseEstimator):
    """Minimises mean log loss plus `penalty` times the sum of absolute coefficients. The intercept is free.

    In scikit-learn's terms `penalty` is 1/(C N). Its solvers either penalise the intercept or crawl at the small
    penalties of the paper's grid, where the classes separate; this one takes Newton steps. Standardise `X` first.
    """

    def __init__(self, penalty: float = 0.01) -> None:
        self.penalty = penalty

    def fit(self, X: Any, y: Any) -> Self:
        beta = self._path(X, y, [self.penalty])[self.penalty]
        self.intercept_, self.coef_ = beta[:1], beta[None, 1:]
        return self

    def predict_grid(
        self, settings: Sequence[dict[str, Any]], X_fit: Any, y_fit: Any, X_check: Any
    ) -> list[np.ndarray]:
        """The probabilities of each setting, from one path of warm starts."""
        penalties = [setting["penalty"] for setting in settings]
        path = clone(self)._path(X_fit, y_fit, penalties)
        return [_probabilities(path[penalty][0] + np.asarray(X_check) @ path[penalty][1:]) for penalty in penalties]

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_[0] + self.intercept_[0]

    def predict_proba(self, X: Any) -> np.ndarray:
        return _probabilities(self.decision_function(X))

    def predict(self, X: Any) -> np.ndarray:
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def _path(self, X: Any, y: Any, penalties: Sequence[float]) -> dict[float, np.ndarray]:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise InputError(f"Only binary classification is supported, but y has {len(self.classes_)} class(es).")
        if min(penalties) <= 0:
            raise InputError(f"penalty must be above 0, not {min(penalties)}.")
        columns = np.ascontiguousarray(np.vstack([np.ones(len(X)), X.T]))
        beta, path = np.zeros(len(columns)), {}
        # Stepping down through powers of ten gives a fit alone the same starts as the grid.
        steps = {10.0**power for power in range(0, -12, -1) if 10.0**power > min(penalties)}
        for penalty in sorted({*steps, *penalties}, reverse=True):
            path[penalty] = beta = _solve(columns, labels.astype(float), float(penalty), beta)
        return path

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _probabilities(log_odds: np.ndarray) -> np.ndarray:
    return expit(np.column_stack([-log_odds, log_odds]))


@compiled()
def _objective(columns: np.ndarray, y: np.ndarray, penalty: float, beta: np.ndarray) -> float:
    log_odds, total = np.dot(beta, columns), 0.0
    for row in range(len(y)):
        total += max(log_odds[row], 0.0) + np.log1p(np.exp(-abs(log_odds[row]))) - y[row] * log_odds[row]
    return total / len(y) + penalty * np.abs(beta[1:]).sum()


@compiled(fastmath={"contract"})
def _solve(columns: np.ndarray, y: np.ndarray, penalty: float, start: np.ndarray) -> np.ndarray:
    """Proximal Newton: coordinate descent on a quadratic model of the loss, then a halving line search."""
    beta, value = start.copy(), _objective(columns, y, penalty, start)
    for _ in range(_NEWTON_STEPS):
        chance = 1 / (1 + np.exp(-np.dot(beta, columns)))
        slope = np.dot(columns, chance - y) / len(y)
        hessian = np.dot(columns * (chance * (1 - chance) / len(y) + 1e-14), columns.T)
        target = beta.copy()
        for sweep in range(_SWEEPS):
            violation = 0.0
            for j in range(len(beta)):
                if hessian[j, j] > 0:
                    free = target[j] - slope[j] / hessian[j, j]
                    shrunk = np.sign(free) * max(abs(free) - (penalty / hessian[j, j] if j else 0.0), 0.0)
                    move = shrunk - target[j]
                    if move != 0:
                        target[j] = shrunk
                        violation = max(violation, abs(move) * hessian[j, j])
                        for k in range(len(beta)):
                            slope[k] += move * hessian[j, k]
            if violation < min(_TOLERANCE, penalty / 100):
                if sweep == 0:
                    return target
                break
        reached, halvings = _objective(columns, y, penalty, target), 0
        while reached >= value:
            if halvings == 30:
                return beta
            target = (target + beta) / 2
            reached, halvings = _objective(columns, y, penalty, target), halvings + 1
        beta, value = target, reached
    return beta
