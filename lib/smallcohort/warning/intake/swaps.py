"""Two columns whose headers have changed places between the years."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

MOST_COLUMNS = 40  # those that differ most between the years
SURE = 8.0  # log-likelihood gained over all students
SURE_EACH = 0.5  # and for each, since a large class makes the slightest misfit look certain


def swap_gains(past: pd.DataFrame, current: pd.DataFrame, repeated: set[str]) -> Iterator[tuple[str, str, float]]:
    """For pairs that would fit each other's place: how much likelier this year is, in logs, with the two swapped.

    Last year's means and covariances are the yardstick, so marks with one average are told apart by what they
    go with.
    """
    mean, spread = past.mean(), past.std()
    misfit = ((current.mean() - mean) / spread).abs().fillna(0) + np.where(past.columns.isin(repeated), np.inf, 0)
    names = list(misfit[(spread > 0) & (current.count() > 0)].nlargest(MOST_COLUMNS).index)
    if len(names) < 2:
        return
    mean, spread = mean[names].to_numpy(), spread[names].to_numpy()
    old, new = past[names].fillna(past.mean()), current[names].fillna(current.mean())
    shrinkage = 0.05 + len(names) / len(past)
    precision = np.linalg.inv(np.corrcoef(old, rowvar=False) + shrinkage * np.eye(len(names))) * (1 + shrinkage)
    precision /= np.outer(spread, spread)
    centre, covariance, rows = new.mean().to_numpy(), np.cov(new, rowvar=False, ddof=0), len(new)

    def distance(order: np.ndarray) -> float:
        gap = centre[order] - mean
        return float((precision * covariance[np.ix_(order, order)]).sum() + gap @ precision @ gap)

    def fits(column: int, place: int) -> bool:
        incoming, incumbent = np.abs(centre[[column, place]] - mean[place]) / spread[place]
        # Both places must gain, or one column on another scale would pass for a swap.
        gains = names[place] in repeated or incoming < incumbent + 0.5 / np.sqrt(rows)
        near = gains and incoming < 1 + 2.5 / np.sqrt(rows)
        return near and (rows < 10 or 0.4 < np.sqrt(covariance[column, column]) / spread[place] < 2.5)

    as_headed = distance(np.arange(len(names)))
    for first, second in combinations(range(len(names)), 2):
        if fits(first, second) and fits(second, first):
            order = np.arange(len(names))
            order[[first, second]] = second, first
            yield names[first], names[second], rows * (as_headed - distance(order)) / 2


def is_sure(gain: float, rows: int) -> bool:
    return gain > max(SURE, SURE_EACH * rows)
