"""scikit-learn's SVM with a faster way through a grid of box constraints."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from smallcohort.models.model import response


class PathSVC(SVC):
    """Once no support vector presses against `C`, a larger `C` has the same solution, and is not fitted again.

    Nor is it once a fit has used up `max_iter`, as on a large cohort: a larger `C` is harder still to solve.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # `max_iter` is a budget here, as it is in MATLAB
            return super().fit(X, y, sample_weight)

    def predict_grid(
        self, settings: Sequence[dict[str, Any]], X_fit: Any, y_fit: Any, X_check: Any
    ) -> list[np.ndarray]:
        responses: list[np.ndarray] = []
        last = None  # the last setting fitted, if there is no point in raising its C
        for setting in settings:
            if last and setting["C"] > last["C"] and setting | {"C": last["C"]} == last:
                responses.append(responses[-1])
                continue
            svm = clone(self).set_params(**setting).fit(X_fit, y_fit)
            responses.append(response(svm, X_check))
            settled = svm.fit_status_ == 1 or np.abs(svm.dual_coef_).max() < svm.C
            last = setting if settled and "C" in setting else None
        return responses
