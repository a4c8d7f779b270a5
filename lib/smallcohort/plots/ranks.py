"""The critical-difference diagram of Demšar (2006)."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from smallcohort.plots.style import INK, colours, new_figure


def critical_difference(table: pd.DataFrame, *, critical: float, title: str) -> Figure:
    """Each `model` at its mean `rank`. A bar joins models that are less than `critical` apart."""
    from scikit_posthocs import critical_difference_diagram

    ranks = table.set_index("model")["rank"]
    alike = np.abs(np.subtract.outer(ranks.to_numpy(), ranks.to_numpy())) < critical
    figure = new_figure(title, 0.22 * len(ranks) + 1.2)
    critical_difference_diagram(
        ranks,
        pd.DataFrame(alike.astype(float), ranks.index, ranks.index),
        ax=figure.subplots(),
        label_fmt_left="{label} ({rank:.1f})",
        label_fmt_right="({rank:.1f}) {label}",
        color_palette=colours(ranks.index),
        crossbar_props={"color": INK},
    )
    figure.supxlabel(
        f"Mean rank, where 1 is best. A bar joins models less than {critical:.1f} apart: no significant difference."
    )
    return figure
