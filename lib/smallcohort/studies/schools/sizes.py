"""How many students a model needs: by its learning curve, and by the criteria for clinical prediction models."""

import numpy as np
import pandas as pd

SHRINKAGE, MARGIN = 0.9, 0.05


def stays_above_zero(curve: pd.Series) -> float:
    """The first point of the rising index from which `curve` stays above 0: infinite if none, NaN if any is unknown."""
    if curve.isna().any():
        return np.nan
    from_here = (curve > 0)[::-1].cummin()
    return float(min(from_here.index[from_here], default=np.inf))


def riley_size(parameters: int, share: float, r2: float) -> float:
    """The students that a logistic regression needs by the three criteria of Riley et al. (2019).

    `share` of them are at risk, and `r2` is the Cox-Snell R² expected. The coefficients should need no more than
    `SHRINKAGE`; Nagelkerke's R² should be flattered, and the mean risk be off, by no more than `MARGIN`.
    """
    most_r2 = 1 - (share**share * (1 - share) ** (1 - share)) ** 2
    strictest = max(SHRINKAGE, r2 / (r2 + MARGIN * most_r2))
    for_coefficients = parameters / ((strictest - 1) * np.log(1 - r2 / strictest))
    return float(np.ceil(max(for_coefficients, (1.96 / MARGIN) ** 2 * share * (1 - share))))
