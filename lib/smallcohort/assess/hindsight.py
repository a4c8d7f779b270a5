"""What a report promised from last year's students, beside what happened to this year's."""

import pandas as pd

from smallcohort.assess.assessment import Assessment
from smallcohort.assess.ranges import LEVEL
from smallcohort.assess.trust import auc_interval
from smallcohort.data.outcome import Outcome
from smallcohort.evaluation.compare import share_interval

COLUMNS = ["measure", "promised", "happened", "low", "high"]


def hindsight(found: Assessment, outcome: Outcome | None) -> pd.DataFrame:
    """One row for each promise, with this year's value and its 95% interval; no rows without outcomes of both kinds."""
    if outcome is None or outcome.at_risk.nunique() < 2:
        return pd.DataFrame(columns=COLUMNS)
    known, at_risk = outcome.at_risk.index.to_numpy(), outcome.at_risk.to_numpy()
    risk, flagged = (found.students[name].to_numpy()[known] for name in ("risk", "flagged"))
    rows = [
        ("AUC", found.trust.auc.value, *auc_interval(at_risk, risk, found.years.ranked_students[known])),
        ("Share of students at risk", risk.mean(), *share_interval(at_risk.sum(), len(at_risk))),
    ]
    if flagged.any():
        hits, promised = (flagged & at_risk).sum(), found.chosen_reach
        rows.append(("Flagged students who were at risk", promised.precision, *share_interval(hits, flagged.sum())))
        rows.append(("At-risk students reached", promised.recall, *share_interval(hits, at_risk.sum())))
    if found.ranges is not None and outcome.grade is not None:
        inside = outcome.grade.between(found.ranges.low[known], found.ranges.high[known])
        rows.append(("Grades inside their range", LEVEL, *share_interval(inside.sum(), len(inside))))
    return pd.DataFrame(rows, columns=COLUMNS)
