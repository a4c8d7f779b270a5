"""Explanations as tables to draw and to save. Those of many students link no student's values, so rebuild no record."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from smallcohort.data.reading.columns import as_text
from smallcohort.explain.explanation import Explanation
from smallcohort.explain.shapley import draw_rows
from smallcohort.explain.surrogate import Surrogate

MOST_LEVELS = 12


def swarm_table(explanation: Explanation, features: Sequence[str], most: int) -> pd.DataFrame:
    """`feature`, `shap`, and the `decile` of the row's value, which is blank for text. Each feature is sorted alone."""
    tables, rows = [], draw_rows(explanation.rows, most)
    for name in features:
        column = rows[name]
        decile = np.ceil(10 * column.rank(pct=True)) if column.dtype.kind in "biuf" else np.nan
        table = pd.DataFrame({"feature": name, "shap": explanation.values.loc[rows.index, name], "decile": decile})
        tables.append(table.sort_values(["shap", "decile"]))
    return pd.concat(tables, ignore_index=True)


def dependence_table(explanation: Explanation, features: Sequence[str]) -> pd.DataFrame:
    """The `mean` SHAP value, and its 5th and 95th percentiles, at each `category` or each bin's mean `value`."""
    tables = []
    for name in features:
        column, key = explanation.rows[name], "value"
        if column.dtype.kind not in "iuf":
            column, key = column.where(column.isin(column.value_counts().index[:MOST_LEVELS])), "category"
        elif column.nunique() > MOST_LEVELS:
            column = column.groupby(pd.qcut(column, MOST_LEVELS, duplicates="drop")).transform("mean")
        grouped = explanation.values[name].groupby(column.rename(key))
        table = pd.DataFrame({"mean": grouped.mean(), "low": grouped.quantile(0.05), "high": grouped.quantile(0.95)})
        tables.append(table.reset_index().assign(feature=name))
    return pd.concat(tables).reindex(columns=["feature", "value", "category", "mean", "low", "high"])


def student_table(explanation: Explanation) -> pd.DataFrame:
    """For the first row explained: each `feature`, its `value` as text, and its `shap` value, largest first."""
    values = as_text(explanation.rows.astype(object).iloc[0]).fillna("blank")
    table = pd.DataFrame({"value": values, "shap": explanation.values.iloc[0]}).rename_axis("feature")
    return table.sort_values("shap", key=abs, ascending=False, kind="stable").reset_index()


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


def lime_beside_shap(surrogates: Sequence[Surrogate], explanation: Explanation) -> pd.DataFrame:
    """One student's five largest LIME weights, with their range over the seeds, and those features' SHAP values."""
    lime = pd.DataFrame([each.weights for each in surrogates]).agg(["mean", "min", "max"]).T
    lime = lime.loc[lime["mean"].abs().nlargest(5).index].rename(columns={"min": "low", "max": "high"})
    shap = student_table(explanation).set_index("feature").loc[lime.index]
    both = pd.concat({"LIME": lime, "SHAP": shap["shap"].to_frame("mean")}, names=["method", "feature"])
    return both.reset_index().assign(feature=[f"{name} = {value}" for name, value in shap["value"].items()] * 2)
