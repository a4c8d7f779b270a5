"""A cohort as a pool of students, and the draws of few of them that every model shares."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from smallcohort.data.cohort import Cohort
from smallcohort.errors import InputError, Unsuitable
from smallcohort.evaluation.loop import Problem
from smallcohort.evaluation.metrics import auc
from smallcohort.evaluation.splits import Split
from smallcohort.reprs import Short

MOST_TESTED = 1000
FEWEST_IN_CLASS = 3  # in a draw: two to fit a setting and one to check it
SMALLEST_DRAW = 2 * FEWEST_IN_CLASS


@dataclass(frozen=True, eq=False, repr=False)
class Pool(Short):
    """`rows` of a cohort, one for each student."""

    cohort: Cohort
    rows: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, pool_size: int | None = None) -> Self:
        """Up to `pool_size` students at random, each by one of their rows."""
        shuffled = np.random.default_rng(0).permutation(len(cohort.rows))
        rows = shuffled[~pd.Index(cohort.student_codes[shuffled]).duplicated()]
        needs = f"{cohort.name} needs {2 * FEWEST_IN_CLASS} students at risk and as many others."
        if not cls(cohort, rows).is_usable:
            raise Unsuitable(needs)
        pool = cls(cohort, np.sort(rows[:pool_size]))
        if not pool.is_usable:
            raise InputError(f"pool_size must be above {pool_size}: {needs}")
        return pool

    @property
    def at_risk(self) -> np.ndarray:
        return np.asarray(self.cohort.at_risk)[self.rows]

    @property
    def is_usable(self) -> bool:
        return bool(np.bincount(self.at_risk, minlength=2).min() >= 2 * FEWEST_IN_CLASS)

    @property
    def room(self) -> int:
        """The largest draw, which leaves a third to test on."""
        return 2 * len(self.rows) // 3

    def only(self, kept: np.ndarray) -> Self:
        return replace(self, rows=self.rows[kept])

    def sample(self, most: int) -> Self:
        return self.only(np.sort(np.random.default_rng(0).permutation(len(self.rows))[:most]))

    def problem(self, size: int, draws: int, /, **labels: Any) -> Problem:
        """`draws` stratified draws of `size` students, or of as many as there is `room` for.

        A draw's test students are the same at every size, and its smaller training sets are part of its larger ones.
        """
        size = min(size, self.room)
        return self.on([self.draw(size, seed) for seed in range(draws)], students=size, **labels)

    def on(self, splits: list[Split], **labels: Any) -> Problem:
        cohort = self.cohort
        return Problem(
            {"source": cohort.source, "cohort": cohort.name, **labels},
            cohort.features.iloc[self.rows].reset_index(drop=True),
            self.at_risk,
            splits,
            grade=None if cohort.grade is None else cohort.grade.to_numpy()[self.rows],
            pass_mark=cohort.pass_mark,
            earlier_grades=cohort.earlier_grades,
        )

    def column_aucs(self) -> pd.Series:
        """The AUC of each numeric column on its own, read in its better direction."""
        numbers = self.cohort.readable_features.select_dtypes("number").iloc[self.rows].dropna(axis=1, how="all")
        aucs = {name: float(auc(self.at_risk, column.fillna(column.mean()))) for name, column in numbers.items()}
        return (pd.Series(aucs, dtype=float) - 0.5).abs() + 0.5

    def draw(self, size: int, seed: int) -> Split:
        """A third of the training students check settings."""
        random, y = np.random.default_rng(seed), self.at_risk
        tested, parts = min(MOST_TESTED, len(y) - self.room), []
        at_risk = int(np.clip(round(size * y.mean()), FEWEST_IN_CLASS, size - FEWEST_IN_CLASS))
        for members, drawn in (np.flatnonzero(y), at_risk), (np.flatnonzero(~y), size - at_risk):
            test, rest = np.split(random.permutation(members), [max(1, round(tested * len(members) / len(y)))])
            parts.append((np.delete(rest[:drawn], np.s_[1::3]), rest[:drawn][1::3], test))
        fit, check, test = (np.sort(np.concatenate(part)) for part in zip(*parts, strict=True))
        return Split(np.union1d(fit, check), test, ((fit, check),), seed)


def several_simulated(cohort: Cohort, count: int) -> list[Cohort]:
    """The simulated school as `count` schools, each with its own seed."""
    roles = [replace(cohort.roles, name=f"Simulated school {n + 1}", options={"seed": n}) for n in range(count)]
    return [Cohort.open(each, cohort.folder) for each in roles]
