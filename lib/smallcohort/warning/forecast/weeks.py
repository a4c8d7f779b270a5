"""How early last year's records could tell who was at risk: the same test, week by week."""

from contextlib import suppress

import numpy as np
import pandas as pd

from smallcohort.data.gradebooks.term import Term, marks_so_far
from smallcohort.data.screening import screen
from smallcohort.errors import InputError
from smallcohort.evaluation.metrics import auc
from smallcohort.warning.forecast.risks import quick_auc, some_students
from smallcohort.warning.intake.years import Years

MOST_POINTS, MOST_STUDENTS, FOLDS = 7, 1000, 3


def by_week(term: Term, years: Years) -> pd.DataFrame:
    """For some weeks of last year: the cross-validated AUC of the `model`, and that of the `marks` so far alone."""
    assert years.as_of is not None
    rows, now = some_students(years, MOST_STUDENTS), years.as_of[0]
    past = term.only(0, years.table.index[rows].to_numpy())
    weeks = np.linspace(0, min(past.last_day(0), 366) // 7, MOST_POINTS).round().astype(int)
    at_risk, found = years.outcome.at_risk.iloc[rows].reset_index(drop=True), []
    undated = years.past.iloc[rows].drop(columns=past.tables(now)[0].attrs["dated"], errors="ignore")
    for day in sorted({now, *(7 * week for week in weeks[1:] if abs(7 * week - now) > 7)}):
        with suppress(InputError):  # a later record that cannot be read must not stop today's list
            [table] = past.tables(day, by_item=False)
            dated = table[table.attrs["dated"]].reset_index(drop=True)
            dated = dated.drop(
                columns=list(screen(dated, years.outcome.values.iloc[rows].reset_index(drop=True), at_risk))
            )
            features = pd.concat([undated.reset_index(drop=True), dated], axis=1)
            marks = dated[marks_so_far(dated)].mean(axis=1)
            alone = float(auc(at_risk.to_numpy(), -marks.fillna(marks.mean()).to_numpy(float)))
            if features.shape[1]:
                found.append((day, day == now, quick_auc(years, features, rows, FOLDS), alone))
    return pd.DataFrame(found, columns=["day", "now", "model", "marks"])
