"""Columns that seem not to have been kept for students who left, and so give their outcome away.

The sign is one value shared by all who have the lowest grade, though among the others that value is no bad sign.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

if TYPE_CHECKING:
    from smallcohort.data.cohort import Cohort

FEWEST = 5
LEVEL = 0.001  # the chance of any finding in a table that has no such column
COLUMNS = ["column", "outcome", "students", "value", "share of the others"]


def find_artefacts(features: pd.DataFrame, grade: pd.Series | None) -> pd.DataFrame:
    """A row for each such column: all `students` with that `outcome` have that `value`. Labels give none."""
    found = []
    if grade is not None and FEWEST <= (lowest := (grade == grade.min()).to_numpy()).sum() < len(grade) / 2:
        numbers, others = features.select_dtypes("number"), grade.to_numpy()[~lowest]
        for name in numbers.columns[numbers[lowest].nunique(dropna=False) == 1]:
            value = numbers[name][lowest].iloc[0]
            same = numbers[name][~lowest].isin([value]).to_numpy()
            by_chance = hypergeom.pmf(lowest.sum(), len(grade), lowest.sum() + same.sum(), lowest.sum())
            if by_chance * numbers.shape[1] < LEVEL and same.sum() >= FEWEST and others[same].mean() >= np.mean(others):
                found.append((name, grade.min(), lowest.sum(), value, same.mean()))
    return pd.DataFrame(found, columns=COLUMNS)


def artefacts(cohort: "Cohort") -> list[str]:
    return find_artefacts(cohort.features, cohort.grade)["column"].tolist()


def without_artefacts(cohort: "Cohort") -> "Cohort":
    found = artefacts(cohort)
    return replace(cohort, roles=replace(cohort.roles, ignore=[*cohort.roles.ignore, *found])) if found else cohort


def artefact_reasons(features: pd.DataFrame, grade: pd.Series | None) -> dict[str, str]:
    return {
        name: f"It is {'blank' if pd.isna(value) else format(value, 'g')} for all {count:,} students with the lowest "
        "grade, though that is no bad sign in the others. It seems not to have been kept for those who left."
        for name, _, count, value, _ in find_artefacts(features, grade).itertuples(index=False)
    }
