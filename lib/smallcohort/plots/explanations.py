"""Figures of SHAP values, from the tables of `explain.summaries`."""

from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smallcohort.plots.style import BLUE, GREY, INK, ORANGE, finish, new_figure, panels


def beeswarm(table: pd.DataFrame, *, title: str, xlabel: str) -> Figure:
    """One point for each student and feature, spread out where they crowd, and coloured by the feature's value."""
    features = table["feature"].unique()
    figure = new_figure(title, 0.45 * len(features) + 1.4, width=7.5)
    axes = figure.subplots()
    cell = pd.cut(table["shap"], 120, labels=False)
    place = table.groupby(["feature", cell]).cumcount()
    offset = np.ceil(place / 2) * (-1.0) ** place
    widest = offset.groupby(table["feature"]).transform("max").clip(lower=8)
    height = pd.factorize(table["feature"])[0] + 0.4 * offset / widest
    blank = table["decile"].isna()
    points = axes.scatter(
        table["shap"][~blank], height[~blank], 7, table["decile"][~blank], cmap="viridis", vmin=1, vmax=10, linewidths=0
    )
    if blank.any():
        axes.scatter(table["shap"][blank], height[blank], 7, GREY, linewidths=0, label="A category, or blank")
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    _name_rows(axes, list(features))
    finish(figure, xlabel, None)
    scale = figure.colorbar(points, ax=axes, label="The student's value", ticks=[1, 10], aspect=30, shrink=0.8)
    scale.set_ticklabels(["Low", "High"])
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
    """The steps from the base value to one student's prediction."""
    figure = new_figure(title, 0.34 * len(table) + 1.7, width=7.5)
    axes = figure.subplots()
    ends = base + table["shap"].cumsum()
    colours = np.where(table["shap"] < 0, ORANGE, BLUE)
    bars = axes.barh(range(len(table)), table["shap"], 0.6, left=ends - table["shap"], color=colours)
    axes.bar_label(bars, [f"{step:+.2f}".replace("-", "−") for step in table["shap"]], padding=4)
    axes.vlines(ends[:-1], np.arange(len(table) - 1), np.arange(1, len(table)), color=GREY, linewidth=0.8)
    axes.axvline(base, color=GREY, linestyle="--", linewidth=0.9, label=f"Base value {base:.2f}")
    axes.plot(ends.iloc[-1], len(table) - 0.55, "^", color=INK, label=f"Prediction {ends.iloc[-1]:.2f}")
    axes.use_sticky_edges = False
    axes.margins(x=0.14)
    _name_rows(axes, list(table["feature"]))
    return finish(figure, xlabel, None)


def _name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), [fill(name, 36, max_lines=2, placeholder="…") for name in names])
    axes.set_ylim(len(names) - 0.3, -0.6)
    axes.tick_params(axis="y", length=0)
