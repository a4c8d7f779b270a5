"""EarlyWarning: from last year's table and this year's to a list of who needs help."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, Self, TypeAlias

import pandas as pd

from smallcohort.data.opening import term_of
from smallcohort.data.records.term import Term
from smallcohort.data.roles import Roles
from smallcohort.data.spelling import find_column
from smallcohort.data.year import Year
from smallcohort.errors import InputError, Unsuitable, check_count
from smallcohort.warning.forecast.assessment import Assessment
from smallcohort.warning.forecast.listing import RuleList
from smallcohort.warning.forecast.risks import Forecast, forecast
from smallcohort.warning.forecast.weeks import by_week
from smallcohort.warning.intake.first_year import prepare_first
from smallcohort.warning.intake.roll import POSITION
from smallcohort.warning.intake.years import TooFew, Years, prepare
from smallcohort.warning.report.files import Report

Tables: TypeAlias = pd.DataFrame | list[pd.DataFrame]

# Each option's key in a cohort file.
LISTS = {name: name for name in ("at_risk", "ignore", "nominal", "unchanged", "use", "long")} | {
    "group": "audit",
    "name": "names",
    "marks": "earlier_grades",
}
OPTIONS = LISTS | {name: name for name in ("outcome", "pass_mark", "id", "by", "course")}


@dataclass(frozen=True)
class EarlyWarning:
    """The options of `smallcohort assess`, under the same names. Nothing is stored until a report is written.

    `assess` is `prepare`, then `forecast`, then `report`. It returns a `Report`.

    Parameters
    ----------
    outcome : the column to predict. A first year's list needs none.
    pass_mark : the lowest passing grade, a number or a letter.
    at_risk : in place of a pass mark, the outcomes that count as at risk.
    id : the column that identifies a student.
    ignore : columns to leave out.
    group : columns to count errors by, and not to predict from.
    nominal : columns whose numbers are codes for categories.
    unchanged : columns that mean what they did last year, however they look.
    capacity : how many students to flag. By default, as many as are expected to be at risk.
    repeats : how often the five-fold cross-validation is run.
    seed : the seed of the cross-validation.
    name : the columns of a student's name.
    by : a column of classes or teachers, each of which gets its own page.
    use : circumstances to predict from, and to quote beside names.
    cohort_file : the keys of a cohort file that have no option here. `from_roles` sets it.
    long : with one row a mark, the columns of the assignment, the mark and any maximum.
    marks : the earlier marks, oldest first. By default all, in the file's order.
    course : with one row a student and course, the course's column.
    """

    outcome: str = ""
    pass_mark: float | str | None = None
    at_risk: Sequence[str | float] = ()
    id: str | None = None
    ignore: Sequence[str] = ()
    group: Sequence[str] = ()
    nominal: Sequence[str] = ()
    unchanged: Sequence[str] = ()
    capacity: int | None = None
    repeats: int = 2
    seed: int = 0
    name: Sequence[str] = ()
    by: str | None = None
    use: Sequence[str] = ()
    cohort_file: Roles | None = field(default=None, repr=False)  # for the keys that have no option here
    long: Sequence[str] = ()
    marks: Sequence[str] = ()
    course: str | None = None

    def __post_init__(self) -> None:
        check_count("repeats", self.repeats)
        if self.capacity is not None:
            check_count("capacity", self.capacity)

    @classmethod
    def from_roles(cls, roles: Roles, **changes: Any) -> Self:
        """With the options that a cohort file gives."""
        roles = roles.for_warning
        options = {option: getattr(roles, key) for option, key in OPTIONS.items()}
        return cls(**options | changes, cohort_file=roles)

    def assess(self, past: Tables | None = None, current: pd.DataFrame | None = None) -> Report:
        """Learn from `past`, test on students held out of it, and rank `current`, or else the past students.

        `past` may be a list of years, oldest first. With no past, or one too small, the marks alone rank `current`.
        """
        if current is None and not self.outcome and isinstance(past, pd.DataFrame):
            past, current = None, past
        return self._assess(self._read(past, current), first_year=past is None)

    def assess_term(self, term: Term, as_of: date | int | str | None = None) -> Report:
        """`assess` on dated records, with both years cut at the same day. The report adds last year's curve by week."""
        return self._assess(term.on(as_of), term.first_year, term)

    def prepare(self, past: Tables | Year, current: pd.DataFrame | Year | None = None) -> Years:
        """Give each column its role, leave out the unsafe ones, and bring this year's into line with last year's."""
        last, *later = self._read(past, current)
        this, roles = later[0] if later else None, self._roles
        if not self.outcome:
            raise InputError("Name the `outcome` to learn from the past, or give only this year's table.")
        files: dict[str, Any] = {"file": last.file, "later": this.file if this else "", "encoding": last.encoding}
        files["older_files"] = list(filter(None, last.older_files))
        years = prepare(last, this, replace(roles, name=roles.name or Path(last.file).stem, **files))
        if self.id and this and years.ids.name == POSITION:
            find_column(self.id, this.table, this.name)
        return years

    def forecast(self, years: Years) -> Forecast:
        """Every student's risk, from a model that never saw that student."""
        return forecast(years, self.repeats, self.seed)

    def report(self, years: Years, risks: Forecast) -> Report:
        """Judge the risks, and flag as many students as there are places."""
        return Report(Assessment(years, risks, self.capacity))

    @property
    def _roles(self) -> Roles:
        options: dict[str, Any] = {key: getattr(self, option) for option, key in OPTIONS.items()}
        options |= {key: _listed(options[key]) for key in LISTS.values()}
        options |= {key: options[key] or "" for key in ("outcome", "id", "by", "course")}
        return replace(self.cohort_file or Roles(), **options)

    def _read(self, past: Tables | Year | None, current: pd.DataFrame | Year | None) -> list[Year]:
        """The past as one year, and then this year, of those that are given."""
        *older, last = past if isinstance(past, list | tuple) and past else [past]
        given: list[Any] = [each for each in (last, current) if each is not None]
        if not given:
            raise InputError("Give a past year's table, this year's, or both.")
        if isinstance(given[0], Year):
            return given
        roles = replace(self._roles, file="")
        return term_of(given, roles, older).on(None if roles.records else roles.as_of)

    def _assess(self, read: list[Year], first_year: bool, term: Term | None = None) -> Report:
        if first_year:
            return self._by_marks(read[0], [])
        try:
            years = self.prepare(*read)
        except TooFew as error:
            with suppress(Unsuitable):  # without this year's marks, the small past is what to tell of
                if read[1:]:
                    return self._by_marks(read[1], [f"The past is too small to learn from, and was not used. {error}"])
            raise
        weeks = by_week(term, years) if term and years.as_of else None
        return Report(Assessment(years, self.forecast(years), self.capacity, weeks))

    def _by_marks(self, this: Year, cautions: list[str]) -> Report:
        roles = self._roles.respelled(this.find) if cautions else self._roles  # they may name a small past's columns
        name = roles.name or Path(this.file).stem
        roles = replace(roles, name=name, file="", older_files=[], later=this.file, encoding=this.encoding)
        return Report(RuleList(prepare_first(this, roles, cautions), self.capacity))


def _listed(names: Any) -> list[Any]:
    return [names] if isinstance(names, str | int | float) else list(names or ())
