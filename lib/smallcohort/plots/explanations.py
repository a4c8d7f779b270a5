"""Figures of SHAP values, from the tables of `explain.summaries`."""

import warnings
from textwrap import fill

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text

from smallcohort.plots.style import BLUE, GREY, finish, new_figure, panels
from smallcohort.shap_library import seeded_shap


def beeswarm(table: pd.DataFrame, *, title: str, xlabel: str) -> Figure:
    """`shap.plots.beeswarm`: a point for each student and feature, coloured by the decile of the feature's value."""
    wide = table.assign(place=table.groupby("feature").cumcount()).pivot(index="place", columns="feature")
    features = list(wide["shap"])
    figure = new_figure(title, 0.45 * len(features) + 1.4, width=7.5)
    axes = figure.subplots()
    with seeded_shap() as shap, warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # text has no decile
        values = shap.Explanation(wide["shap"].to_numpy(), data=wide["decile"].to_numpy(), feature_names=features)
        shap.plots.beeswarm(values, len(features), ax=axes, show=False, plot_size=None, s=7, color="viridis")
    for each in figure.axes:
        each.tick_params(labelsize=9)
        each.yaxis.label.set_fontsize(9)
    axes.set_xlabel(xlabel, size=9)
    return figure


def dependence(table: pd.DataFrame, *, title: str, ylabel: str) -> Figure:
    """A panel for each feature: its mean SHAP value at each of its values, with the range of nine students in ten."""
    figure, parts = panels(table, "feature", title, height=2.3, sharex=False, sharey=False)
    for axes, part in parts:
        is_text = part["value"].isna().all()
        x = [fill(str(name), 14) for name in part["category"]] if is_text else part["value"]
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.vlines(x, part["low"], part["high"], color=BLUE)
        axes.plot(x, part["mean"], "o" if is_text else "o-", color=BLUE, markersize=4, linewidth=0.8)
        axes.margins(x=0.2 if is_text else 0.05)
        axes.tick_params(axis="x", rotation=90 if is_text and len(part) > 5 else 0)
    return finish(figure, "The feature's value", ylabel)


def waterfall(table: pd.DataFrame, *, base: float, title: str, xlabel: str) -> Figure:
    """`shap.plots.waterfall`: the steps from the base value to one student's prediction, with that student's values."""
    from matplotlib import pyplot, rc_context

    # shap draws on pyplot's current figure, with formulas in its own labels, so a user's dollar signs are escaped.
    names, values = (table[name].str.replace("$", r"\$").to_numpy(object) for name in ("feature", "value"))
    with seeded_shap() as shap, rc_context({"text.parse_math": True}):
        figure = pyplot.figure()
        shap.plots.waterfall(
            shap.Explanation(table["shap"].to_numpy(), base, values, feature_names=names), 9, show=False
        )
        pyplot.close(figure)
    for text in figure.findobj(Text):
        text.set_fontsize(9)
    figure.set_size_inches(7.5, 0.34 * min(len(table), 9) + 2)
    figure.suptitle(fill(title, 75), x=0.01, ha="left")
    figure.supxlabel(xlabel)
    figure.set_layout_engine("constrained")
    return figure
