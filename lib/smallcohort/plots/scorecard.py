"""Every claim's effect, interval, threshold and verdict, in one figure."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smallcohort.plots.style import BLUE, GREY, INK, PALE, RED, new_figure

_ROW = 0.175  # inches
# Where each column starts, as a share of the width.
_PAPER, _CLAIM, _LEFT, _RIGHT, _NUMBERS, _NEEDS, _VERDICT = 0, 0.075, 0.49, 0.635, 0.645, 0.815, 0.9
_MARKS = {"pass": (BLUE, "o"), "fail": (RED, "X"), "open": (GREY, "D")}


def scorecard(table: pd.DataFrame, *, title: str) -> Figure:
    """A line for each `claim` under its `section`, on its own scale: `measured`, `low` to `high`, and the `mark`.

    `rule` is "above", "below" or "within" a `threshold`; `outcome` is "pass", "fail" or "open", as `verdict` says.
    """
    sections = list(table.groupby("section", sort=False))
    lines = len(table) + 1.8 * len(sections)
    figure = new_figure(title, _ROW * lines + 0.85)
    axes = figure.subplots()
    axes.set(xlim=(0, 1), ylim=(lines, 0))
    axes.axis("off")
    line = 0.0
    for section, claims in sections:
        axes.text(0, line + 1.1, section, weight="bold", size=8.5)
        for x, header in {_NUMBERS: "Measured", _NEEDS: "Needs", _VERDICT: "Verdict"}.items():
            axes.text(x, line + 1.1, header, size=7.8, color=GREY)
        axes.axhline(line + 1.35, color=GREY, linewidth=0.6)
        line += 1
        for (_, claim), first in zip(claims.iterrows(), ~claims["paper"].duplicated(), strict=True):
            line += 1
            _draw_claim(axes, line, claim, claim["paper"] if first else "")
        line += 0.8
    note = "Point and bar: our measure and its 95% interval. Black tick: the threshold or the published number. "
    figure.supxlabel(note + "Shaded: where it passes. Each line has its own scale.", size=7.5)
    return figure


def _draw_claim(axes: Axes, line: float, claim: pd.Series, paper: str) -> None:
    value, mark = claim["measured"], claim["mark"]
    low, high = claim[["low", "high"]].astype(float).fillna(value)
    give = claim["threshold"] if claim["rule"] == "within" else 0
    least, most = min(low, mark - give), max(high, mark + give)
    margin = 0.15 * (most - least) or 1
    places = np.interp(
        [low, value, high, mark, mark - give, mark + give], [least - margin, most + margin], [_LEFT, _RIGHT]
    )
    at_low, at, at_high, tick, *near = places
    colour, marker = _MARKS[claim["outcome"]]
    passing = {"above": [tick, _RIGHT], "below": [_LEFT, tick], "within": near}[claim["rule"]]
    axes.fill_betweenx([line - 0.4, line + 0.4], *passing, color=PALE, linewidth=0)
    axes.plot([tick, tick], [line - 0.4, line + 0.4], color=INK, linewidth=1)
    axes.plot([at_low, at_high], [line, line], color=colour, linewidth=1.4)
    axes.plot(at, line, marker, color=colour, markersize=4.5, markeredgewidth=0)
    digits = int(np.clip(1 - np.floor(np.log10(max(high - low, 1e-4))), 1, 4))
    size = f"{value:.{digits}f} ({low:.{digits}f}, {high:.{digits}f})" if high > low else f"{value:.3g}"
    sign = {"above": ">", "below": "<", "within": "≈"}[claim["rule"]]
    size, needs = (text.replace("-", "−") for text in (size, f"{sign} {mark:g}"))
    for x, text in {_PAPER: paper, _CLAIM: claim["claim"], _NUMBERS: size, _NEEDS: needs}.items():
        axes.text(x, line, text, va="center", size=7.8 if x == _CLAIM else 7)
    axes.text(_VERDICT, line, claim["verdict"], va="center", size=7.8, color=colour if marker != "D" else INK)
