"""What differs between the two years, among the columns that the model uses."""

import numpy as np
import pandas as pd
from scipy import stats

from smallcohort.evaluation.compare import holm
from smallcohort.evaluation.drift import band_counts, distance, share_changes
from smallcohort.warning.intake.years import Years

ENOUGH_TO_JUDGE = 15  # students this year
NOTICEABLE = 0.1
LARGE = 0.5


def differences(years: Years) -> pd.DataFrame:
    """Columns that differ by more than chance (chi-squared, Holm's correction) and by enough to notice.

    `shift` is the share of students who would have to change band or category to make the years alike.
    """
    comparable = years.current is not None and len(years.current) >= ENOUGH_TO_JUDGE
    counts = {name: band_counts(years.past[name], years.ranked[name], parts=5) for name in years.past if comparable}
    shifts = {name: shift for name, each in counts.items() if (shift := distance(each)) >= NOTICEABLE}
    p = [stats.chi2_contingency(each.to_numpy()).pvalue if name in shifts else 1 for name, each in counts.items()]
    rows = [
        (years.label(name), *_describe(years.past[name], years.ranked[name], share_changes(each)), shifts[name])
        for (name, each), clear in zip(counts.items(), holm(np.array(p, float)) < 0.05, strict=True)
        if clear
    ]
    table = pd.DataFrame(rows, columns=["column", "measure", "last_year", "this_year", "shift"])
    return table.sort_values("shift", ascending=False, ignore_index=True)


def _describe(past: pd.Series, current: pd.Series, change: pd.Series) -> tuple[str, str, str]:
    """The measure that shows the difference best, and its value in each year."""
    most_changed = change.abs().idxmax()
    if change[change.index.isna()].abs().sum() >= 0.99 * change.abs().max() > 0:
        return "Not recorded", f"{past.isna().mean():.0%}", f"{current.isna().mean():.0%}"
    if past.dtype.kind == "f":
        return "Average", short_number(past.mean()), short_number(current.mean())
    return f"Share “{most_changed}”", f"{(past == most_changed).mean():.0%}", f"{(current == most_changed).mean():.0%}"


def short_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}" if abs(value) < 100 else f"{value:.4g}"
