"""The small-data benchmark's scenarios: each cohort under the pass rule and under the average rule."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from smallcohort.data.cohort import Cohort
from smallcohort.errors import Unsuitable
from smallcohort.evaluation.loop import Problem
from smallcohort.evaluation.splits import holdouts

MAX_ROWS = 20_000  # the SVM and the neighbours compare every pair of rows


@dataclass(frozen=True, eq=False)
class Scenario:
    """A cohort and a rule that says who is at risk."""

    cohort: Cohort
    rule: str  # "pass" or "average"
    at_risk: pd.Series
    mark: float | None  # at risk is a grade below this

    @property
    def name(self) -> str:
        return f"{self.cohort.name}, {'pass or fail' if self.rule == 'pass' else 'above or below average'}"

    def problem(self, splits: int, without: Iterable[str] = (), **labels: str) -> Problem:
        """The scenario on 50/25/25 splits, which are the same whichever columns are left out."""
        X = self.cohort.features.drop(columns=list(without))
        if len(X) > MAX_ROWS:
            raise Unsuitable(f"{self.cohort.name} has {len(X):,} rows, and the small-data studies take {MAX_ROWS:,}.")
        if X.columns.empty:
            raise Unsuitable(f"{self.cohort.name} has no features besides those that this study removes.")
        names = {"scenario": self.name, "cohort": self.cohort.name, "rule": self.rule, **labels}
        partitions = holdouts(self.at_risk, splits, groups=self.cohort.students)
        return Problem(names, X, self.at_risk, partitions, "risk", self.cohort.grade, self.mark)


def scenarios(cohorts: Iterable[Cohort]) -> list[Scenario]:
    """The pass rule where a cohort says who is at risk, and the average rule where its outcome is a number."""
    found = []
    for cohort in cohorts:
        if cohort.at_risk is not None:
            found.append(Scenario(cohort, "pass", cohort.at_risk, cohort.pass_mark))
        if cohort.grade is not None:
            found.append(Scenario(cohort, "average", cohort.grade < cohort.grade.mean(), cohort.grade.mean()))
    if not found:
        raise Unsuitable("The cohort has neither a numeric outcome nor at-risk labels.")
    return found


def with_training_average(problem: Problem) -> list[Problem]:
    """An average-rule problem with the average taken from training rows alone: one problem for each split."""
    grade, problems = np.asarray(problem.grade), []
    for number, split in enumerate(problem.splits):
        mark = grade[split.train].mean()
        unchanged = np.array_equal(grade < mark, problem.y)  # then the cache already holds the result
        labels = problem.labels | {"relabelled": not unchanged}
        changes = {} if unchanged else {"y": grade < mark, "pass_mark": mark}
        problems.append(replace(problem, labels=labels, splits=[split], first_split=number, **changes))
    return problems


def with_shuffled_labels(problem: Problem) -> list[Problem]:
    """One problem for each split, with the outcome shuffled anew within its fit, check and test rows."""
    problems = []
    for number, split in enumerate(problem.splits):
        random, y = np.random.default_rng([1, number]), np.array(problem.y)
        for rows in (*split.inner[0], split.test):
            y[rows] = random.permutation(y[rows])
        problems.append(Problem(problem.labels, problem.X, y, [split], first_split=number))
    return problems
