"""Scenarios: a cohort under a rule for who is at risk, on random 50/25/25 splits."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from smallcohort.data.bands import bands_of
from smallcohort.data.cohort import Cohort
from smallcohort.errors import Unsuitable
from smallcohort.evaluation.loop import Problem
from smallcohort.evaluation.splits import holdouts
from smallcohort.reprs import Short

MAX_ROWS = 20_000  # the SVM and the neighbours compare every pair of rows


@dataclass(frozen=True, eq=False, repr=False)
class Scenario(Short):
    """A cohort and a rule that says who is at risk."""

    cohort: Cohort
    rule: str  # "pass", "average" or a label
    at_risk: pd.Series
    mark: float | None  # at risk is a grade below this

    @property
    def name(self) -> str:
        rules = {"pass": "pass or fail", "average": "above or below average"}
        return f"{self.cohort.name}, {rules.get(self.rule, self.rule)}"

    def problem(self, splits: int, test_share: float = 0.25) -> Problem:
        """The scenario on stratified splits."""
        X = self.cohort.features
        if len(X) > MAX_ROWS:
            raise Unsuitable(f"{self.cohort.name} has {len(X):,} rows, and the small-data studies take {MAX_ROWS:,}.")
        names = {"scenario": self.name, "cohort": self.cohort.name, "rule": self.rule}
        partitions = holdouts(self.at_risk, splits, test_share=test_share, groups=self.cohort.student_codes)
        return Problem(
            names,
            X,
            self.at_risk,
            partitions,
            "risk",
            self.cohort.grade,
            self.mark,
            earlier_grades=self.cohort.earlier_grades,
        )


def scenarios(cohorts: Iterable[Cohort]) -> list[Scenario]:
    """The pass rule where a cohort says who is at risk, and the average rule where its outcome is a number.

    Of labels with no rule, each in turn stands for at risk; of two, the rarer.
    """
    found = []
    for cohort in cohorts:
        if cohort.at_risk is not None:
            found.append(Scenario(cohort, "pass", cohort.at_risk, cohort.pass_mark))
        if cohort.grade is not None:
            found.append(Scenario(cohort, "average", cohort.grade < cohort.grade.mean(), cohort.grade.mean()))
        elif cohort.at_risk is None:
            bands = bands_of(cohort, least=4)
            for code in np.argsort(np.bincount(bands.codes))[: 1 if len(bands.names) == 2 else None]:
                found.append(Scenario(cohort, f"{bands.names[code]} or not", pd.Series(bands.codes == code), None))
    return found
