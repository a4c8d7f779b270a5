"""Each student's risk in plain words: the columns that moved it most."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from smallcohort.data.scales import nearest_marks, scale_of
from smallcohort.warning.years import Years

COUNT = 3
LEAST_CONTRIBUTION = 0.01  # log-odds
IN_FAVOUR = "In their favour: "


def top_reasons(years: Years, contributions: np.ndarray, flagged: np.ndarray) -> pd.DataFrame:
    """Three phrases a row: what raises the risk of a flagged or above-average student, and what lowers another's."""
    raised = flagged | (contributions.sum(axis=1) > 0)
    pull = np.where(raised[:, None], contributions, -contributions)
    strongest = np.argsort(-pull, axis=1, kind="stable")[:, :COUNT]
    strongest[np.take_along_axis(pull, strongest, axis=1) < LEAST_CONTRIBUTION] = -1

    phrases = np.full((len(pull), COUNT), "", dtype=object)
    for position, name in enumerate(years.past):
        rows, places = np.nonzero(strongest == position)
        if not len(rows):
            continue
        codes, values = pd.factorize(years.ranked[name].iloc[rows], use_na_sentinel=False)
        phrase = _phrasing(years, name)
        plain = [phrase(value) for value in values]
        both = np.array([[IN_FAVOUR + text for text in plain], plain], dtype=object)
        phrases[rows, places] = both[raised[rows].astype(int), codes]
    return pd.DataFrame(phrases, columns=[f"reason_{place}" for place in range(1, COUNT + 1)], dtype="str")


def drivers(years: Years, contributions: np.ndarray) -> pd.DataFrame:
    """Each column's share of all that moves the students' risks, largest first, indexed by its position."""
    pull = np.abs(contributions).mean(axis=0, dtype=float)
    table = pd.DataFrame({"column": list(map(years.label, years.past)), "share": pull / (pull.sum() or 1)})
    return table.sort_values("share", ascending=False, kind="stable")


def _phrasing(years: Years, name: str) -> Callable[[object], str]:
    label, past, scale = years.label(name), years.past[name], scale_of(years.table[name])

    def written(value: float) -> str:
        if scale:
            return str(nearest_marks(np.array([value]), scale)[0])
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"

    typical = written(past.quantile(0.5, interpolation="lower")) if past.dtype.kind == "f" else None

    def phrase(value: object) -> str:
        if pd.isna(value):
            return f"{label}: not recorded"
        if isinstance(value, float):
            return f"{label}: {written(value)}" + (f" (typical is {typical})" if written(value) != typical else "")
        return f"{label}: {str(value).replace('_', ' ')}"

    return phrase
