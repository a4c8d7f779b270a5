"""Tables that describe a cohort without showing any student's record."""

import numpy as np
import pandas as pd

from smallcohort.data.cohort import Cohort
from smallcohort.data.encoding import TableEncoder

_PARTS = 10
_MOST_BARS = 120


def overview(cohort: Cohort) -> dict[str, object]:
    """What a cohort is, how large, and how complete."""
    return {
        "data set": cohort.name,
        "data": "simulated" if cohort.simulated else "real",
        "rows": len(cohort.rows),
        "without outcome": len(cohort.table) - len(cohort.rows),
        "features": cohort.features.shape[1],
        "blank cells": int(cohort.features.isna().sum().sum()),
        "origin": cohort.roles.origin or "Your own file",
    }


def invented_students(real: pd.DataFrame, count: int = 3, seed: int = 0) -> pd.DataFrame:
    """Rows like those of `real` that belong to nobody: each column's values are drawn on their own.

    A draw that happens to equal a real row is passed over, unless the columns are so few that all do.
    """
    random = np.random.default_rng(seed)
    drawn = pd.DataFrame(
        {name: column.array.take(random.integers(len(real), size=20 * count)) for name, column in real.items()}
    )
    taken = pd.concat([real, drawn]).duplicated().to_numpy()[len(real) :]
    return drawn.iloc[np.argsort(taken, kind="stable")[:count]].reset_index(drop=True)


def blanks(cohort: Cohort) -> pd.DataFrame:
    """For each feature with blanks, the percentage that is blank in each tenth of the file."""
    blank = cohort.features.isna()
    part = pd.Series(np.arange(len(blank)) * _PARTS // len(blank) + 1, name="part")
    shares = (100 * blank.loc[:, blank.any()].groupby(part).mean()).rename(columns=cohort.label)
    return (
        shares.melt(var_name="column", value_name="percent", ignore_index=False)
        .reset_index()
        .assign(cohort=cohort.name)
    )


def grade_counts(cohort: Cohort) -> pd.DataFrame:
    """Students at each grade, at risk or not. A finely graded outcome is rounded to a hundredth of its range."""
    grade = pd.Series(cohort.grade, name="grade")
    if grade.nunique() > _MOST_BARS:
        step = np.ptp(grade) / 100
        grade = (grade / step).round() * step
    status = "No pass mark" if cohort.at_risk is None else np.where(cohort.at_risk, "At risk", "Not at risk")
    counts = grade.to_frame().assign(status=status).groupby(["grade", "status"]).size()
    return counts.reset_index(name="students").assign(cohort=cohort.name)


def encoding(cohort: Cohort) -> pd.DataFrame:
    """Each feature's kind, and the positions (from 1) of the model inputs that it becomes."""
    encoder = TableEncoder().fit(cohort.features)
    rows = []
    for source in dict.fromkeys(encoder.sources_):
        levels, positions = encoder.levels_[source], np.flatnonzero(encoder.sources_ == source) + 1
        kind = "number" if levels is None else "two values, as 0 and 1" if len(levels) <= 2 else "one-hot"
        span = f"{positions[0]}" if len(positions) == 1 else f"{positions[0]}–{positions[-1]}"
        rows.append({"encoding": kind, "feature": f"{cohort.label(cohort.features.columns[source])} ({span})"})
    return pd.DataFrame(rows).groupby("encoding")["feature"].agg(", ".join).reset_index(name="features (input number)")
