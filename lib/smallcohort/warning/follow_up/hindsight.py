"""This year's outcomes, where its table holds them, beside what was forecast for each row."""

import pandas as pd

from smallcohort.data.gradebooks.headers import outcome_is_known
from smallcohort.data.gradebooks.long_form import by_student
from smallcohort.data.outcome import read_outcome
from smallcohort.data.spelling import find_column
from smallcohort.errors import InputError
from smallcohort.warning.forecast.assessment import Assessment


def with_outcomes(found: Assessment, this_year: pd.DataFrame) -> pd.DataFrame:
    """The ranked rows that have an outcome: `student` (a code), `risk`, `flagged` and `at_risk`.

    Where the outcome is a grade, there are also `grade`, and the `low` and `high` ends of its range.
    """
    roles = found.years.roles
    rows = found.students[["risk", "flagged"]].assign(student=found.years.ranked_roll.students, at_risk=False)
    table = by_student(this_year, roles, learn_from=False)[0].reset_index(drop=True)
    if not outcome_is_known(table, roles.outcome):
        return rows.head(0)
    try:
        outcome = read_outcome(table[find_column(roles.outcome, table, "")], roles.pass_mark, roles.at_risk)
    except InputError:  # such as an at-risk label that nobody has this year
        return rows.head(0)
    if found.ranges is not None:
        rows = rows.assign(grade=outcome.grade, low=found.ranges.low, high=found.ranges.high)
    return rows.loc[outcome.at_risk.index].assign(at_risk=outcome.at_risk)
