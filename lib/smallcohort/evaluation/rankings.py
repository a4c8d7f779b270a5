"""How features rank across splits and methods, from the table of `Evaluation.inspect(importances)`."""

from collections.abc import Iterable
from itertools import product

import numpy as np
import pandas as pd

from smallcohort.data.cohort import Cohort

TOP = 5
NEGLIGIBLE = 0.001  # a feature with a smaller share is in nobody's top five, however few are above it
LEAST_SHUFFLES = 19
FIT = ["scenario", "method", "split"]


def ranked(importances: pd.DataFrame, cohorts: Iterable[Cohort]) -> pd.DataFrame:
    """Add `method`, the readable `feature`, and within each fit its `share` of importance, `rank` and `top`."""
    names = {(cohort.name, column): cohort.label(column) for cohort in cohorts for column in cohort.features}
    table = importances.assign(
        method=importances["model"] + " " + importances["measure"],
        feature=[names[key] for key in zip(importances["cohort"], importances["column"], strict=True)],
        size=importances["importance"].abs(),
    )
    fits = table.groupby(FIT)
    table["share"] = (table["importance"] / fits["size"].transform("sum")).fillna(0)
    table["rank"] = fits["importance"].rank(ascending=False)
    return table.assign(top=(table["rank"] <= TOP) & (table["share"] > NEGLIGIBLE)).drop(columns="size")


def profile(ranks: pd.DataFrame) -> pd.DataFrame:
    """Over the splits: each feature's `mean` share, its quartiles `low` and `high`, and how often it is `top`."""
    features = ranks.groupby(["scenario", "method", "feature"], sort=False)
    shares = features["share"]
    table = {"mean": shares.mean(), "low": shares.quantile(0.25), "high": shares.quantile(0.75)}
    return pd.DataFrame(table | {"top": features["top"].mean()}).reset_index()


def leaders(table: pd.DataFrame, by: str, count: int) -> pd.DataFrame:
    """The rows of each scenario's `count` features with the highest mean of `by`, those features in that order."""
    parts = []
    for _, rows in table.groupby("scenario", sort=False):
        order = rows.groupby("feature")[by].mean().nlargest(count).index
        parts += [rows[rows["feature"] == feature] for feature in order]
    return pd.concat(parts, ignore_index=True)


def top_five(profiles: pd.DataFrame) -> pd.DataFrame:
    """Each method's five features of highest mean share: one row for each scenario and rank."""
    best = profiles.assign(rank=profiles.groupby(["scenario", "method"])["mean"].rank(method="first", ascending=False))
    best = best[(best["rank"] <= TOP) & (best["mean"] > NEGLIGIBLE)].astype({"rank": int})
    wide = best.pivot(index=["scenario", "rank"], columns="method", values="feature")
    return wide.loc[list(profiles["scenario"].unique())].reindex(columns=profiles["method"].unique()).fillna("–")


def agreement(ranks: pd.DataFrame) -> pd.DataFrame:
    """For each split and pair of methods, Spearman's `correlation` and the share of the top five in `common`."""
    methods, rows = list(ranks["method"].unique()), []
    wide = ranks.pivot(index=["scenario", "split", "column"], columns="method", values=["rank", "top"]).astype(float)
    for (scenario, split), fit in wide.groupby(["scenario", "split"], sort=False):
        correlation, top = fit["rank"][methods].corr().fillna(0).to_numpy(), fit["top"][methods].to_numpy()
        common = top.T @ top / np.maximum(np.minimum.outer(top.sum(axis=0), top.sum(axis=0)), 1)
        for (i, first), (j, second) in product(enumerate(methods), repeat=2):
            rows.append((scenario, split, first, second, correlation[i, j], common[i, j]))
    return pd.DataFrame(rows, columns=["scenario", "split", "method", "other", "correlation", "common"])


def against_shuffled(real: pd.DataFrame, shuffled: pd.DataFrame) -> pd.DataFrame:
    """How often each feature is in the top five with `real` and `shuffled` labels, and whether it `beats_noise`.

    Splits share students, so a chance pattern recurs in them and frequency alone proves little. A feature beats noise
    when its median importance is not negligible, and has a permutation p-value of at most 0.05 against the shuffles.
    That takes at least `LEAST_SHUFFLES` of them.
    """
    keys = ["scenario", "method", "feature"]
    seen = real.groupby(keys, sort=False).agg(
        real=("top", "mean"), typical=("importance", "median"), share=("share", "median")
    )
    null = shuffled.join(seen["typical"], on=keys).assign(as_high=lambda fits: fits["importance"] >= fits["typical"])
    fits = null.groupby(keys, sort=False)
    table = seen.join(fits["top"].mean().rename("shuffled"), how="inner")
    table["p"] = (1 + fits["as_high"].sum()) / (1 + fits.size())
    table["beats_noise"] = (table["p"] <= 0.05) & (table["share"] > NEGLIGIBLE)
    return table[["real", "shuffled", "p", "beats_noise"]].reset_index()
