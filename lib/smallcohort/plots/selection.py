"""Figures of feature selection: Boruta's history, and the heat map and dendrogram of a table's columns."""

from textwrap import fill, shorten

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.cluster import hierarchy

from smallcohort.plots.style import BLUE, GREEN, GREY, INK, ORANGE, PALE, RED, finish, panels

_DECISIONS = {"confirmed": GREEN, "tentative": ORANGE, "rejected": PALE, "shadow": BLUE}
_ROLES = {"Outcome": RED, "Key indicator": BLUE, "Other": GREY}
_MOST_FEATURES = 60


def boruta_history(table: pd.DataFrame, *, title: str = "Boruta's rounds", panel: str | None = None) -> Figure:
    """`BorutaSelector.history()` as a box for each of the best 60 features, and a line at the median best shadow."""
    rows = table.groupby(panel)["feature"].nunique().max() if panel else table["feature"].nunique()
    figure, parts = panels(table, panel, title, height=0.19 * min(rows, _MOST_FEATURES + 3) + 0.9, sharey=False)
    for axes, part in parts:
        groups = list(part.groupby(["feature", "decision"], sort=False)["importance"])
        features, shadows = groups[:-3][:_MOST_FEATURES], groups[-3:]
        shown = sorted([*features, *shadows], key=lambda group: group[1].median())
        drawn = axes.boxplot(
            [values for _, values in shown],
            tick_labels=[_label(name) for (name, _), _ in shown],
            orientation="horizontal",
            widths=0.65,
            patch_artist=True,
            medianprops={"color": INK},
            flierprops={"markersize": 1.5},
        )
        for box, ((_, decision), _) in zip(drawn["boxes"], shown, strict=True):
            box.set(facecolor=_DECISIONS[decision], linewidth=0.6)
        axes.axvline(shadows[0][1].median(), color=BLUE, linestyle="--", linewidth=0.9)
        axes.tick_params(axis="y", length=0)
    finish(figure, "Scaled permutation importance", None)
    return _with_key(figure, {decision.capitalize(): colour for decision, colour in _DECISIONS.items()})


def dendrograms(table: pd.DataFrame, *, title: str, panel: str) -> Figure:
    """Each panel has its `column` names and their `role`, beside a linkage matrix (left, right, height, size)."""
    height = 0.15 * table.groupby(panel).size().max() + 0.9
    figure, parts = panels(
        table, panel, title, height=height, sharey=False, columns=3 if table[panel].nunique() > 2 else 2
    )
    for axes, part in parts:
        merges = part[["left", "right", "height", "size"]].dropna().to_numpy(dtype=float)
        tree = hierarchy.dendrogram(merges, no_plot=True)
        for places, heights in zip(tree["icoord"], tree["dcoord"], strict=True):
            axes.plot(heights, places, color=INK, linewidth=0.8)
        leaves = part.iloc[tree["leaves"]]
        axes.set_yticks(range(5, 10 * len(leaves), 10), [_label(name) for name in leaves["column"]], size=7.5)
        for label, role in zip(axes.get_yticklabels(), leaves["role"], strict=True):
            label.set(color=_ROLES[role], weight="normal" if role == "Other" else "bold")
        axes.set_title(fill(axes.get_title("left"), 54 // min(len(parts), 3)))
        axes.set(xlim=(0, 1.03), ylim=(0, 10 * len(leaves)))
        axes.tick_params(axis="y", length=0)
    return _with_key(finish(figure, "1 − |correlation|", None), _ROLES)


def _label(name: object) -> str:
    return shorten(str(name), 32, placeholder="…") if " " in str(name)[:30] else str(name)[:32]


def _with_key(figure: Figure, colours: dict[str, str]) -> Figure:
    key = [Patch(facecolor=colour, edgecolor=INK, linewidth=0.6, label=name) for name, colour in colours.items()]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key))
    return figure
