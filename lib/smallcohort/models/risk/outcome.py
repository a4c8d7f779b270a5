"""RiskModel's outcome: checking it, and putting it on the scales that the members learn."""

from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from smallcohort.errors import InputError
from smallcohort.models.risk.terms import normal_scores

REACH = 1.5  # standard deviations from the pass mark, past which a still better or worse grade adds little


def read_grades(y: ArrayLike) -> np.ndarray:
    values = column_or_1d(y, warn=True)
    if values.dtype == bool:
        raise InputError("y holds true and false, which are labels: give no pass_mark.")
    grades = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if len(unread := values[~np.isfinite(grades)]):
        raise InputError(
            f"With a pass_mark every grade must be a number, but {len(unread)} are not, such as {unread[0]}."
        )
    return grades


def read_outcome(
    y: ArrayLike, pass_mark: Any, n_rows: int, label: Any = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The two classes, who is at risk, and the grades if there are any."""
    values = column_or_1d(y, warn=True)
    if len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(values)}.")
    if blanks := pd.isna(values).sum():
        raise InputError(f"y is blank (NaN) in {blanks} rows: leave out the students who have no outcome.")
    if pass_mark is not None:
        if label is not None:
            raise InputError("Give a pass_mark or an at_risk label, not both.")
        if not isinstance(pass_mark, Real):
            raise InputError(f"pass_mark must be a number, not {pass_mark!r}.")
        grades = read_grades(values)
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
    if label is not None and label not in classes.tolist():
        raise InputError(f"at_risk={label!r} is neither of the labels {classes.tolist()}.")
    return classes, values == (classes[1] if label is None else label), None


def weighted_rows(X: Any, y: Any, groups: Any, sample_weight: Any) -> tuple[Any, Any, Any, np.ndarray | None]:
    """The rows that have weight, and their weights with a mean of 1; None if those are all equal."""
    X = X if isinstance(X, pd.DataFrame) else check_array(X, dtype=None, ensure_all_finite=False)
    weights, y = np.asarray(sample_weight, dtype=float), column_or_1d(y, warn=True)
    if weights.shape != (len(X),) or not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
        raise InputError(f"sample_weight needs {len(X)} numbers, none negative, and not every weight zero.")
    check_consistent_length(X, y, groups)
    kept = weights > 0
    shares = weights[kept] / weights[kept].mean() if np.ptp(weights[kept]) else None
    return X[kept], y[kept], None if groups is None else np.asarray(groups)[kept], shares


def risk_target(at_risk: np.ndarray, grades: np.ndarray | None, weights: np.ndarray | None = None) -> np.ndarray:
    """What the members learn, standardised. Ranks keep a dropout's zero or a mistyped grade from dominating."""
    target = at_risk.astype(float)
    if grades is not None:
        _, position, counts = np.unique(grades, return_inverse=True, return_counts=True)
        target = np.tanh((ndtri(at_risk.mean()) - normal_scores(counts)[position]) / REACH)
    return (target - np.average(target, weights=weights)) / target.std()


class GradeScale(NamedTuple):
    """Standardises grades, with the most extreme 1% at each end pulled in so that one mistyped grade does no harm."""

    lowest: float
    highest: float
    low: float
    high: float
    mean: float
    unit: float

    @classmethod
    def of(cls, grades: np.ndarray, weights: np.ndarray | None = None) -> Self:
        ordered, extremes = np.sort(grades), int(np.ceil(0.01 * (len(grades) - 2)))
        low, high = ordered[extremes], ordered[-1 - extremes]
        kept = np.clip(grades, low, high)
        return cls(ordered[0], ordered[-1], low, high, np.average(kept, weights=weights), kept.std() or 1.0)

    def standardise(self, grades: np.ndarray) -> np.ndarray:
        return (np.clip(grades, self.low, self.high) - self.mean) / self.unit

    def restore(self, standard: np.ndarray) -> np.ndarray:
        return np.clip(self.mean + self.unit * standard, self.lowest, self.highest)
