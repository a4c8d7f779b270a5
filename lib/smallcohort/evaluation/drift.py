"""How a column differs between two year groups."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

_GROUPS = pd.Index(["first", "later"])


def band_counts(first: pd.Series, later: pd.Series, parts: int) -> pd.DataFrame:
    """Students of the `first` and `later` group in each band. A blank is a band of its own, under NaN.

    Text is counted by category, and numbers by the first group's `parts` quantiles. A value that most of that group
    has is a band of its own, so a column that was mostly constant shows a change in either direction.
    """
    if is_numeric_dtype(first):
        old, new = (column.to_numpy(float, na_value=np.nan) for column in (first, later))
        known, both = old[~np.isnan(old)], np.concatenate([old, new])
        edges = np.unique(np.quantile(known, np.arange(1, parts) / parts)) if len(known) else np.array([])
        edges = np.union1d(edges, [np.nextafter(edge, -np.inf) for edge in edges if np.mean(known == edge) > 0.5])
        bands: Any = np.where(np.isnan(both), np.nan, np.searchsorted(edges, both))
    else:
        bands = pd.concat([first, later])
    codes, names = pd.factorize(bands, use_na_sentinel=False)
    counts = [np.bincount(part, minlength=len(names)) for part in np.split(codes, [len(first)])]
    return pd.DataFrame(np.transpose(counts), np.asarray(names), _GROUPS)


def share_changes(counts: pd.DataFrame) -> pd.Series:
    """Each band's share of the later group, minus its share of the first."""
    first, later = counts.to_numpy().T
    return pd.Series(later / later.sum() - first / first.sum(), counts.index)


def distance(counts: pd.DataFrame) -> float:
    """The total variation distance: the share of students who would need another band for the groups to look alike."""
    return float(np.abs(share_changes(counts).to_numpy()).sum() / 2)
