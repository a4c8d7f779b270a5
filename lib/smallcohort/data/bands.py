"""Grade bands that hold enough students to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from smallcohort.errors import Unsuitable
from smallcohort.reprs import Short


@dataclass(frozen=True, eq=False, repr=False)
class Bands(Short):
    """Each row's band, from 0 for the lowest; the bands' names; and a sentence if any were merged."""

    codes: np.ndarray
    names: list[str]
    note: str


def usable_bands(grades: pd.Series, edges: Sequence[float], least: int, students: pd.Series | None = None) -> Bands:
    """Cut at `edges`, merging a band of fewer than `least` students into its smaller neighbour.

    A student with several rows counts in the band of the first, as in `splits.folds`.
    """
    counted = grades if students is None else grades[~students.duplicated() | students.isna()]
    kept = list(edges)
    while kept and (sizes := np.bincount(np.digitize(counted, kept), minlength=len(kept) + 1)).min() < least:
        band = int(sizes.argmin())
        downwards = band == len(kept) or (band > 0 and sizes[band - 1] <= sizes[band + 1])
        del kept[band - 1 if downwards else band]
    if not kept:
        raise Unsuitable(f"The grades of {len(counted)} students do not fill two bands with at least {least} in each.")
    between = [f"{low:g} to under {high:g}" for low, high in pairwise(kept)]
    names = [f"Under {kept[0]:g}", *between, f"{kept[-1]:g} or more"]
    note = f"Bands with fewer than {least} students were merged into a neighbour, leaving {len(names)}."
    return Bands(np.digitize(grades, kept), names, note if len(kept) < len(edges) else "")
