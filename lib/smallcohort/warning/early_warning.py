"""EarlyWarning: from last year's table and this year's to a list of who needs help."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, Self

import pandas as pd

from smallcohort.data.gradebooks.term import Term
from smallcohort.data.roles import Roles
from smallcohort.data.spelling import find_column
from smallcohort.errors import InputError, check_count
from smallcohort.warning.forecast.assessment import Assessment
from smallcohort.warning.forecast.risks import Forecast, forecast
from smallcohort.warning.forecast.weeks import by_week
from smallcohort.warning.intake.roll import POSITION
from smallcohort.warning.intake.years import Years, prepare
from smallcohort.warning.report.files import Report


@dataclass(frozen=True)
class EarlyWarning:
    """The options of `smallcohort assess`, under the same names. Nothing is stored until a report is written.

    `assess` is `prepare`, then `forecast`, then `report`. `repeats` and `seed` are those of the cross-validation.
    """

    outcome: str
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
    cohort_file: Roles | None = field(default=None, repr=False)  # its name, labels and feature groups are kept

    def __post_init__(self) -> None:
        check_count("repeats", self.repeats)
        if self.capacity is not None:
            check_count("capacity", self.capacity)

    @classmethod
    def from_roles(cls, roles: Roles, **changes: Any) -> Self:
        """With the options that a cohort file gives."""
        options = (
            roles.outcome,
            roles.pass_mark,
            roles.at_risk,
            roles.id or None,
            roles.ignore,
            roles.audit,
            roles.nominal,
        )
        later: dict[str, Any] = {"name": roles.names, "by": roles.by or None, "use": roles.use}
        return replace(cls(*options, roles.unchanged, **later, cohort_file=roles), **changes)

    def assess(self, past: pd.DataFrame, current: pd.DataFrame | None = None) -> Report:
        """Learn from `past`, test on students held out of it, and rank `current`, or else the past students."""
        years = self.prepare(past, current)
        return self.report(years, self.forecast(years))

    def assess_term(self, term: Term, as_of: date | int | str | None = None) -> Report:
        """`assess` on dated records, with both years cut at the same day. The report adds last year's curve by week."""
        term.check_up_to_date(day := term.day(as_of))
        years = self.prepare(*term.tables(day))
        return Report(Assessment(years, self.forecast(years), self.capacity, by_week(term, years)))

    def prepare(self, past: pd.DataFrame, current: pd.DataFrame | None = None) -> Years:
        """Give each column its role, leave out the unsafe ones, and bring this year's into line with last year's."""
        if not isinstance(past, pd.DataFrame) or not isinstance(current, pd.DataFrame | None):
            raise InputError("EarlyWarning takes DataFrames. Open a file with smallcohort.read_table.")
        file, later = past.attrs.get("file", ""), "" if current is None else current.attrs.get("file", "")
        roles = replace(
            self.cohort_file or Roles(file, self.outcome, Path(file).stem),
            file=file,
            later=later,
            encoding=past.attrs.get("encoding", ""),
            outcome=self.outcome,
            pass_mark=self.pass_mark,
            id=self.id or "",
            at_risk=_listed(self.at_risk),
            ignore=_listed(self.ignore),
            audit=_listed(self.group),
            unchanged=_listed(self.unchanged),
            nominal=_listed(self.nominal),
            names=_listed(self.name),
            by=self.by or "",
            use=_listed(self.use),
        )
        years = prepare(past, current, roles)
        if self.id and current is not None and years.ids.name == POSITION:
            find_column(self.id, current.columns, Path(later).name or "This year's table")
        return years

    def forecast(self, years: Years) -> Forecast:
        """Every student's risk, from a model that never saw that student."""
        return forecast(years, self.repeats, self.seed)

    def report(self, years: Years, risks: Forecast) -> Report:
        """Judge the risks, and flag as many students as there are places."""
        return Report(Assessment(years, risks, self.capacity))


def _listed(names: Any) -> list[Any]:
    return [names] if isinstance(names, str | int | float) else list(names or ())
