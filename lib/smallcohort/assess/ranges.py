"""Likely grade ranges by cross-conformal prediction: as wide as the errors made on students the model never saw."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from smallcohort.assess.forecast import Forecast
from smallcohort.assess.trust import Estimate
from smallcohort.assess.years import Years
from smallcohort.data.numerals import rounding_step
from smallcohort.evaluation.compare import share_interval

LEVEL = 0.9
STUDENTS_IN_BAND = 100
MOST_BANDS = 5


@dataclass(frozen=True, eq=False)
class Ranges:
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
    """The lowest and highest grades that can be given within the conformal margin of each expected grade."""
    margin = _margins(expected, past_expected, np.abs(grades - past_expected))
    possible = np.unique(grades) if letters else _scale(grades)
    nearest = np.searchsorted((possible[1:] + possible[:-1]) / 2, expected)
    low = np.minimum(np.searchsorted(possible, expected - margin - 1e-9, "left"), nearest)
    high = np.maximum(np.searchsorted(possible, expected + margin + 1e-9, "right") - 1, nearest)
    return possible[np.array([low, high])]


def _margins(expected: np.ndarray, past_expected: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """A margin for each band of expected grades, because weak students' grades are often the hardest to foresee."""
    bands = np.array_split(np.argsort(past_expected), np.clip(len(errors) // STUDENTS_IN_BAND, 1, MOST_BANDS))
    margins = [np.sort(errors[rows])[min(ceil(LEVEL * (len(rows) + 1)), len(rows)) - 1] for rows in bands]
    starts = [past_expected[rows[0]] for rows in bands[1:]]
    return np.array(margins)[np.digitize(expected, starts)]


def _scale(grades: np.ndarray) -> np.ndarray:
    """Every grade between the lowest and highest seen, in the steps in which grades are given."""
    step = max(rounding_step(grades), 10 ** np.floor(np.log10(np.ptp(grades) or 1) - 3))
    return (np.arange(np.floor(grades.min() / step + 1e-6), np.ceil(grades.max() / step - 1e-6) + 1) * step).round(10)
