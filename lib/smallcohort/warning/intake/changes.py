"""Whether one column of numbers still means what it did, or the year is just weaker or stronger.

A weaker year moves a mark's average and leaves its spread. Another marking scale multiplies both. A count over part
of a year falls where the other columns give no reason for it to.
"""

import re
from typing import NamedTuple

import numpy as np

from smallcohort.data.spelling import words

COUNT_WORDS = re.compile(
    r"absen\w*|logins?|logons?|lates?|tard\w+|days|visits|views|clicks|sessions|hours|minutes|count|missed|missing"
    r"|detentions?|posts|merits|demerits|incidents|referrals|submissions|submitted|completed|done|downloads|fehl\w+|falta\w*"
)
ROUND_MAXIMA = (5, 10, 15, 20, 25, 30, 40, 50, 60, 100)
# What marks may have been multiplied by, and how likely each is: the usual ratios of maxima, then any other.
_USUAL = np.array([0.01, 0.1, 0.2, 0.25, 0.4, 0.5, 2 / 3, 1.5, 2, 2.5, 4, 5, 10])
_ANY = np.geomspace(1.35, 100, 60)
FACTORS = np.concatenate([_USUAL, 1 / _ANY, _ANY])
_CHANCES = np.concatenate([np.array([1, 2, 4, 2, 2, 6, 1, 2, 6, 2, 2, 4, 2]) / 50, np.full(120, 0.28 / 120)])
PRIOR_ODDS = 0.03  # that a column's scale has changed
CHANGED, DOUBTFUL = 0.75, 0.15  # chances of a change


class Change(NamedTuple):
    """`sure` is false where a weaker or stronger year could look the same. `factor` undoes the suspected change."""

    reason: str
    sure: bool = True
    factor: float = 1.0


def is_count(name: str, past: np.ndarray) -> bool:
    """Headed like a count, or shaped like one: whole numbers that pile up near zero with a long tail."""
    if past.min() < 0 or len(np.unique(past)) < 5:
        return False
    skewed = (
        not (past % 1).any()
        and np.mean((past - past.mean()) ** 3) > 0.7 * past.std() ** 3
        and past.mean() < 2 * past.std()
    )
    return skewed or any(map(COUNT_WORDS.fullmatch, words(name)))


def unset_as_zero(past: np.ndarray, current: np.ndarray, count: bool) -> Change | None:
    """Some gradebooks write 0 for work that is not yet marked."""
    usual, now = (np.count_nonzero(past == 0) + 1) / (len(past) + 2), np.mean(current == 0)
    if usual > 0.5 or now < (1 if count else usual + 0.55):
        return None
    if len(current) >= 3 and usual ** (now * len(current)) < 1e-3:
        return Change(f"It is still zero for {'every student' if now == 1 else 'most students'} in this year's file.")
    unheard_of = not (past == 0).any() and not count
    return Change("It is zero, which may mean that it is not marked yet.", False, np.nan) if unheard_of else None


def out_of_range(past: np.ndarray, current: np.ndarray, count: bool) -> Change | None:
    low, high = past.min(), past.max()
    far = current > (2.5 * high if count else high + 0.25 * (high - low))
    far |= (current < low - 0.5 * (high - low)) & ((current < 0) | (len(np.unique(past)) < 5))
    full_marks = not count and high in ROUND_MAXIMA and np.count_nonzero(past == high) >= max(2, 0.02 * len(past))
    over = np.count_nonzero(current > 1.05 * high)
    if len(current) >= 3 and np.mean(current < low) >= 0.6:
        return Change(f"Most of this year's values are below last year's lowest, {low:g}, as if on another scale.")
    if far.mean() >= 0.3 or (full_marks and over >= max(3, 0.08 * len(current))):
        return Change(f"This year it reaches {current.max():g} and last year {high:g}, as if on another scale.")
    return None


