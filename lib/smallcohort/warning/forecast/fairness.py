"""Whether a list's errors fall more heavily on some groups of past students."""

import numpy as np
import pandas as pd
from scipy import stats

from smallcohort.data.reading.columns import as_text
from smallcohort.evaluation.compare import holm
from smallcohort.evaluation.intervals import share_interval
from smallcohort.warning.forecast.capacity import ranks
from smallcohort.warning.forecast.risks import quick_auc, some_students
from smallcohort.warning.intake.years import Years

MOST_GROUPS = 12
FEWEST_SHOWN = 10
MOST_FOR_COST = 3000  # rows
LEVEL = 0.05  # the chance of any warning where no group is served worse
SHUFFLES = 9999


def audit(years: Years, risk: np.ndarray, places: int) -> pd.DataFrame:
    """For each group and kind of error: `errors` out of `students`, flagging the same share by their past `risk`."""
    roll = years.past_roll
    count = max(round(places / years.students_to_rank * roll.size), 1)
    at_risk, flagged = roll.highest(years.outcome.at_risk.to_numpy()), ranks(risk) <= count
    kinds = {"Missed": (at_risk, ~flagged), "False alarm": (~at_risk, flagged)}
    rows = []
    for column, values in years.audit.groupby(roll.students).first().items() if years.audit.shape[1] else ():
        groups = named_groups(values)
        for group in groups.cat.categories:
            for error, (eligible, wrong) in kinds.items():
                members = (groups == group).to_numpy() & eligible
                counts = (members & wrong).sum(), members.sum()
                rows.append((years.label(column), group, error, *counts, *share_interval(*counts)))
    return pd.DataFrame(rows, columns=["column", "group", "error", "errors", "students", "share", "low", "high"])


def cost_of_withholding(years: Years) -> float | None:
    """How much higher the AUC would be with the circumstances that were kept out; None if there are none."""
    if years.withheld.columns.empty:
        return None
    rows, both = some_students(years, MOST_FOR_COST), pd.concat([years.past, years.withheld], axis=1)
    with_them, without = (quick_auc(years, each.iloc[rows], years.marks, rows) for each in (both, years.past))
    return with_them - without


def gaps(audited: pd.DataFrame) -> list[str]:
    """A sentence for each kind of error that differs between groups by more than chance, allowing for all the tests."""
    tests = list(audited.dropna().groupby(["column", "error"], sort=False))
    p = holm(np.array([_p_value(rows["errors"].to_numpy(), rows["students"].to_numpy()) for _, rows in tests]))
    sentences = []
    for ((column, error), rows), clear in zip(tests, p < LEVEL, strict=True):
        if clear:
            worst, best = rows.loc[rows["low"].idxmax()], rows.loc[rows["high"].idxmin()]
            what = "At-risk students were missed" if error == "Missed" else "False alarms were raised"
            sentences.append(
                f"{what} more often where {column} is {worst['group']} ({worst['share']:.0%}) "
                f"than where it is {best['group']} ({best['share']:.0%})."
            )
    return sentences


def _p_value(errors: np.ndarray, students: np.ndarray) -> float:
    """Pearson's statistic against that of shuffled groups, which holds however few students a group has."""
    if len(students) < 2 or errors.sum() in (0, students.sum()):
        return 1.0
    method = stats.MonteCarloMethod(n_resamples=SHUFFLES, rng=np.random.default_rng(0))
    return float(stats.chi2_contingency(np.array([errors, students - errors]), correction=False, method=method).pvalue)


def named_groups(column: pd.Series) -> pd.Series:
    """A column as a few named groups: quarters for a measurement, the commonest values otherwise.

    Groups of under `FEWEST_SHOWN` students are pooled, with the next smallest if they are still too few.
    """
    if column.dtype.kind in "iuf" and column.nunique() > MOST_GROUPS:
        quarters = column.groupby(pd.qcut(column, 4, duplicates="drop"), observed=True)
        low, high = quarters.transform("min"), quarters.transform("max")
        names = (low.map("{:g}".format) + " to " + high.map("{:g}".format)).where(column.notna())
    else:
        names = as_text(column)
        names = names.where(names.isin(names.value_counts().index[:MOST_GROUPS]) | names.isna(), "(all others)")
    names = names.fillna("(not recorded)")
    sizes = names.value_counts(ascending=True)
    small = int((sizes < FEWEST_SHOWN).sum())
    names = names.mask(
        names.isin(sizes.index[: small + (0 < sizes.iloc[:small].sum() < FEWEST_SHOWN)]), "(smaller groups)"
    )
    shown = names[column.sort_values().index].unique() if len(names) >= FEWEST_SHOWN else []
    return names.where(names.isin(shown)).astype(pd.CategoricalDtype(shown))
