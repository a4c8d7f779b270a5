"""Feature selection under cross-validation: on which rows it ran, and which columns each split gets."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from smallcohort.compute.parallel import compute
from smallcohort.data.bands import Bands, bands_of
from smallcohort.data.cohort import Cohort
from smallcohort.evaluation.loop import Problem
from smallcohort.evaluation.splits import Split, folds
from smallcohort.models.boruta import BorutaSelector
from smallcohort.reprs import Short
from smallcohort.studies.boruta.ordinary import OrdinaryBoruta

Selector = TypeVar("Selector", BorutaSelector, OrdinaryBoruta)


@dataclass(frozen=True, eq=False, repr=False)
class Banded(Short):
    """A cohort under readable column names, with its bands, its splits, and notes on what had to be adjusted."""

    name: str
    X: pd.DataFrame
    bands: Bands
    students: np.ndarray
    kinds: dict[str, str]
    splits: list[Split]
    notes: list[str]

    @classmethod
    def of(
        cls, cohort: Cohort, k: int, n_splits: int, inner: int = 3, fewest_in_band: int = 5, most_rows: int = 1000
    ) -> Self:
        """The first `n_splits` splits of repeated, stratified k-fold cross-validation."""
        students = cohort.student_codes
        order = np.random.default_rng(0).permutation(students.max() + 1)
        rows = np.isin(students, order[np.cumsum(np.bincount(students)[order]) <= most_rows])
        bands = bands_of(cohort, fewest_in_band, rows)
        n_folds = len(folds(bands.codes, k, groups=students[rows]))
        splits = folds(bands.codes, k, math.ceil(n_splits / n_folds), inner=inner, groups=students[rows])[:n_splits]

        notes = [bands.note] if bands.note else []
        if not rows.all():
            notes.append(f"To keep the SVM quick, students were drawn at random up to {most_rows:,} rows.")
        if n_folds < k:
            notes.append(f"The smallest band has {n_folds} students, so there are {n_folds} folds.")
        if n_splits < n_folds:
            notes.append(f"Only {n_splits} of the {n_folds} folds are run.")

        names = dict(zip(cohort.features, cohort.readable_features, strict=True))
        kinds = dict.fromkeys(names.values(), "other")
        kinds |= {names[column]: kind for kind, members in reversed(cohort.groups.items()) for column in members}
        X = cohort.features[rows].rename(columns=names).reset_index(drop=True)
        return cls(cohort.name, X, bands, students[rows], kinds, splits, notes)

    @property
    def y(self) -> np.ndarray:
        return self.bands.codes

    def of_kind(self, kind: str) -> list[str]:
        return [name for name in self.X if self.kinds[name] == kind]

    def without_grades(self) -> Self:
        return replace(self, X=self.X.drop(columns=self.of_kind("grades")))

    def problems(self, features: str, columns: Sequence[str] | None = None) -> list[Problem]:
        """One problem for each split, on these columns or on all."""
        return self.problems_by_split(features, [list(self.X if columns is None else columns)] * len(self.splits))

    def problems_by_split(self, features: str, columns_by_split: Iterable[Sequence[str]]) -> list[Problem]:
        """One problem for each split, on that split's own columns."""
        return [
            Problem(
                {"cohort": self.name, "features": features, "fold": fold}, self.X[columns], self.y, [split], "classes"
            )
            for fold, (split, columns) in enumerate(zip(self.splits, columns_by_split, strict=True))
        ]


def select(
    selector: Selector, tables: Iterable[tuple[pd.DataFrame, np.ndarray, np.ndarray]], seeds: Iterable[int]
) -> list[Selector]:
    """A copy of the selector fitted on each (features, bands, students), with that table's seed."""
    pairs = zip(tables, seeds, strict=True)
    tasks = [(clone(selector).set_params(random_state=seed), X, y, students) for (X, y, students), seed in pairs]
    return compute(_fit, tasks, "Boruta")


def select_in_folds(data: Banded, selector: Selector) -> list[Selector]:
    """The selector fitted on the training rows of each split."""
    tables = [(data.X.iloc[each.train], data.y[each.train], data.students[each.train]) for each in data.splits]
    return select(selector, tables, [split.seed for split in data.splits])


def _fit(selector: Selector, X: pd.DataFrame, y: np.ndarray, students: np.ndarray) -> Selector:
    repeated = len(np.unique(students)) < len(students)
    return selector.fit(X, y, students if repeated else None)
