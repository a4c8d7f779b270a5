"""How a column differs between two year groups."""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype


def band_counts(first: pd.Series, later: pd.Series, parts: int) -> pd.DataFrame:
    """Students of the `first` and `later` group in each band. A blank is a band of its own, under NaN.

    Text is counted by category, and numbers by the first group's `parts` quantiles. A value that most of that group
    has is a band of its own, so a column that was mostly constant shows a change in either direction.
    """
    if is_numeric_dtype(first):
        known = first.dropna().astype(float)
        edges = np.unique(known.quantile(np.arange(1, parts) / parts)) if len(known) else np.array([])
        common = edges[known.value_counts(normalize=True).reindex(edges).to_numpy() > 0.5]
        edges = np.union1d(edges, np.nextafter(common, -np.inf))
        first, later = (
            pd.Series(np.searchsorted(edges, column.astype(float)), column.index).mask(column.isna())
            for column in (first, later)
        )
    bands = pd.concat([first.astype(object), later.astype(object)], ignore_index=True)
    codes, names = pd.factorize(bands, use_na_sentinel=False)
    counts = [np.bincount(part, minlength=len(names)) for part in np.split(codes, [len(first)])]
    return pd.DataFrame(dict(zip(["first", "later"], counts, strict=True)), names)


def share_changes(counts: pd.DataFrame) -> pd.Series:
    """Each band's share of the later group, minus its share of the first."""
    return counts["later"] / counts["later"].sum() - counts["first"] / counts["first"].sum()


def distance(counts: pd.DataFrame) -> float:
    """The total variation distance: the share of students who would need another band for the groups to look alike."""
    return float(share_changes(counts).abs().sum() / 2)
