"""The one way in, for the studies and the early warning alike.

1. `tidy` gives a table one row a student.
2. `records.term.Term` adds what the dated records say on a day.
3. `settle` finds the columns that the roles name, gives each a kind, and blanks impossible values.
4. `choose_columns` says which columns no model may use, and why.
"""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from smallcohort.data.gradebooks.long_form import by_student, final_item
from smallcohort.data.joining import merged
from smallcohort.data.outcome import read_outcome
from smallcohort.data.reading.columns import as_text
from smallcohort.data.reading.formats import cell_text
from smallcohort.data.records.marks import HANDED_IN, SO_FAR
from smallcohort.data.roles import Roles
from smallcohort.data.scales import as_points
from smallcohort.data.screening import screen
from smallcohort.data.screening.identifiers import NAME, find_id, identifier_reason, naming_columns
from smallcohort.data.screening.impossible import without_impossible
from smallcohort.data.screening.kinds import MARK, correlations, kinds_of, standing
from smallcohort.data.spelling import find_column, match_column, match_columns, names_an_id, squeeze
from smallcohort.data.students import LEAST_TOLD_APART, hides_students, tell_apart
from smallcohort.data.year import Year
from smallcohort.errors import InputError


def tidy(table: pd.DataFrame, roles: Roles, first: Year | None = None) -> Year:
    """Without the rows that `[skip]` names, reshaped if it is long, and merged. Other years follow the `first`."""
    year = Year.of(table)
    for name, values in roles.skip.items():
        if column := match_column(name, year.table) if first else find_column(name, year.table, year.name):
            skipped = as_text(year.table[column]).isin(list(map(cell_text, values)))
            year = year.without(skipped, "named under [skip]")
    if year.table.empty:
        raise InputError(f"[skip] leaves no row of {year.name}.")
    year = by_student(year, roles, first) if roles.private else year
    return merged(year, roles, strict=not (first or roles.records))


def settle(year: Year, roles: Roles) -> tuple[Year, Roles]:
    """Each column has its kind, and a value that cannot be right is blank."""
    roles = spelled_as_in(year, roles)
    others, least = year.table.drop(columns=roles.outcome, errors="ignore"), LEAST_TOLD_APART if roles.outcome else 1
    roles = replace(roles, id=roles.id or find_id(others, least))
    if roles.outcome and roles.outcome in [roles.id, *roles.ignore, *roles.audit, *roles.names, *roles.earlier_grades]:
        raise InputError(f"{roles.outcome!r} is the outcome, so it cannot also be the id, a group, a mark or ignored.")
    if not roles.outcome:
        success = standing(year, roles)
    elif roles.at_risk:
        success = ~read_outcome(year.table[roles.outcome], at_risk=roles.at_risk).at_risk
    else:
        year = without_impossible(year, {roles.outcome: MARK})
        success = pd.to_numeric(as_points(year.table[roles.outcome]), errors="coerce").dropna()
    kinds = kinds_of(year, roles, success)
    return without_impossible(replace(year, kinds=kinds), kinds), roles


def choose_columns(
    year: Year, roles: Roles, outcome: pd.Series, at_risk: pd.Series | None, unset: Collection[str] = ()
) -> dict[str, str]:
    """Each column to leave out, with its reason. `outcome` holds the grades or labels of the rows that have one.

    Where the outcome is a sum of columns one part must go, and that is one of those `unset` this year if possible.
    """
    reasons = ruled_out(year, roles)
    candidates = sorted((name for name in year.table if name not in reasons), key=unset.__contains__)
    unsafe = screen(year.table[candidates], outcome, at_risk)
    rows = year.table.loc[outcome.index]
    if suspects := hides_students(rows[candidates], outcome):  # unless the rows of each student are known already
        students = tell_apart(
            rows,
            roles.id if roles.id in rows else "",
            [name for name in naming_columns(reasons | unsafe) if name in rows],
        )
        first = ~pd.Series(students).duplicated().to_numpy()
        suspects = hides_students(rows.loc[first, suspects], outcome[first])
    for name in suspects:
        if name not in unsafe or identifier_reason(rows[name]):  # a leak has one outcome for each value too
            raise InputError(
                f"The rows of {year.name} do not seem to be students: each value of {name!r} repeats, with one "
                f'outcome. If it identifies them, add --id "{name}"; and if each row is one mark, name the '
                "columns with --long ITEM MARK. Otherwise --ignore it."
            )
    return reasons | unsafe


