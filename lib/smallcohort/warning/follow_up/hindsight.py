"""This year's outcomes, where its table holds them, beside what was forecast for each row."""

import pandas as pd

from smallcohort.data.outcome import read_outcome
from smallcohort.data.spelling import find_column
from smallcohort.errors import InputError
from smallcohort.warning.forecast.assessment import Assessment


def with_outcomes(found: Assessment) -> pd.DataFrame:
    """The ranked rows that have an outcome: `student` (a code), `risk`, `flagged` and `at_risk`.

    Where the outcome is a grade, there are also `grade`, and the `low` and `high` ends of its range.
    """
    roles, year = found.years.roles, found.years.this
    rows = found.students[["risk", "flagged"]].assign(student=found.years.ranked_roll.students, at_risk=False)
    if year is None or not year.knows(roles.outcome):
        return rows.head(0)
    try:
        outcome = read_outcome(year.table[find_column(roles.outcome, year.table, "")], roles.pass_mark, roles.at_risk)
    except InputError:  # such as an at-risk label that nobody has this year
        return rows.head(0)
    if found.ranges is not None:
        rows = rows.assign(grade=outcome.grade, low=found.ranges.low, high=found.ranges.high)
    return rows.loc[outcome.at_risk.index].assign(at_risk=outcome.at_risk)
