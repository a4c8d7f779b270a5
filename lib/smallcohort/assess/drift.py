"""What differs between the two years, among the columns that the model uses."""

import numpy as np
import pandas as pd
from scipy import stats

from smallcohort.assess.alignment import ENOUGH_TO_JUDGE
from smallcohort.assess.years import Years
from smallcohort.evaluation.compare import holm

NOTICEABLE = 0.1
LARGE = 0.5


def differences(years: Years) -> pd.DataFrame:
    """Columns that differ by more than chance (chi-squared, Holm's correction) and by enough to notice.

    `shift` is the share of students who would have to change band or category to make the years alike.
    """
    rows = []
    comparable = years.current is not None and len(years.current) >= ENOUGH_TO_JUDGE
    for name in years.past if comparable else ():
        past, current = years.past[name], years.ranked[name]
        counts = pd.concat([band.value_counts() for band in _bands(past, current)], axis=1).fillna(0)
        change = counts.iloc[:, 1] / len(current) - counts.iloc[:, 0] / len(past)
        p = stats.chi2_contingency(counts.to_numpy()).pvalue
        rows.append((years.label(name), *_describe(past, current, change), change.abs().sum() / 2, p))
    table = pd.DataFrame(rows, columns=["column", "measure", "last_year", "this_year", "shift", "p"])
    real = (holm(table["p"].to_numpy(float)) < 0.05) & (table["shift"] >= NOTICEABLE)
    return table[real].drop(columns="p").sort_values("shift", ascending=False, ignore_index=True)


def _bands(past: pd.Series, current: pd.Series) -> list[pd.Series]:
    """Both years as categories, with '' for a blank; numbers by last year's fifths."""
    if past.dtype.kind != "f":
        return [column.astype("str").fillna("") for column in (past, current)]
    edges = np.unique(past.dropna().quantile([0.2, 0.4, 0.6, 0.8], interpolation="lower"))
    if edges[-1] == past.max():  # keep the top value apart, or a column that is mostly 1 would have a single band
        edges[-1] = np.nextafter(edges[-1], -np.inf)
    bands = [pd.Series(np.searchsorted(edges, column)).mask(column.isna(), -1) for column in (past, current)]
    return [band.astype("category").cat.rename_categories(lambda code: "" if code < 0 else str(code)) for band in bands]


def _describe(past: pd.Series, current: pd.Series, change: pd.Series) -> tuple[str, str, str]:
    """The measure that shows the difference best, and its value in each year."""
    most_changed = change.abs().idxmax()
    if abs(change.get("", 0)) >= 0.99 * change.abs().max() > 0:
        return "Not recorded", f"{past.isna().mean():.0%}", f"{current.isna().mean():.0%}"
    if past.dtype.kind == "f":
        return "Average", short_number(past.mean()), short_number(current.mean())
    return f"Share “{most_changed}”", f"{(past == most_changed).mean():.0%}", f"{(current == most_changed).mean():.0%}"


def short_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}" if abs(value) < 100 else f"{value:.4g}"
