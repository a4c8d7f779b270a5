"""What this year's risks imply for a list, with ranges that allow for a year that turns out unlike the last."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from smallcohort.evaluation.intervals import Estimate

# A whole year's log-odds can be higher or lower than forecast, and steeper or flatter. These standard deviations are
# a judgement, which `benchmarks/new_year.py` checks on real year groups.
YEAR_SHIFT, YEAR_SLOPE = 0.45, 0.25
DRAWS = 2000


def outlook(risk: np.ndarray, places: Sequence[int], smaller_class: int) -> list[tuple[Estimate, Estimate]]:
    """Precision and recall of the first so many `places` of `risk`, which is sorted from the highest down.

    The values are sums of risks. Their 95% ranges come from simulated years, each with its own shift and slope, which
    are the less certain the fewer past students the `smaller_class` had.
    """
    random, log_odds = np.random.default_rng(0), logit(risk.clip(1e-4, 1 - 1e-4))
    stretch = np.searchsorted(places, np.arange(len(risk)), side="right")
    alike = pd.Series(log_odds).groupby([stretch, log_odds.round(1)]).agg(["mean", "size"])
    shift = random.normal(0, np.sqrt(YEAR_SHIFT**2 + 2 / smaller_class), (DRAWS, 1))
    slope = np.exp(random.normal(0, np.sqrt(YEAR_SLOPE**2 + 1 / smaller_class), (DRAWS, 1)))
    failing = random.binomial(alike["size"], expit(shift + slope * alike["mean"].to_numpy()))
    everyone, found = failing.sum(axis=1), []
    for number, count in enumerate(places):
        hits, expected = failing[:, alike.index.get_level_values(0) <= number].sum(axis=1), risk[:count].sum()
        recall = hits[everyone > 0] / everyone[everyone > 0]
        found.append((_estimate(expected / count, hits / count), _estimate(expected / risk.sum(), recall)))
    return found


def _estimate(value: float, draws: np.ndarray) -> Estimate:
    low, high = np.quantile(draws, [0.025, 0.975], method="nearest") if len(draws) else (0, 1)
    value = min(float(value), 1)
    return Estimate(value, float(min(low, value)), float(max(high, value)))
