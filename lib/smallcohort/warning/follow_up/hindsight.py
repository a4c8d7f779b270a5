"""What a report forecast from last year's students, beside what happened to this year's."""

from contextlib import suppress

import numpy as np
import pandas as pd

from smallcohort.data.cohort import Cohort
from smallcohort.data.gradebooks.headers import outcome_is_known
from smallcohort.data.gradebooks.long_form import by_student
from smallcohort.data.outcome import read_outcome
from smallcohort.data.screening.identifiers import naming_columns
from smallcohort.data.spelling import find_column
from smallcohort.data.students import tell_apart
from smallcohort.errors import InputError
from smallcohort.evaluation.intervals import auc_interval, share_interval
from smallcohort.warning.forecast.assessment import Assessment
from smallcohort.warning.forecast.ranges import LEVEL

COLUMNS = ["measure", "forecast", "happened", "low", "high"]


def two_years(cohort: Cohort, held_back: float, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A cohort's table and its later year group's, or else a random share of its students held back as that."""
    if cohort.roles.later:
        return cohort.table, cohort.later_table()
    students = tell_apart(cohort.table, cohort.roles.id, naming_columns(cohort.left_out))
    drawn = np.random.default_rng(seed).permutation(students.max() + 1)
    later = drawn[students] < held_back * len(drawn)
    return cohort.table[~later], cohort.table[later]


def hindsight(found: Assessment, this_year: pd.DataFrame) -> pd.DataFrame:
    """One row for each forecast, with this year's value and 95% interval; no rows without outcomes of both kinds."""
    roles, outcome = found.years.roles, None
    this_year = by_student(this_year, roles, learn_from=False)[0].reset_index(drop=True)
    if outcome_is_known(this_year, roles.outcome):
        with suppress(InputError):  # such as an at-risk label that nobody has this year
            outcome = read_outcome(this_year[find_column(roles.outcome, this_year, "")], roles.pass_mark, roles.at_risk)
    if outcome is None or outcome.at_risk.nunique() < 2:
        return pd.DataFrame(columns=COLUMNS)
    known, at_risk = outcome.at_risk.index.to_numpy(), outcome.at_risk.to_numpy()
    risk, flagged = (found.students[name].to_numpy()[known] for name in ("risk", "flagged"))
    students = found.years.ranked_roll.students[known]
    rows = [("AUC", found.trust.auc.value, *auc_interval(at_risk, risk, students))]
    at_risk, risk, flagged = (pd.Series(each).groupby(students).max() for each in (at_risk, risk, flagged))
    rows.append(("Share of students at risk", risk.mean(), *share_interval(at_risk.sum(), len(at_risk))))
    if flagged.any():
        hits, forecast = (flagged & at_risk).sum(), found.chosen_reach
        rows.append(("Flagged students who were at risk", forecast.precision, *share_interval(hits, flagged.sum())))
        rows.append(("At-risk students reached", forecast.recall, *share_interval(hits, at_risk.sum())))
    if found.ranges is not None and outcome.grade is not None:
        inside = outcome.grade.between(found.ranges.low[known], found.ranges.high[known])
        rows.append(("Grades inside their range", LEVEL, *share_interval(inside.sum(), len(inside))))
    return pd.DataFrame(rows, columns=COLUMNS)
