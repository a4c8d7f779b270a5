"""Combining results with the source as the unit of evidence."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from smallcohort.evaluation.compare import paired
from smallcohort.evaluation.intervals import Estimate

FEWEST_SOURCES = 3  # for a prediction interval


def from_pools(scores: pd.DataFrame) -> pd.DataFrame:
    """Scores on `Pool` draws, ready for `compare`. Draws overlap in the third of the pool that is tested."""
    return scores.assign(n_train=2 * scores["n_test"])


def by_source(scores: pd.DataFrame, measure: Callable[[pd.DataFrame], Estimate]) -> pd.DataFrame:
    """`measure` of each source's scores, as `mean`, `low` and `high`."""
    found = {source: measure(rows) for source, rows in scores.groupby("source", sort=False)}
    return pd.DataFrame(list(map(tuple, found.values())), pd.Index(found, name="source"), ["mean", "low", "high"])


def source_gains(scores: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each model's AUC minus the reference's in each source, as `mean`, `low`, `high` and its standard `error`."""
    by_cohort = paired(from_pools(scores), "auc", reference, ["source", "cohort"])
    gains = by_cohort.groupby(["model", "source"], sort=False)[["mean", "low", "high"]].mean().reset_index()
    return gains.assign(error=(gains["high"] - gains["mean"]) / stats.t.ppf(0.975, scores["split"].nunique() - 1))


def random_effects(effects: pd.Series, errors: pd.Series) -> tuple[Estimate, Estimate]:
    """The mean effect (Paule-Mandel, with Hartung-Knapp's interval), and the range for a new source (Higgins 2009)."""
    from statsmodels.stats.meta_analysis import combine_effects

    fit, count = combine_effects(effects.to_numpy(), np.maximum(errors.to_numpy(), 1e-4) ** 2), len(effects)
    variance = max(fit.var_hksj_re, fit.var_eff_w_re)
    margins = stats.t.ppf(0.975, [count - 1, count - 2]) * np.sqrt([variance, variance + max(fit.tau2, 0)])
    mean, new = (Estimate(*(fit.mean_effect_re + margin * np.array([0, -1, 1]))) for margin in margins)
    return mean, new


def source_means(scores: pd.DataFrame, columns: str | list[str] = "model", value: str = "auc") -> pd.DataFrame:
    """Sources by `columns`. A source with several cohorts gets their mean."""
    return scores.pivot_table(value, ["source", "cohort"], columns, sort=False).groupby("source", sort=False).mean()


def critical_gap(sources: int, models: int) -> float:
    """How far apart two models' mean ranks must be to differ at 5%, by Nemenyi's test (Demšar 2006)."""
    return float(stats.studentized_range.ppf(0.95, models, np.inf) * np.sqrt(models * (models + 1) / (12 * sources)))
