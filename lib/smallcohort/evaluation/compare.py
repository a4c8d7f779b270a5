"""Means and paired differences over splits, with 95% intervals.

Fewer than `FEWEST_DRAWS` splits, or splits that all agree exactly, show nothing of how far a mean could move. They give
the mean, with NaN for its bounds and its p.
"""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from smallcohort.evaluation.intervals import FEWEST_DRAWS, Estimate, smallest

_SHARES = ["auc", "accuracy", "f1", "f1_at_risk", "recall_at_risk", "precision_at_risk", "top_balanced"]
# What a column of each name can hold. No interval goes beyond it.
RANGES = dict.fromkeys(_SHARES, (0, 1)) | {
    "kappa": (-1, 1),
    "r2": (-np.inf, 1),
    "mae": (0, np.inf),
    "rmse": (0, np.inf),
}
_UNBOUNDED = (-np.inf, np.inf)
_ROUNDING = 1e-12  # a smaller standard deviation is floating-point noise


def summarise(
    scores: pd.DataFrame, metric: str, by: Sequence[str] = (), corrected: bool = True, overlap: float | None = None
) -> pd.DataFrame:
    """Mean over splits with `low`, `high` and the two-sided `p` for a mean of zero.

    Splits share students, so the variance of the mean is s²(1/n + n_test/n_train), after Nadeau and Bengio (2003).
    `corrected=False` gives the usual s²/n, which describes only the luck of the splits. Where splits leave some
    students out, give the `overlap` in place of n_test/n_train: those tested over all the others.
    """
    grouped = scores.groupby(list(by) or np.zeros(len(scores)), sort=False)
    summary = grouped[metric].agg(["mean", "std", "count"])
    if overlap is None:
        overlap = grouped["n_test"].mean() / grouped["n_train"].mean() if corrected else 0
    informative = (summary["count"] >= FEWEST_DRAWS) & (summary["std"] > _ROUNDING)
    error = summary["std"].where(informative) * np.sqrt(1 / summary["count"] + overlap)
    margin = error * stats.t.ppf(0.975, summary["count"] - 1)
    least, most = RANGES.get(metric, _UNBOUNDED)
    summary["low"] = (summary["mean"] - margin).clip(lower=least)
    summary["high"] = (summary["mean"] + margin).clip(upper=most)
    summary["p"] = 2 * stats.t.sf(summary["mean"].abs() / error, summary["count"] - 1)
    return summary[["mean", "low", "high", "p"]].reset_index(drop=not by)


def _summarise_differences(pairs: pd.DataFrame, metric: str, by: Sequence[str]) -> pd.DataFrame:
    """`summarise` the column `difference`, which cannot exceed the width of the metric's range."""
    summary, width = summarise(pairs, "difference", by), np.ptp(RANGES.get(metric, _UNBOUNDED))
    return summary.assign(low=summary["low"].clip(lower=-width), high=summary["high"].clip(upper=width))


def paired(
    scores: pd.DataFrame, metric: str, reference: str, by: Sequence[str] = (), compare: str = "model"
) -> pd.DataFrame:
    """Each level of the column `compare` minus the `reference` level, split by split, within each group of `by`.

    Gives `mean`, `low`, `high`, `p`, and `p_holm`, adjusted for all the comparisons in the table.
    """
    keys = [*by, "split"]
    is_reference = scores[compare] == reference
    base = scores.loc[is_reference, [*keys, metric]].rename(columns={metric: "reference"})
    pairs = scores[~is_reference].merge(base, on=keys, validate="many_to_one")
    summary = _summarise_differences(
        pairs.assign(difference=pairs[metric] - pairs["reference"]), metric, [*by, compare]
    )
    return summary.assign(p_holm=holm(summary["p"].to_numpy()))


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment, which bounds the chance of any false finding among all the tests."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))
    return adjusted


def pooled(summary: pd.DataFrame) -> Estimate:
    """Mean, low and high over scenarios that share students: the bounds are averaged, as if errors moved together.

    If one scenario has no interval, neither has their mean.
    """
    measured = summary.dropna(subset="mean")
    return Estimate(*measured[["mean", "low", "high"]].mean(skipna=False))


def contrast(scores: pd.DataFrame, metric: str, first: pd.Series, second: pd.Series, by: str) -> Estimate:
    """The mean of the rows marked `first` minus that of those marked `second`, split by split, pooled over `by`."""
    columns = [metric, "n_train", "n_test"]
    minuend, subtrahend = (scores[rows].groupby([by, "split"])[columns].mean() for rows in (first, second))
    differences = minuend.assign(difference=minuend[metric] - subtrahend[metric].reindex(minuend.index)).dropna()
    return pooled(_summarise_differences(differences.reset_index(), metric, [by]))


def mean_of(values: pd.Series, metric: str = "value") -> Estimate:
    """The mean over independent repeats of a protocol on one table. It says nothing about other students.

    Naming the values' `metric` keeps the interval within its range.
    """
    return pooled(summarise(values.to_frame(metric), metric, corrected=False))


def lead(
    scores: pd.DataFrame, metric: str, first: Iterable[str], second: Iterable[str] = (), by: str = "scenario"
) -> Estimate:
    """The least by which any model of `first` beats any of `second`, which defaults to all the others."""
    names, first = scores["model"], list(first)
    pairs = product(first, list(second) or names[~names.isin(first)].unique())
    gaps = [contrast(scores, metric, names == one, names == other, by) for one, other in pairs]
    return smallest(gaps, scores["split"].nunique() - 1)


def spread_ratio(first: pd.DataFrame, second: pd.DataFrame, metric: str) -> Estimate:
    """The standard deviation over splits in `first` over that in `second`, with variances averaged over the scenarios.

    The interval is the jackknife's over the splits, on the log scale (Miller 1968).
    """
    tables = [each.pivot_table(metric, "split", "scenario") for each in (first, second)]
    both = pd.concat(tables, axis=1, keys=[0, 1]).dropna()
    sides, count = [both[side].to_numpy() for side in (0, 1)], len(both)
    if count < 2:
        return Estimate(np.nan)

    def log_ratio(without: list[int]) -> float:
        above, below = (np.delete(side, without, axis=0).var(axis=0).mean() + _ROUNDING for side in sides)
        return np.log(above / below) / 2

    if count < FEWEST_DRAWS or min(side.std(axis=0).max() for side in sides) <= _ROUNDING:
        return Estimate(np.exp(log_ratio([])))
    error = np.std([log_ratio([split]) for split in range(count)]) * np.sqrt(count - 1)
    return Estimate(*np.exp(log_ratio([]) + stats.t.ppf(0.975, count - 1) * error * np.array([0, -1, 1])))
