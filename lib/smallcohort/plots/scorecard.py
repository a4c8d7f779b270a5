"""The verdict on every claim, in one figure."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from smallcohort.plots.style import BLUE, GREY, ORANGE, RED, new_figure


def scorecard(table: pd.DataFrame, *, verdicts: Sequence[str], title: str) -> Figure:
    """One line for each `claim`, grouped by `paper`, with a mark under its `verdict`; hollow unless `own_data`."""
    papers = list(table.groupby("paper", sort=False))
    figure = new_figure(title, 0.21 * len(table) + 0.3 * len(papers) + 0.9)
    grid = figure.subplots(len(papers), height_ratios=[len(claims) for _, claims in papers], squeeze=False).ravel()
    for axes, (paper, claims) in zip(grid, papers, strict=True):
        for line, claim in enumerate(claims.itertuples()):
            column = list(verdicts).index(claim.verdict)
            colour, marker = [BLUE, RED, ORANGE, GREY][column], "oXDs"[column]
            face = colour if claim.own_data else "white"
            axes.scatter(column, line, 55, marker=marker, facecolors=face, edgecolors=colour, linewidths=1.3, zorder=3)
        axes.set_yticks(range(len(claims)), claims["claim"])
        axes.set_xticks(range(len(verdicts)), [verdict.capitalize() for verdict in verdicts])
        axes.set(xlim=(-0.5, len(verdicts) - 0.5), ylim=(len(claims) - 0.5, -0.5))
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.annotate(paper, (0, 1), (-4, 4), "axes fraction", "offset points", ha="right", weight="bold")
        axes.grid(axis="y")
        axes.spines[:].set_visible(False)
    figure.supxlabel("Filled: on the paper's own data. Hollow: on stand-in data, or not measured.")
    return figure
