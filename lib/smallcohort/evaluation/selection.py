"""Feature selection under cross-validation: on which rows it ran, what it kept, and how steadily."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from smallcohort.data.bands import Bands, usable_bands
from smallcohort.data.cohort import Cohort
from smallcohort.evaluation.loop import Problem
from smallcohort.evaluation.parallel import compute
from smallcohort.evaluation.splits import Split, folds, student_codes
from smallcohort.models.boruta import BorutaSelector

FEWEST_IN_BAND, INNER_FOLDS, MOST_ROWS = 5, 3, 1000


@dataclass(frozen=True, eq=False)
class Banded:
    """A cohort under readable column names, with its bands, its splits, and notes on what had to be adjusted."""

    name: str
    X: pd.DataFrame
    bands: Bands
    students: np.ndarray
    kinds: dict[str, str]
    splits: list[Split]
    notes: list[str]

    @classmethod
    def of(cls, cohort: Cohort, k: int, n_splits: int) -> Self:
        """The first `n_splits` splits of repeated, stratified k-fold cross-validation."""
        students = np.arange(len(cohort.rows)) if cohort.students is None else student_codes(cohort.students)
        order = np.random.default_rng(0).permutation(students.max() + 1)
        rows = np.isin(students, order[np.cumsum(np.bincount(students)[order]) <= MOST_ROWS])
        bands = usable_bands(
            pd.Series(cohort.grade)[rows], cohort.band_edges, FEWEST_IN_BAND, pd.Series(students)[rows]
        )
        repeats = -(-n_splits // min(k, FEWEST_IN_BAND))
        splits = folds(bands.codes, k, repeats, inner=INNER_FOLDS, groups=students[rows])
        n_folds = len(splits) // repeats

        notes = [bands.note] if bands.note else []
        if not rows.all():
            notes.append(f"To keep the SVM quick, students were drawn at random up to {MOST_ROWS:,} rows.")
        if n_folds < k:
            notes.append(f"The smallest band has {n_folds} students, so there are {n_folds} folds.")
        if n_splits < n_folds:
            notes.append(f"Only {n_splits} of the {n_folds} folds are run.")

        labels = cohort.features.columns.map(cohort.label)
        names = dict(zip(cohort.features, labels if labels.is_unique else cohort.features, strict=True))
        kinds = dict.fromkeys(names.values(), "other")
        kinds |= {names[column]: kind for kind, members in reversed(cohort.groups.items()) for column in members}
        X = cohort.features[rows].rename(columns=names).reset_index(drop=True)
        return cls(cohort.name, X, bands, students[rows], kinds, splits[:n_splits], notes)

    @property
    def y(self) -> np.ndarray:
        return self.bands.codes

    def of_kind(self, kind: str) -> list[str]:
        return [name for name in self.X if self.kinds[name] == kind]

    def without_grades(self) -> Self:
        return replace(self, X=self.X.drop(columns=self.of_kind("grades")))

    def problems(self, features: str, columns_by_split: Iterable[Sequence[str]]) -> list[Problem]:
        """One problem for each split, on that split's own columns."""
        return [
            Problem(
                {"cohort": self.name, "features": features, "fold": fold}, self.X[columns], self.y, [split], "classes"
            )
            for fold, (split, columns) in enumerate(zip(self.splits, columns_by_split, strict=True))
        ]


def fit_selector(selector: BorutaSelector, X: pd.DataFrame, y: np.ndarray, students: np.ndarray) -> BorutaSelector:
    repeated = len(np.unique(students)) < len(students)
    return selector.fit(X, y, students if repeated else None)


def boruta(trees: int, seed: int) -> BorutaSelector:
    """A selector for bands. Where it confirms nothing it keeps its best feature, so that the models have an input."""
    return BorutaSelector(trees, target="classes", min_features=1, random_state=seed)


def select_in_folds(data: Banded, trees: int) -> list[BorutaSelector]:
    """A selector fitted on the training rows of each split."""
    tasks = [
        (boruta(trees, split.seed), data.X.iloc[split.train], data.y[split.train], data.students[split.train])
        for split in data.splits
    ]
    return compute(fit_selector, tasks, "Boruta")


def stability(selectors: Sequence[BorutaSelector]) -> dict[str, float]:
    """Mean numbers confirmed and tentative, and the mean Jaccard overlap of two runs' confirmed features."""
    pairs = combinations([set(selector.confirmed_) for selector in selectors], 2)
    overlaps = [len(first & second) / len(first | second) for first, second in pairs if first | second]
    return {
        "confirmed": float(np.mean([len(selector.confirmed_) for selector in selectors])),
        "tentative": float(np.mean([len(selector.tentative_) for selector in selectors])),
        "runs with none": sum(not selector.confirmed_ for selector in selectors),
        "overlap": float(np.mean(overlaps)) if overlaps else np.nan,
    }
