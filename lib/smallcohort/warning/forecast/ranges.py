"""Likely grade ranges by cross-conformal prediction: as wide as the errors made on students the model never saw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from smallcohort.data.reading.numerals import rounding_step
from smallcohort.evaluation.intervals import Estimate, share_interval
from smallcohort.reprs import Short
from smallcohort.warning.forecast.risks import Forecast
from smallcohort.warning.intake.years import Years

LEVEL = 0.9
STUDENTS_IN_BAND = 60
MOST_BANDS = 5
NEARLY_ALL = 0.8
LEAST_IN_BAND = 19  # the extremes of 19 errors hold a twentieth 90% of the time


@dataclass(frozen=True, eq=False, repr=False)
class Ranges(Short):
    """`low` and `high` are for the rows to rank. `coverage` and `width` were measured on past students."""

    low: np.ndarray
    high: np.ndarray
    coverage: Estimate
    width: float
    telling: np.ndarray  # False where a range spans the pass mark and is nearly as wide as the whole year's


def grade_ranges(years: Years, forecast: Forecast) -> Ranges | None:
    """None unless the outcome is a grade. No past student's own grade has a part in the range that it is held to."""
    if years.outcome.grade is None or forecast.past.grade is None or forecast.ranked.grade is None:
        return None
    grade, letters = years.outcome.grade.to_numpy(), years.outcome.scale is not None
    expected = forecast.past.grade
    low, high = np.empty((2, len(grade)))
    for fold in np.unique(forecast.fold):
        held = forecast.fold == fold
        low[held], high[held] = _around(expected[held], expected[~held], grade[~held], letters)
    inside = pd.Series((low <= grade) & (grade <= high)).groupby(years.past_roll.students).mean()
    coverage = share_interval(round(inside.sum()), len(inside))
    width = float(np.mean(high - low))
    if years.current is not None:
        low, high = _around(forecast.ranked.grade, expected, grade, letters)
    mark = years.outcome.pass_mark or 0
    spans_the_mark = (low < mark) & (mark <= high)
    return Ranges(
        low,
        high,
        coverage,
        width,
        ~spans_the_mark | (high - low < NEARLY_ALL * np.ptp(np.quantile(grade, [0.05, 0.95]))),
    )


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
    order = np.argsort(past_expected)
    bands = np.array_split(order, np.clip(len(errors) // STUDENTS_IN_BAND, 1, MOST_BANDS))
    if len(bands) < MOST_BANDS - 1 and len(order) >= 2 * LEAST_IN_BAND:  # those who get flagged need their own band
        weakest, others = np.split(order, [max(LEAST_IN_BAND, len(order) // 4)])
        bands = [weakest, *np.array_split(others, max(len(others) // STUDENTS_IN_BAND, 1))]
    margins = []
    for rows in bands:
        outside = max(int((1 - LEVEL) / 2 * (len(rows) + 1) + 1e-9), 1)
        margins.append(np.sort(errors[rows])[[outside - 1, -outside]])
    starts = [past_expected[rows[0]] for rows in bands[1:]]
    return np.array(margins)[np.digitize(expected, starts)].T


def _scale(grades: np.ndarray) -> np.ndarray:
    """Every grade up to the highest seen, in the steps in which grades are given.

    A few dozen students do not show how low a grade can go. So the scale runs down to 0, or to 1 where it looks like
    one that starts there, unless several students share the lowest grade seen.
    """
    lowest = grades.min()
    if lowest > 0 and np.count_nonzero(grades == lowest) < max(3, 0.03 * len(grades)):
        lowest = 1.0 if lowest >= 1 and grades.max() <= 10 else 0.0
    step = max(rounding_step(grades), 10 ** np.floor(np.log10(np.ptp(grades) or 1) - 3))
    return (np.arange(np.floor(lowest / step + 1e-6), np.ceil(grades.max() / step - 1e-6) + 1) * step).round(10)
