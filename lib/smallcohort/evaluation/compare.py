"""Means and paired differences over splits, with 95% intervals."""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from smallcohort.evaluation.intervals import Estimate, smallest


def summarise(scores: pd.DataFrame, metric: str, by: Sequence[str] = (), corrected: bool = True) -> pd.DataFrame:
    """Mean over splits with `low`, `high` and the two-sided `p` for a mean of zero.

    Splits share students, so the variance of the mean is s²(1/n + n_test/n_train), after Nadeau and Bengio (2003).
    `corrected=False` gives the usual s²/n, which describes only the luck of the splits.
    """
    grouped = scores.groupby(list(by) or np.zeros(len(scores)), sort=False)
    summary = grouped[metric].agg(["mean", "std", "count"])
    overlap = grouped["n_test"].mean() / grouped["n_train"].mean() if corrected else 0
    error = summary["std"] * np.sqrt(1 / summary["count"] + overlap)
    margin = error * stats.t.ppf(0.975, summary["count"] - 1)
    t = (summary["mean"] / error).where(summary["mean"] != 0, 0)
    p = 2 * stats.t.sf(t.abs(), summary["count"] - 1)
    return summary.assign(low=summary["mean"] - margin, high=summary["mean"] + margin, p=p)[
        ["mean", "low", "high", "p"]
    ].reset_index(drop=not by)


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
    summary = summarise(pairs.assign(difference=pairs[metric] - pairs["reference"]), "difference", [*by, compare])
    return summary.assign(p_holm=holm(summary["p"].to_numpy()))


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment, which bounds the chance of any false finding among all the tests."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))
    return adjusted


def pooled(summary: pd.DataFrame) -> Estimate:
    """Mean, low and high over scenarios that share students: the bounds are averaged, as if errors moved together."""
    return Estimate(*summary[["mean", "low", "high"]].mean())


def contrast(scores: pd.DataFrame, metric: str, first: pd.Series, second: pd.Series, by: str) -> Estimate:
    """The mean of the rows marked `first` minus that of those marked `second`, split by split, pooled over `by`."""
    columns = [metric, "n_train", "n_test"]
    minuend, subtrahend = (scores[rows].groupby([by, "split"])[columns].mean() for rows in (first, second))
    differences = minuend.assign(difference=minuend[metric] - subtrahend[metric].reindex(minuend.index)).dropna()
    return pooled(summarise(differences.reset_index(), "difference", [by]))


def mean_of(values: pd.Series) -> Estimate:
    """The mean over independent repeats of a protocol on one table. It says nothing about other students."""
    return pooled(summarise(values.to_frame("value"), "value", corrected=False))


def lead(
    scores: pd.DataFrame, metric: str, first: Iterable[str], second: Iterable[str] = (), by: str = "scenario"
) -> Estimate:
    """The least by which any model of `first` beats any of `second`, which defaults to all the others."""
    names, first = scores["model"], list(first)
    pairs = product(first, list(second) or names[~names.isin(first)].unique())
    gaps = [contrast(scores, metric, names == one, names == other, by) for one, other in pairs]
    return smallest(gaps, scores["split"].nunique() - 1)


def spread_ratio(first: pd.DataFrame, second: pd.DataFrame, metric: str, by: str = "scenario") -> Estimate:
    """The standard deviation over splits in `first` over that in `second`, with variances averaged over `by`.

    The interval is the jackknife's over the splits, on the log scale (Miller 1968).
    """
    both = pd.concat([each.pivot_table(metric, "split", by) for each in (first, second)], axis=1, keys=[0, 1]).dropna()
    sides, count = [both[side].to_numpy() for side in (0, 1)], len(both)
    if count < 3:
        return Estimate(np.nan, np.nan, np.nan)

    def log_ratio(without: list[int]) -> float:
        above, below = (np.delete(side, without, axis=0).var(axis=0).mean() + 1e-12 for side in sides)
        return np.log(above / below) / 2

    error = np.std([log_ratio([split]) for split in range(count)]) * np.sqrt(count - 1)
    return Estimate(*np.exp(log_ratio([]) + stats.t.ppf(0.975, count - 1) * error * np.array([0, -1, 1])))
