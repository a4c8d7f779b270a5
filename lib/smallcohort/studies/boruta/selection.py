"""Feature selection under cross-validation: on which rows it ran, what it kept, and how steadily."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from smallcohort.compute.parallel import compute
from smallcohort.data.bands import Bands, bands_of
from smallcohort.data.cohort import Cohort
from smallcohort.evaluation.loop import Problem
from smallcohort.evaluation.splits import Split, first_folds, folds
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
        splits = first_folds(bands.codes, k, n_splits, inner=inner, groups=students[rows])
        n_folds = len(folds(bands.codes, k, groups=students[rows]))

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

    def overview(self) -> dict[str, object]:
        sizes = np.bincount(self.y)
        table = {
            "cohort": self.name,
            "rows": len(self.y),
            "features": self.X.shape[1],
            "bands": " / ".join(self.bands.names),
        }
        return table | {"rows by band": " / ".join(map(str, sizes)), "largest band": sizes.max() / len(self.y)}

    def attributes(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"cohort": self.name, "feature": name, "kind": kind, "values": self.X[name].nunique()}
            for name, kind in self.kinds.items()
        )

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


def select_on_all_rows(cohorts: Sequence[Banded], selector: Selector) -> list[Selector]:
    return select(selector, [(data.X, data.y, data.students) for data in cohorts], [0] * len(cohorts))


def select_in_folds(data: Banded, selector: Selector) -> list[Selector]:
    """The selector fitted on the training rows of each split."""
    tables = [(data.X.iloc[each.train], data.y[each.train], data.students[each.train]) for each in data.splits]
    return select(selector, tables, [split.seed for split in data.splits])


def confirmed_by_year(
    years: Sequence[Cohort], columns: pd.Index, selector: Selector, shuffled: bool = False
) -> pd.DataFrame:
    """Which of `columns` are confirmed in each year group, with its own bands or with those shuffled."""
    bands = [np.asarray(year.bands) for year in years]
    bands = [np.random.default_rng(seed).permutation(y) if shuffled else y for seed, y in enumerate(bands)]
    tables = [(year.features[columns], y, np.arange(len(y))) for year, y in zip(years, bands, strict=True)]
    fitted = select(selector, tables, range(len(years)))
    return pd.DataFrame([columns.isin(each.confirmed_) for each in fitted], columns=columns)


def decisions(runs: Mapping[tuple[str, str, str], Sequence[Any]], cohorts: Iterable[Banded]) -> pd.DataFrame:
    """Whether each `feature` is `confirmed` in each `split`, for runs under (`cohort`, `features`, `method`)."""
    kinds = {data.name: data.kinds for data in cohorts}
    return pd.DataFrame(
        {"cohort": name, "features": variant, "method": method, "split": split, "feature": feature}
        | {"kind": kinds[name][feature], "confirmed": feature in selector.confirmed_}
        for (name, variant, method), selectors in runs.items()
        for split, selector in enumerate(selectors)
        for feature in selector.feature_names_in_
    )


def frequencies(decided: pd.DataFrame) -> pd.DataFrame:
    """From `decisions`, to draw: the share of splits that confirm each feature, leaving out those that none does."""
    shares = decided.groupby(["cohort", "features", "method", "feature"], sort=False)["confirmed"].mean().reset_index()
    often = shares.groupby(["cohort", "features", "feature"])["confirmed"].transform("sum")
    ever = shares.assign(often=often)[(often > 0) | (often.max() == 0)]
    ever = ever.sort_values(["cohort", "features", "often"], ascending=[True, True, False]).drop(columns="often")
    return ever.assign(panel=ever["cohort"] + ": " + ever["features"].str.lower())


def _fit(selector: Selector, X: pd.DataFrame, y: np.ndarray, students: np.ndarray) -> Selector:
    repeated = len(np.unique(students)) < len(students)
    return selector.fit(X, y, students if repeated else None)


def stability(selectors: Sequence[Selector]) -> dict[str, float]:
    """Mean numbers confirmed and tentative, and the mean Jaccard overlap of two runs' confirmed features."""
    pairs = combinations([set(selector.confirmed_) for selector in selectors], 2)
    overlaps = [len(first & second) / len(first | second) for first, second in pairs if first | second]
    return {
        "confirmed": float(np.mean([len(selector.confirmed_) for selector in selectors])),
        "tentative": float(np.mean([len(selector.tentative_) for selector in selectors])),
        "runs with none": sum(not selector.confirmed_ for selector in selectors),
        "overlap": float(np.mean(overlaps)) if overlaps else np.nan,
    }