def other_scale(past: np.ndarray, current: np.ndarray) -> Change | None:
    """Weigh "the same marks times a factor" against "other students", from the average and the spread."""
    if past.min() < 0 or len(np.unique(past)) < 5 or current.mean() <= 0:
        return None
    mean, spread, rows, ratio = past.mean(), past.std(), len(current), current.mean() / past.mean()
    halves = (current % 1).any() and not (past % 1).any()
    ordinary = rows == 1 and not halves and past.min() <= current[0] <= past.max()  # one low mark is just a low mark
    if ordinary or abs(np.log(ratio)) < 0.2:
        return None

    def likelihood(factor: np.ndarray, year_spread: float) -> np.ndarray:
        width = np.sqrt(year_spread**2 + 1 / rows)
        found = _student((current.mean() / factor - mean) / spread / width, 4) / width / factor
        if rows < 3 or not current.std():
            return found
        stray, luck = np.log(current.std(ddof=1) / factor / spread), 1 / (2 * rows - 2) + 1 / (2 * len(past))
        # One class in ten is a set that was chosen by ability, and has a spread of its own.
        return found * (0.9 * _normal(stray, luck + 0.15**2) + 0.1 * _normal(stray, luck + 0.45**2))

    by_factor = _CHANCES * likelihood(FACTORS, 0.4) * ((FACTORS > 1) == (ratio > 1))
    odds = PRIOR_ODDS * by_factor.sum() / likelihood(np.ones(1), 1.0)[0]
    ceiling = next((maximum for maximum in ROUND_MAXIMA if maximum >= past.max()), np.inf)
    # Marks that could not be given before.
    odds *= 30 if ratio < 1 and halves else 10 if ratio > 1 and current.max() > 1.15 * ceiling else 1
    if (chance := odds / (1 + odds)) < DOUBTFUL:
        return None
    reason = f"It averages {current.mean():.3g} this year and {mean:.3g} last year, as if marked on another scale."
    return Change(reason, chance > CHANGED, 1 / FACTORS[by_factor.argmax()])


def unlike_other_marks(past: np.ndarray, current: float, expected: float, spread: float, rows: int) -> Change | None:
    """For a class too small to show a spread: its `current` average against the one `expected` from its other marks.

    `spread` is how far one student's mark strays from what the others imply.
    """
    if past.min() < 0 or min(current, expected) <= 0 or abs(np.log(current / expected)) < 0.3:
        return None
    width = spread * np.sqrt(0.4**2 + 1 / rows)
    by_factor = _CHANCES * _student((current / FACTORS - expected) / width, 8) / FACTORS
    odds = PRIOR_ODDS * by_factor.sum() / _student((current - expected) / width, 8)
    if odds / (1 + odds) < DOUBTFUL:
        return None
    reason = f"It averages {current:.3g} where the other marks suggest {expected:.3g}, as if marked on another scale."
    return Change(reason, False, 1 / FACTORS[by_factor.argmax()])


def other_period(past: np.ndarray, current: np.ndarray, expected: float | None, unfinished: bool) -> Change | None:
    """A count against the `expected` move, in last year's standard deviations, that the marks give it, if any do.

    Where the year is plainly `unfinished`, less evidence is needed that the count is too.
    """
    variation, ratio = past.std() / past.mean(), max(current.mean() / past.mean(), 0.01)
    explained = sorted([0, 1.3 * variation * (expected or 0)])  # from not following the marks, to following them amply
    unexplained = np.log(ratio) - np.clip(np.log(ratio), explained[0], explained[1])
    error = variation * np.sqrt(1 / len(current) + 1 / len(past))
    evidence = abs(ratio / np.exp(np.log(ratio) - unexplained) - 1) / error
    averages = f"It averages {current.mean():.3g} this year and {past.mean():.3g} last year"
    if unexplained < -0.25 and evidence > (1 if unfinished else 2.3):
        sure = unfinished or (evidence > 3 and expected is not None)
        return Change(f"{averages}, as if counted over part of the year.", sure, np.exp(-unexplained))
    if unexplained > 0.5 and unexplained / error > 3:
        return Change(f"{averages}, as if counted in another way.", False, np.exp(-unexplained))
    return None


def _student(distance: np.ndarray | float, freedom: int) -> np.ndarray:
    """Student's t density, up to a constant."""
    return np.power(1 + distance**2 / freedom, -(freedom + 1) / 2)


def _normal(distance: np.ndarray, variance: float) -> np.ndarray:
    return np.exp(-(distance**2) / 2 / variance) / np.sqrt(variance)
