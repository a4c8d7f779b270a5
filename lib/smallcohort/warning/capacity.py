"""Who is flagged when only so many can be helped, and whom that would have reached and missed last year."""

import numpy as np
import pandas as pd

from smallcohort.data.reading.columns import as_text
from smallcohort.evaluation.intervals import share_interval
from smallcohort.warning.forecast import Forecast
from smallcohort.warning.years import Years

SHARES = (0.05, 0.1, 0.2, 0.3, 0.5)
MOST_GROUPS = 12


def ranks(risk: np.ndarray) -> np.ndarray:
    """1 for the highest risk. Ties keep the order of the file."""
    return np.argsort(np.argsort(-risk, kind="stable")) + 1


def flag(risk: np.ndarray, students: np.ndarray, places: int) -> np.ndarray:
    """Go down the ranking until `places` different students are reached."""
    rank = ranks(risk)
    best_ranks = np.sort(pd.Series(rank).groupby(students).min().to_numpy())
    return rank <= best_ranks[min(places, len(best_ranks)) - 1] if places else np.zeros(len(risk), dtype=bool)


def places_for(years: Years, forecast: Forecast, capacity: int | None) -> int:
    """The capacity if one was given, and otherwise as many students as are expected to be at risk."""
    highest_risk = pd.Series(forecast.ranked.risk).groupby(years.ranked_students).max()
    return min(capacity or max(round(highest_risk.sum()), 1), len(highest_risk))


def reach(years: Years, forecast: Forecast, places: int) -> pd.DataFrame:
    """For several numbers of places: what flagging the same share of last year's students would have done.

    `precision` is the share of flagged rows that were at risk, and `recall` the share of at-risk rows flagged.
    """
    at_risk, total = years.outcome.at_risk.to_numpy(), years.students_to_rank
    others = {max(round(share * total), 1) for share in SHARES}
    rows = []
    for count in sorted({places} | {other for other in others if abs(other - places) > 0.02 * total}):
        flagged = _flag_past(years, forecast, count)
        hits = (flagged & at_risk).sum()
        precision, recall = share_interval(hits, flagged.sum()), share_interval(hits, at_risk.sum())
        reached = round(count * precision[0])
        rows.append((count, count == places, reached, count - reached, *precision, *recall))
    shares = [f"{share}{end}" for share in ("precision", "recall") for end in ("", "_low", "_high")]
    return pd.DataFrame(rows, columns=["places", "chosen", "reached", "false_alarms", *shares])


def audit(years: Years, forecast: Forecast, places: int) -> pd.DataFrame:
    """For each audit group and kind of error: `errors` out of `students`, and that share with its interval."""
    at_risk, flagged = years.outcome.at_risk.to_numpy(), _flag_past(years, forecast, places)
    kinds = {"Missed": (at_risk, ~flagged), "False alarm": (~at_risk, flagged)}
    rows = []
    for column in years.audit:
        groups = _groups(years.audit[column])
        for group in groups.cat.categories:
            for error, (eligible, wrong) in kinds.items():
                members = (groups == group).to_numpy() & eligible
                counts = (members & wrong).sum(), members.sum()
                rows.append((years.label(column), group, error, *counts, *share_interval(*counts)))
    return pd.DataFrame(rows, columns=["column", "group", "error", "errors", "students", "share", "low", "high"])


def gaps(audited: pd.DataFrame) -> list[str]:
    """A sentence for each kind of error in which two groups' intervals do not overlap."""
    sentences = []
    for (column, error), rows in audited.dropna().groupby(["column", "error"], sort=False):
        worst, best = rows.loc[rows["low"].idxmax()], rows.loc[rows["high"].idxmin()]
        if worst["low"] > best["high"]:
            what = "At-risk students were missed" if error == "Missed" else "False alarms were raised"
            sentences.append(
                f"{what} more often where {column} is {worst['group']} ({worst['share']:.0%}) "
                f"than where it is {best['group']} ({best['share']:.0%})."
            )
    return sentences


def _flag_past(years: Years, forecast: Forecast, places: int) -> np.ndarray:
    share = places / years.students_to_rank
    students = years.ranked_students if years.current is None else years.students
    return flag(forecast.past.risk, students, max(round(share * (students.max() + 1)), 1))


def _groups(column: pd.Series) -> pd.Series:
    """A column as a few named groups: quarters for a measurement, the commonest values otherwise."""
    if column.dtype.kind in "iuf" and column.nunique() > MOST_GROUPS:
        quarters = column.groupby(pd.qcut(column, 4, duplicates="drop"), observed=True)
        low, high = quarters.transform("min"), quarters.transform("max")
        names = (low.map("{:g}".format) + " to " + high.map("{:g}".format)).where(column.notna())
    else:
        names = as_text(column)
        names = names.where(names.isin(names.value_counts().index[:MOST_GROUPS]) | names.isna(), "(all others)")
    names = names.fillna("(not recorded)")
    return names.astype(pd.CategoricalDtype(names[column.sort_values().index].unique()))
