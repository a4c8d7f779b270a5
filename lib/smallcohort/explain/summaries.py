"""Explanations as tables to draw and to save. None links one student's feature values, so none rebuilds a record."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from smallcohort.explain.shapley import Explanation
from smallcohort.explain.surrogate import Surrogate

MOST_LEVELS = 12


def swarm_table(explanation: Explanation, rows: pd.DataFrame, features: Sequence[str]) -> pd.DataFrame:
    """`feature`, `shap`, and the `decile` of the row's value, which is blank for text. Each feature is sorted alone."""
    tables = []
    for name in features:
        column = rows[name]
        decile = np.ceil(10 * column.rank(pct=True)) if column.dtype.kind in "biuf" else np.nan
        table = pd.DataFrame({"feature": name, "shap": explanation.values.loc[rows.index, name], "decile": decile})
        tables.append(table.sort_values(["shap", "decile"]))
    return pd.concat(tables, ignore_index=True)


def dependence_table(explanation: Explanation, rows: pd.DataFrame, features: Sequence[str]) -> pd.DataFrame:
    """The `mean` SHAP value, and its 5th and 95th percentiles, at each `category` or each bin's mean `value`."""
    tables = []
    for name in features:
        column, key = rows[name], "value"
        if column.dtype.kind not in "iuf":
            column, key = column.where(column.isin(column.value_counts().index[:MOST_LEVELS])), "category"
        elif column.nunique() > MOST_LEVELS:
            column = column.groupby(pd.qcut(column, MOST_LEVELS, duplicates="drop")).transform("mean")
        grouped = explanation.values[name].groupby(column.rename(key))
        table = pd.DataFrame({"mean": grouped.mean(), "low": grouped.quantile(0.05), "high": grouped.quantile(0.95)})
        tables.append(table.reset_index().assign(feature=name))
    return pd.concat(tables).reindex(columns=["feature", "value", "category", "mean", "low", "high"])


def waterfall_table(values: pd.Series, most: int = 8) -> pd.DataFrame:
    """One row's SHAP values, largest first, with all but `most` of them summed in a last row."""
    ordered = values[values.abs().sort_values(ascending=False).index]
    if len(ordered) > most + 1:
        rest = pd.Series({f"{len(ordered) - most} other features": ordered.iloc[most:].sum()})
        ordered = pd.concat([ordered.iloc[:most], rest])
    return ordered.rename_axis("feature").reset_index(name="shap")


def lime_report(surrogates: Sequence[Surrogate], shap: pd.Series, top: int = 3) -> dict[str, float]:
    """For one student's surrogates from several seeds: their fit, their stability, and their agreement with SHAP."""
    weights = pd.DataFrame([surrogate.weights for surrogate in surrogates])
    leaders = [set(row.abs().nlargest(top).index) for _, row in weights.iterrows()]
    mean, shap_leaders = weights.mean(), set(shap.abs().nlargest(top).index)
    return {
        "prediction": surrogates[0].output,
        "LIME's prediction": float(np.mean([each.intercept + each.weights.sum() for each in surrogates])),
        "local R²": float(np.mean([each.local_fit for each in surrogates])),
        "largest SD of a weight": weights.std().max(),
        f"top {top} shared by seeds": float(np.mean([len(a & b) / len(a) for a, b in combinations(leaders, 2)])),
        f"top {top} shared with SHAP": float(np.mean([len(a & shap_leaders) / len(a) for a in leaders])),
        "correlation with SHAP": pd.concat([mean, shap], axis=1).corr().iloc[0, 1],
    }
