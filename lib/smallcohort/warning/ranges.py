"""Likely grade ranges by cross-conformal prediction: as wide as the errors made on students the model never saw."""

from dataclasses import dataclass

import numpy as np

from smallcohort.data.reading.numerals import rounding_step
from smallcohort.evaluation.intervals import Estimate, share_interval
from smallcohort.reprs import Short
from smallcohort.warning.forecast import Forecast
from smallcohort.warning.years import Years

LEVEL = 0.9
STUDENTS_IN_BAND = 60
MOST_BANDS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Ranges(Short):
    """`low` and `high` are for the rows to rank. `coverage` and `width` were measured on past students."""

    low: np.ndarray
    high: np.ndarray
    coverage: Estimate
    width: float


def grade_ranges(years: Years, forecast: Forecast) -> Ranges | None:
    """None unless the outcome is a grade. No past student's own grade has a part in the range that it is held to."""
    if years.outcome.grade is None or forecast.past.grade is None or forecast.ranked.grade is None:
        return None
    grade, letters = years.outcome.grade.to_numpy(), years.outcome.letters
    expected = forecast.past.grade
    low, high = np.empty((2, len(grade)))
    for fold in np.unique(forecast.fold):
        held = forecast.fold == fold
        low[held], high[held] = _around(expected[held], expected[~held], grade[~held], letters)
    coverage = Estimate(*share_interval(((low <= grade) & (grade <= high)).sum(), len(grade)))
    width = float(np.mean(high - low))
    if years.current is not None:
        low, high = _around(forecast.ranked.grade, expected, grade, letters)
    return Ranges(low, high, coverage, width)


def _around(expected: np.ndarray, past_expected: np.ndarray, grades: np.ndarray, letters: bool) -> np.ndarray:
    """The lowest and highest grades that can be given within the conformal margins of each expected grade."""
    below, above = _margins(expected, past_expected, grades - past_expected)
    possible = np.unique(grades) if letters else _scale(grades)
    nearest = np.searchsorted((possible[1:] + possible[:-1]) / 2, expected)
    low = np.minimum(np.searchsorted(possible, expected + below - 1e-9, "left"), nearest)
    high = np.maximum(np.searchsorted(possible, expected + above + 1e-9, "right") - 1, nearest)
    return possible[np.array([low, high])]


def _margins(expected: np.ndarray, past_expected: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Lower and upper margins by band of expected grade: a weak student may fall far, but seldom rises as far."""
    bands = np.array_split(np.argsort(past_expected), np.clip(len(errors) // STUDENTS_IN_BAND, 1, MOST_BANDS))
    margins = []
    for rows in bands:
        outside = max(int((1 - LEVEL) / 2 * (len(rows) + 1) + 1e-9), 1)
        margins.append(np.sort(errors[rows])[[outside - 1, -outside]])
    starts = [past_expected[rows[0]] for rows in bands[1:]]
    return np.array(margins)[np.digitize(expected, starts)].T


def _scale(grades: np.ndarray) -> np.ndarray:
    """Every grade between the lowest and highest seen, in the steps in which grades are given."""
    step = max(rounding_step(grades), 10 ** np.floor(np.log10(np.ptp(grades) or 1) - 3))
    return (np.arange(np.floor(grades.min() / step + 1e-6), np.ceil(grades.max() / step - 1e-6) + 1) * step).round(10)
