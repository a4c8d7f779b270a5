"""A cohort: a table and the roles of its columns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from smallcohort.data.intake import as_features, choose_columns, set_aside, settle, spelled_as_in
from smallcohort.data.opening import open_term as open_term
from smallcohort.data.opening import read_reference
from smallcohort.data.outcome import Outcome, read_outcome
from smallcohort.data.reading.columns import as_text
from smallcohort.data.records.term import marks_so_far
from smallcohort.data.roles import Roles, cohort_path, read_roles
from smallcohort.data.scales import as_points
from smallcohort.data.screening.identifiers import naming_columns
from smallcohort.data.spelling import match_column
from smallcohort.data.students import student_keys, tell_apart
from smallcohort.data.year import Year
from smallcohort.errors import InputError, Unsuitable


def load_cohort(name: str | Path, **options: Any) -> "Cohort":
    """Load a cohort file, or a built-in cohort by name. `options` go to a built-in table, such as `size=5000`."""
    path = cohort_path(name)
    roles = read_roles(path)
    return Cohort.open(replace(roles, options=roles.options | options), path.resolve().parent)


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """`table` is the file as read. Every other view holds only the rows that have an outcome, numbered from 0."""

    roles: Roles
    table: pd.DataFrame
    folder: Path
    year: Year  # what is known about the table
    screened: bool = True  # False for a later year group, whose outcome must not choose features

    def __repr__(self) -> str:
        return f"Cohort({self.name!r}, {len(self.rows):,} rows, outcome {self.roles.outcome!r})"

    @classmethod
    def open(cls, roles: Roles, folder: Path, year: Year | None = None) -> "Cohort":
        """Read the table that `roles` names, relative to `folder`, and check the roles against it."""
        for key in (key for key in ("file", "outcome") if not getattr(roles, key)):
            raise InputError(f"The cohort file of {roles.name} needs the key {key!r}, above any [section].")
        needed = roles if roles.private or roles.records else replace(roles, later="")
        year = year or open_term(needed, folder).on(roles.as_of)[0]
        if roles.records:
            roles = replace(roles, earlier_grades=[*roles.earlier_grades, *marks_so_far(year.table)])
        year, roles = settle(year, roles) if roles.private else (year, spelled_as_in(year, roles))
        cohort = cls(roles, year.table, folder, year)
        if cohort.rows.empty:
            raise InputError(f"No row of {roles.name} has a value in the outcome column {roles.outcome!r}.")
        return cohort

    @property
    def name(self) -> str:
        """The name to show, which says so if the data is simulated."""
        unmarked = self.simulated and "simulated" not in self.roles.name.casefold()
        return f"{self.roles.name} (simulated)" if unmarked else self.roles.name

    @property
    def notes(self) -> list[str]:
        """What was skipped or counted as missing in reading."""
        return list(self.year.notes)

    @property
    def source(self) -> str:
        """Cohorts that share students or an institution share a source, and count once as evidence."""
        return self.roles.source or self.name

    @property
    def units(self) -> pd.Series | None:
        """Each row's school or year group, where the cohort file names such a column."""
        return as_text(self.rows[self.roles.unit]) if self.roles.unit else None

    @property
    def within(self) -> pd.Series | None:
        """Each row's school or course, within which a ranking is scored."""
        return as_text(self.rows[self.roles.within]) if self.roles.within else self.units

    @property
    def for_warning(self) -> "Cohort":
        """The cohort without the features that come too late to warn, or are protected."""
        return replace(self, roles=spelled_as_in(replace(self.year, table=self.table), self.roles.for_warning))

    @property
    def simulated(self) -> bool:
        return self.roles.simulated

    @property
    def private(self) -> bool:
        """Whether any of its data comes from a user's own file."""
        return self.roles.private

    @cached_property
    def outcome(self) -> Outcome | None:
        """The outcome under the cohort file's rule for who is at risk, or None if it gives no rule."""
        if self.roles.pass_mark is None and not self.roles.at_risk:
            return None
        return read_outcome(self.table[self.roles.outcome], self.roles.pass_mark, self.roles.at_risk)

    @cached_property
    def with_outcome(self) -> pd.Index:
        """Which rows of `table` have an outcome."""
        return (self.outcome.values if self.outcome else self.table[self.roles.outcome].dropna()).index

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The rows that have an outcome, with all their columns."""
        return self.table.loc[self.with_outcome].reset_index(drop=True)

    @cached_property
    def left_out(self) -> dict[str, str]:
        """The columns that are not features, each with its reason. A user's own file is screened for ids and leaks."""
        if not (self.private and self.screened):
            return set_aside(self.roles)
        outcome = self.rows[self.roles.outcome] if self.grade is None else self.grade
        return choose_columns(replace(self.year, table=self.rows), self.roles, outcome, self.at_risk)

    @cached_property
    def features(self) -> pd.DataFrame:
        """The columns that a model may use: letter grades as points, nominal codes as text."""
        features = self.rows.drop(columns=list(self.left_out))
        if features.columns.empty:
            raise InputError(f"{self.name} has no column left to predict from: {self.left_out}")
        return as_features(features, self.roles)

    @cached_property
    def grade(self) -> pd.Series | None:
        """The outcome as a number (letters as points), or None if it is a label."""
        if self.outcome:
            return None if self.outcome.grade is None else self.outcome.grade.reset_index(drop=True)
        column = as_points(self.rows[self.roles.outcome])
        return column.astype(float) if column.dtype.kind in "iuf" else None

    @property
    def pass_mark(self) -> float | None:
        """The lowest passing value of `grade`, or None if the cohort has no pass mark."""
        return self.outcome.pass_mark if self.outcome else None

    @cached_property
    def at_risk(self) -> pd.Series | None:
        """True below the pass mark or with an at-risk label; None if the cohort file gives neither."""
        return self.outcome.at_risk.reset_index(drop=True) if self.outcome else None

    @cached_property
    def classes(self) -> pd.Series:
        """The outcome as text, with one spelling for each label."""
        typed = as_text(self.rows[self.roles.outcome])
        return typed.groupby(self.outcome.values.to_numpy()).transform("first") if self.outcome else typed

    @cached_property
    def band_edges(self) -> list[float]:
        """The lowest grade of each band but the first: the cohort file's `bands`, or else the quartiles."""
        if self.roles.bands or self.grade is None:
            return list(self.roles.bands)
        quartiles = self.grade.quantile([0.25, 0.5, 0.75], interpolation="higher")
        return sorted(set(quartiles[quartiles > self.grade.min()]))

    @cached_property
    def bands(self) -> pd.Series | None:
        """Each row's grade band, from 0 for the lowest; None without a numeric outcome."""
        return None if self.grade is None else pd.Series(np.digitize(self.grade, self.band_edges), name="band")

    @property
    def students(self) -> pd.Series | None:
        """Each row's student id, or None without an id column."""
        return student_keys(self.rows[self.roles.id]) if self.roles.id else None

    @cached_property
    def student_codes(self) -> np.ndarray:
        """Each row's student, numbered from 0. The rows of one student stay on one side of every split."""
        return tell_apart(self.rows, self.roles.id, naming_columns(self.left_out))

    @property
    def earlier_grades(self) -> list[str]:
        """The earlier grades among the features, oldest first."""
        names = self._used(self.roles.earlier_grades)
        if text := [name for name in names if self.features[name].dtype.kind not in "iuf"]:
            raise InputError(f"The earlier grade {text[0]!r} holds neither numbers nor letter grades.")
        return names

    @property
    def from_marks(self) -> list[str]:
        """The earlier grades, and the other features that derive from marks or tests."""
        return list(dict.fromkeys([*self.earlier_grades, *self._used(self.roles.from_marks)]))

    @property
    def groups(self) -> dict[str, list[str]]:
        """Feature groups that have members, with the earlier grades as "grades"."""
        groups = {"grades": self.earlier_grades} | {
            name: self._used(names) for name, names in self.roles.groups.items()
        }
        return {name: members for name, members in groups.items() if members}

    @cached_property
    def later(self) -> "Cohort | None":
        """The next year group, under the same roles; None if there is none, or its outcomes are not known yet."""
        if not self.roles.later:
            return None
        if self.private and not self.later_year.knows(self.roles.outcome):
            return None
        roles = replace(self.roles, file=self.roles.later, later="", older_files=[], kinds={}, due={})
        roles = replace(roles, id=match_column(roles.id, self.later_year.table) or "")
        return replace(Cohort.open(roles, self.folder, self.later_year), screened=False)

    @cached_property
    def later_year(self) -> Year:
        """The next year group as read, with or without its outcomes."""
        roles = self.roles
        alone = replace(roles, file=roles.later, later="", older_files=[])
        return open_term(roles if roles.private or roles.records else alone, self.folder).on(roles.as_of)[-1]

    def label(self, column: str) -> str:
        """A column's readable name. A dummy such as `Mjob=at_home` gives `Mother's job: at home`."""
        source, _, category = column.partition("=")
        if column not in self.table.columns and source in self.table.columns:
            return f"{self.label(source)}: {category.replace('_', ' ')}"
        return self.roles.label(column)

    @property
    def readable_features(self) -> pd.DataFrame:
        """`features` under their readable names, unless two would share one."""
        labels = self.features.columns.map(self.label)
        return self.features.set_axis(labels, axis=1) if labels.is_unique else self.features

    def read(self, reference: str, text: Iterable[str] = ()) -> pd.DataFrame:
        """Any table that the cohort file names."""
        return read_reference(reference, self.roles, self.folder, text)

    def lacks(self, need: str) -> str | None:
        """In words, the part named by `need` if the cohort does not have it."""
        value = getattr(self.roles if need in ("items", "transcript", "later", "records") else self, need)
        return None if isinstance(value, pd.Series) or value else NEEDS[need]

    def _used(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self.left_out]


NEEDS = {
    "grade": "a numeric outcome",
    "bands": "a numeric outcome",
    "at_risk": "a pass mark or at-risk labels",
    "earlier_grades": "earlier grades",
    "groups": "feature groups",
    "units": "a column of schools or year groups",
    "later": "a later year group",
    "records": "dated records",
    "items": "item answers",
    "transcript": "a transcript",
}


def having(cohorts: Iterable[Cohort], *needs: str) -> list[Cohort]:
    """The cohorts that have all of `needs`, which are keys of `NEEDS`. Raises `Unsuitable` if there is none."""
    gaps = {cohort: next(filter(None, map(cohort.lacks, needs)), None) for cohort in cohorts}
    if all(gaps.values()):
        raise Unsuitable("; ".join(f"{cohort.name} lacks {gap}" for cohort, gap in gaps.items()) + ".")
    return [cohort for cohort, gap in gaps.items() if gap is None]
