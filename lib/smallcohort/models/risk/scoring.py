"""Refusing scikit-learn's label metrics where `y` holds grades.

A model with a pass mark learns from grades and predicts true or false. A scorer would compare the two, and report an
accuracy near 0 without complaint. It never shows `y` to the estimator, so the only way to notice is to see who calls.
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from smallcohort.errors import InputError

_ADVICE = (
    "With a pass_mark, y holds grades, which scikit-learn's {} would take for classes. Leave out `scoring`, as "
    "RiskModel.score is the accuracy, or fit RiskModel() on the labels `grades < pass_mark`."
)


def refuse_grades_as_classes() -> None:
    """Raise if scikit-learn is about to score, or has renumbered, the grades as if they were classes."""
    for function, local in _scikit_learn_callers():
        if function == "_fit_and_predict" and local.get("method") != "predict":
            raise InputError(_ADVICE.format("cross_val_predict"))
        scorer = local.get("scorer") if function == "_fit_and_score" else local.get("self")
        if function == "_score" and not set(np.ravel(local.get("y_true", [])).tolist()) - {0, 1}:
            continue  # labels were given
        for each in getattr(scorer, "_scorers", {"": scorer}).values():
            if getattr(getattr(each, "_score_func", None), "__module__", "").startswith("sklearn."):
                raise InputError(_ADVICE.format(each._score_func.__name__))


def _scikit_learn_callers() -> Iterator[tuple[str, dict[str, Any]]]:
    frame: Any = sys._getframe()
    while frame := frame.f_back:
        wanted = frame.f_code.co_name in ("_fit_and_score", "_fit_and_predict", "_score")
        if wanted and frame.f_globals.get("__name__", "").startswith("sklearn."):
            yield frame.f_code.co_name, frame.f_locals
