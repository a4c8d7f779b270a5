"""How early last year's records could tell who was at risk: the same test, week by week."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from smallcohort.data.intake import as_features, choose_columns, earlier_marks
from smallcohort.data.records.term import Term, marks_so_far
from smallcohort.data.screening.kinds import withheld_columns
from smallcohort.errors import InputError
from smallcohort.evaluation.metrics import auc
from smallcohort.warning.forecast.risks import quick_auc, some_students
from smallcohort.warning.intake.years import Years

MOST_POINTS, MOST_ROWS, FOLDS = 7, 1000, 3


def by_week(term: Term, years: Years) -> pd.DataFrame:
    """For some weeks of last year: the cross-validated AUC of the `model`, and that of the `marks` so far alone."""
    rows, last, roles, now = some_students(years, MOST_ROWS), years.last, years.roles, years.last.day or 0
    # The columns of the list, and those that only the day or their kind keeps from it.
    undated = [name for name in last.kinds if name not in last.dated and (name in years.kinds or name in roles.due)]
    roster = replace(last, table=last.table[undated], dated=[], summaries=[]).take(rows)
    past = term.only(roster, term.rosters[0].positions.searchsorted(roster.positions))
    end = max([past.last_day(0), *map(roles.due_day, roles.due)])
    weeks = np.linspace(0, min(end, 366) // 7, MOST_POINTS).round().astype(int)
    outcome, at_risk = (
        each.iloc[rows].reset_index(drop=True) for each in (years.outcome.values, years.outcome.at_risk)
    )
    found = []
    for day in sorted({now, *(7 * week for week in weeks[1:] if abs(7 * week - now) > 7)}):
        with suppress(InputError):  # a later record that cannot be read must not stop today's list
            [year] = past.years(day, by_item=False)
            usable = year.table.drop(columns=list(choose_columns(year, roles, outcome, at_risk)), errors="ignore")
            features = as_features(usable.drop(columns=list(withheld_columns(usable, year.kinds, roles.use))), roles)
            marks = features[marks_so_far(features)].mean(axis=1)
            alone = float(auc(at_risk.to_numpy(), -marks.fillna(marks.mean()).to_numpy(float)))
            if features.shape[1]:
                model = quick_auc(years, features, earlier_marks(year, roles, at_risk), rows, FOLDS)
                found.append((day, day == now, model, alone))
    return pd.DataFrame(found, columns=["day", "now", "model", "marks"])
