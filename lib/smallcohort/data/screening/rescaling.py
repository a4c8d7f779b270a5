"""Whether this year's marks are plainly on another scale than last year's.

A weaker or stronger year moves a mark's average. Another scale moves its highest values, and its spread with them.
"""

import numpy as np

SHRUNK, GROWN = 0.7, 1.15  # times last year's top marks
BY_LUCK = 1e-4  # the chance that so many of last year's students would all be as low


def other_scale(past: np.ndarray, current: np.ndarray) -> str | None:
    """Why they are, or None. Neither has blanks."""
    if not len(current) or not np.ptp(past):
        return None
    low, high = past.min(), past.max()
    has_ceiling = high % 5 == 0 and np.count_nonzero(past == high) >= max(3, 0.03 * len(past))
    over_ceiling = has_ceiling and np.count_nonzero(current > 1.1 * high) >= max(3, 0.08 * len(current))
    if over_ceiling or (current > high + (GROWN - 1) * (high - min(low, 0))).mean() >= 0.25:
        return f"This year it reaches {current.max():g} and last year {high:g}, as if on another scale."
    old_top, new_top = (np.quantile(values, 0.95, method="higher") for values in (past, current))
    unlikely = ((np.count_nonzero(past <= new_top) + 1) / (len(past) + 2)) ** len(current) < BY_LUCK
    narrower = len(current) < 5 or current.std() <= 0.8 * past.std()
    if (unlikely and narrower and low >= 0 and new_top <= SHRUNK * old_top) or (len(current) > 2 and new_top < low):
        return f"It averages {current.mean():.3g} this year and {past.mean():.3g} last year, as if on another scale."
    return None