def ruled_out(year: Year, roles: Roles) -> dict[str, str]:
    """The columns that the export's own headers, the day or the roles keep from the models."""
    reasons = dict.fromkeys(undeclared(year, roles), "It is a mark with no day under [due], so it may be a late one.")
    for name in roles.due if year.day is not None else ():
        if roles.due_day(name) > (year.day or 0):
            reasons[name] = f"It is not known before day {roles.due_day(name)}."
    return reasons | year.headers.left_out | set_aside(roles)


def undeclared(year: Year, roles: Roles) -> list[str]:
    """Where records are cut at a day: the marks in the students' table that may have been given after it."""
    known = {*year.dated, *roles.due, *year.headers.left_out, *set_aside(roles)}
    return [name for name, kind in year.kinds.items() if year.day is not None and kind == MARK and name not in known]


def set_aside(roles: Roles) -> dict[str, str]:
    """The columns whose role keeps them from the models, each with its reason."""
    reasons = dict.fromkeys(roles.ignore, "You asked to ignore it.")
    reasons |= {name: "It is known too late." for name in roles.too_late if name in roles.ignore}
    reasons |= {name: "It is audited, and not used to predict." for name in roles.audit if name not in roles.use}
    reasons |= dict.fromkeys(roles.names, NAME)
    reasons |= {roles.unit: "It names the school or year group."} if roles.unit else {}
    return reasons | ({roles.id: "It is the student id."} if roles.id else {}) | {roles.outcome: "It is the outcome."}


def earlier_marks(year: Year, roles: Roles, at_risk: pd.Series) -> list[str]:
    """Oldest first: those that the roles name, or else the table's own if higher is better; then the running averages.

    Their direction is judged of all together, since choosing single columns by the outcome would flatter the model.
    """
    others = {*year.dated, *year.headers.left_out, *set_aside(roles), *roles.nominal}
    own = [name for name, kind in year.kinds.items() if kind == MARK and name not in others and name in year.table]
    marks = correlations(as_features(year.table[own], roles), at_risk)
    found = roles.earlier_grades or (list(marks.index) if marks.sum() < 0 else [])
    averages = [name for ending in (HANDED_IN, SO_FAR) for name in year.summaries if name.endswith(ending)]
    return [name for name in found if name not in averages] + averages


def spelled_as_in(year: Year, roles: Roles) -> Roles:
    """The roles with each column spelled as the table spells it. A column that it lacks is refused."""
    table, page = year.table, year.guessed_encoding
    where = f"{year.name}, read as {page} for want of an --encoding," if page else year.name

    def find(name: str) -> str:
        return year.find(name) or find_column(name, table.columns, where)

    student, _, marks, *_ = year.long or ["", "", ""]
    outcome = roles.outcome and (final_item(year) if squeeze(roles.outcome) == squeeze(marks) else find(roles.outcome))
    if f"{outcome} (2)" in table:
        raise InputError(f"Two columns are headed {outcome!r}. Rename the one that is not the outcome.")
    return replace(
        roles.respelled(find),
        outcome=outcome,
        id=find(roles.id) if roles.id else student,
        course=roles.course and find(roles.course),
        unit=roles.unit and find(roles.unit),
        within=roles.within and find(roles.within),
        names=list(match_columns(roles.names, table.columns).values()),  # last year's table need not have them
    )


def nominal_columns(table: pd.DataFrame, roles: Roles) -> list[str]:
    """The columns whose numbers are codes: those named so, and those headed like `Course ID`."""
    return [name for name in table if name in [*roles.nominal, roles.course] or names_an_id(name)]


def as_features(table: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """The table with nominal codes as text, and ordered marks as points."""
    ordered = {name: as_points(table[name]) for name in table.select_dtypes("category")}
    return table.assign(**ordered | {name: as_text(table[name]) for name in nominal_columns(table, roles)})
