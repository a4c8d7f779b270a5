"""Grade bands that hold enough students to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from smallcohort.data.cohort import Cohort
from smallcohort.errors import Unsuitable
from smallcohort.reprs import Short

MOST_CLASSES = 10


@dataclass(frozen=True, eq=False, repr=False)
class Bands(Short):
    """Each row's band, from 0 for the lowest; the bands' names; and a sentence if any were merged."""

    codes: np.ndarray
    names: list[str]
    note: str


def bands_of(cohort: Cohort, least: int, rows: np.ndarray | slice = slice(None)) -> Bands:
    """Some rows' grade bands or, where the outcome is a label, their labels: those at risk first."""
    students = pd.Series(cohort.student_codes)[rows]
    if cohort.grade is not None:
        return usable_bands(cohort.grade[rows], cohort.band_edges, least, students)
    labels = cohort.classes[rows]
    counts = labels[~students.duplicated()].value_counts().reindex(labels.unique(), fill_value=0)
    counts = counts.sort_index().sort_values(ascending=False, kind="stable")
    kept = min(int((counts >= least).sum()), MOST_CLASSES - 1)
    kept -= int(kept < len(counts) and counts.iloc[kept:].sum() < least)  # the rest must fill a class too
    if kept < 1 or len(counts) < 2:
        raise Unsuitable(f"The outcomes of {cohort.name} do not fill two classes with at least {least} students each.")
    merged = labels.where(labels.isin(counts.index[:kept]), "Other labels")
    risk = pd.Series(False if cohort.at_risk is None else cohort.at_risk[rows], labels.index).groupby(merged).mean()
    names = risk.sort_values(ascending=False, kind="stable").index
    note = f"{len(counts) - kept} rare labels count as one." * (kept < len(counts))
    return Bands(names.get_indexer(merged), names.tolist(), f"The bands are the outcome's labels. {note}".strip())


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
