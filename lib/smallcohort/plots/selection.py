"""Figures of feature selection: Boruta's history, and the heat map and dendrogram of a table's columns."""

from textwrap import fill, shorten

import pandas as pd
import seaborn as sns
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
        medians = part.groupby("feature", sort=False)["importance"].median()
        features, shadows = medians.iloc[:-3], medians.iloc[-3:]
        order = pd.concat([features.head(_MOST_FEATURES), shadows]).sort_values(ascending=False).index
        colours = {"hue": "decision", "palette": _DECISIONS, "saturation": 1, "linecolor": INK, "legend": False}
        sns.boxplot(part, x="importance", y="feature", order=order, linewidth=0.6, fliersize=1.5, ax=axes, **colours)
        axes.set_yticks(range(len(order)), map(_label, order))
        axes.axvline(shadows.iloc[0], color=BLUE, linestyle="--", linewidth=0.9)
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
        names = list(map(_label, part["column"]))
        tree = hierarchy.dendrogram(
            merges, labels=names, orientation="right", link_color_func=lambda _: INK, leaf_font_size=7.5, ax=axes
        )
        axes.collections[0].set_linewidth(0.8)
        leaves = part.iloc[tree["leaves"]]
        for label, role in zip(axes.get_yticklabels(), leaves["role"], strict=True):
            label.set(color=_ROLES[role], weight="normal" if role == "Other" else "bold")
        axes.set_title(fill(axes.get_title("left"), 54 // min(len(parts), 3)))
        axes.set_xlim(0, 1.03)
    return _with_key(finish(figure, "1 − |correlation|", None), _ROLES)


def _label(name: object) -> str:
    return shorten(str(name), 32, placeholder="…") if " " in str(name)[:30] else str(name)[:32]


def _with_key(figure: Figure, colours: dict[str, str]) -> Figure:
    key = [Patch(facecolor=colour, edgecolor=INK, linewidth=0.6, label=name) for name, colour in colours.items()]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key))
    return figure
