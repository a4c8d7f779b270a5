"""Combining the draws from pools, with the source as the unit of evidence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from smallcohort.evaluation.compare import summarise
from smallcohort.evaluation.intervals import FEWEST_DRAWS

OVERLAP = 1 / 2  # a draw tests on a third of its pool, and leaves out the other two
_BOUNDS = ["mean", "low", "high"]


def minus(first: pd.DataFrame, second: pd.DataFrame, on: Sequence[str] = (), value: str = "auc") -> pd.DataFrame:
    """The rows of `first` with their `gain`: `value` minus its mean in `second`, on the same draw and labels `on`."""
    keys = ["cohort", "split", *on]
    pairs = first.join(second.groupby(keys)[value].mean().rename("baseline"), on=keys)
    return pairs.assign(gain=pairs[value] - pairs["baseline"]).dropna(subset="gain")


def by_source(draws: pd.DataFrame, by: Sequence[str] = (), value: str = "gain") -> pd.DataFrame:
    """`mean`, `low` and `high` in each source. Its cohorts may share students, so their bounds are averaged."""
    per_draw = draws.groupby([*by, "source", "cohort", "split"], sort=False)[value].mean().reset_index()
    cohorts = summarise(per_draw, value, [*by, "source", "cohort"], overlap=OVERLAP)
    return cohorts.groupby([*by, "source"], sort=False)[_BOUNDS].mean(skipna=False)


def over_sources(draws: pd.DataFrame, by: Sequence[str], value: str = "gain") -> pd.DataFrame:
    """The unweighted `mean` over the `sources`, with its t interval, and the number in which it is `above 0`.

    With too few sources to speak for other schools, the interval is that of these sources alone.
    """
    sources = by_source(draws, by, value).reset_index()
    grouped = sources.groupby(list(by), sort=False)
    between = summarise(sources, "mean", by, corrected=False).set_index(list(by))[_BOUNDS]
    summary = between.where(grouped.size() >= FEWEST_DRAWS, grouped[_BOUNDS].mean(skipna=False), axis="index")
    return summary.assign(**{"above 0": grouped["mean"].agg(lambda means: np.sum(means > 0))}, sources=grouped.size())


def source_means(scores: pd.DataFrame) -> pd.DataFrame:
    """Each model's AUC in each source. A source with several cohorts gets their mean."""
    return scores.pivot_table("auc", ["source", "cohort"], "model", sort=False).groupby("source", sort=False).mean()
