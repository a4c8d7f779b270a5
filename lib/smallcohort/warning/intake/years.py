"""Last year's students to learn from and this year's to rank, with only the columns that are safe to use."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from smallcohort.data.features import as_features, nominal_columns, set_aside, spelled_as_in
from smallcohort.data.gradebooks.headers import Headers, read_headers
from smallcohort.data.gradebooks.long_form import by_student
from smallcohort.data.outcome import Outcome, read_outcome
from smallcohort.data.reading.columns import as_text
from smallcohort.data.roles import Roles
from smallcohort.data.scales import scale_of
from smallcohort.data.screening import identifiers, screen
from smallcohort.data.screening.artefacts import artefact_reasons
from smallcohort.data.screening.codes import without_codes
from smallcohort.data.screening.sensitive import sensitive_columns
from smallcohort.data.screening.totals import running_totals
from smallcohort.data.students import tell_apart
from smallcohort.errors import InputError, Unsuitable
from smallcohort.warning.intake import alignment, roll
from smallcohort.warning.intake.comparability import INFORMATIVE, compare_years
from smallcohort.warning.intake.people import People, people

LEAST_STUDENTS = 30
LEAST_IN_CLASS = 5
SENSITIVE = "It is headed as a protected characteristic, so it is audited, and not used to predict."


@dataclass(frozen=True, eq=False, repr=False)
class Years:
    """`past`, `outcome`, `students` and `audit` share their rows: the past ones that have an outcome."""

    roles: Roles  # as worked out: columns spelled as in the file, and unsafe ones ignored
    table: pd.DataFrame  # those rows with every column, as read
    past: pd.DataFrame
    outcome: Outcome
    students: np.ndarray  # a code for each row; rows with one code stay on one side of a split
    audit: pd.DataFrame
    past_roll: roll.Roll
    ranked_roll: roll.Roll  # of the rows to rank: this year's, or else last year's
    titles: dict[str, str]
    left_out: dict[str, str]
    without_outcome: list[str]  # who, for each past row that has none
    notes: list[str]
    people: People
    withheld: pd.DataFrame  # past features that are audited in place of being used, because of their header
    maxima: dict[str, float]
    as_of: tuple[int, str | None] | None = None  # the day on which dated records were cut, and its date
    lost: list[str] = field(default_factory=list)  # columns that told much last year, and cannot be used this year
    current: pd.DataFrame | None = None
    cautions: list[str] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)  # columns in use that may mean something else this year
    other_reading: pd.DataFrame | None = None  # `current` as it would be if they do

    def __repr__(self) -> str:
        students = f"{self.past_students:,} past students, {self.students_to_rank:,} to rank"
        return f"Years({students}, {self.past.shape[1]} columns)"

    @property
    def ranked(self) -> pd.DataFrame:
        """The features of the rows to rank."""
        return self.past if self.current is None else self.current

    @property
    def ids(self) -> pd.Series:
        return self.ranked_roll.ids

    @property
    def past_students(self) -> int:
        return self.past_roll.size

    @property
    def students_to_rank(self) -> int:
        return self.ranked_roll.size

    def label(self, column: str) -> str:
        return self.roles.label(column if column in self.roles.labels else self.titles.get(column, column))


def prepare(table: pd.DataFrame, current: pd.DataFrame | None, roles: Roles) -> Years:
    """Give each column its role, and check that there is enough to learn from."""
    notes: list[str] = []
    facts, named = table.attrs, roles.names
    table, roles, old = _tidied(table, roles, "Last", notes)
    roles, summaries = _spelled(roles, table), facts.get("summaries", [])
    sensitive = [name for name in sensitive_columns(table) if name not in set_aside(roles)]
    roles = replace(roles, audit=list(dict.fromkeys([*roles.audit, *sensitive])))
    sensitive = [name for name in sensitive if name not in roles.use]
    cleaned, codes = without_codes(table.drop(columns=summaries))
    table = pd.concat([cleaned, table[summaries]], axis=1)[table.columns] if summaries else cleaned
    notes += [f"Last year's file: {note}" for note in codes]
    name = roles.labels.get(roles.outcome, old.titles[roles.outcome])
    outcome = read_outcome(table[roles.outcome].rename(name), roles.pass_mark, roles.at_risk)
    rows, unset = table.loc[outcome.values.index], dict[str, str]()
    if current is not None:
        current, _, new = _tidied(current, roles, "This", notes)
        pairs, unset = alignment.pair_columns(rows, current, old, new)

    left_out = old.left_out | set_aside(roles) | dict.fromkeys(sensitive, SENSITIVE)
    # Where the outcome is a sum of columns, screening drops the last. That should be one that this year lacks anyway.
    candidates = sorted(table.columns.drop(list(left_out)), key=unset.__contains__)
    unsafe = screen(table[candidates], outcome.values, outcome.at_risk)
    unsafe = artefact_reasons(rows[candidates], outcome.grade) | unsafe
    names = identifiers.naming_columns(unsafe)
    students = tell_apart(rows, roles.id, names)
    _require_enough(outcome, students)
    unset = {name: reason for name, reason in unset.items() if name in candidates}
    left_out = running_totals(rows[candidates], unset) | unset | left_out | unsafe

    features = rows.drop(columns=list(left_out))
    lasting = [name for name in unsafe if name not in facts.get("dated", [])]  # the others depend on the day
    roles = replace(roles, ignore=[*roles.ignore, *lasting], nominal=nominal_columns(features, roles))
    past_roll = roll.call(rows, roles.id, names)
    distinct = {
        name: old.titles[group[0]] for group in alignment.by_title(old).values() if len(group) == 1 for name in group
    }
    years = Years(
        roles=roles,
        table=rows,
        past=_for_model(features, roles),
        outcome=outcome,
        students=students,
        audit=rows[roles.audit].reset_index(drop=True),
        past_roll=past_roll,
        ranked_roll=past_roll,
        titles=distinct,
        left_out=left_out,
        without_outcome=roll.named(table.drop(rows.index), roles.id, names),
        notes=notes + past_roll.notes("Last"),
        people=people(
            *((rows, roles, named, "The table") if current is None else (current, roles, named, "This year's table"))
        ),
        withheld=_for_model(rows[sensitive], roles),
        maxima=old.maxima,
        as_of=(facts["day"], facts["date"]) if "day" in facts else None,
    )
    if current is not None:
        unfinished = any(rows[name].dtype.kind in "iuf" and "still empty" in reason for name, reason in unset.items())
        years = _with_this_year(
            years, current, {name: pairs[name] for name in features}, (old, new), unfinished, summaries
        )
        gone = [name for name in [*unset, *features] if name not in years.past and name not in unsafe]
        years = replace(years, lost=_telling(rows[gone], outcome))
        years = _with_roll(years, current, names)
    left_out = {name: years.left_out[name] for name in table if name in years.left_out and name != roles.outcome}
    if years.past.columns.empty:
        reasons = " ".join(f"{name!r}: {reason}" for name, reason in list(left_out.items())[-4:])
        raise Unsuitable(f"No column is left to predict {roles.outcome!r} from. {reasons}".strip())
    # A note on an audited column would quote its rarest values.
    notes = [note for note in years.notes if not any(f"In {name!r}," in note for name in roles.audit)]
    return replace(years, left_out=left_out, notes=notes)


def _tidied(table: pd.DataFrame, roles: Roles, year: str, notes: list[str]) -> tuple[pd.DataFrame, Roles, Headers]:
    """One row a student, numbered from 0, with what its headers say."""
    if table.empty or not table.columns.is_unique:
        fault = "no rows" if table.empty else f"two columns headed {table.columns[table.columns.duplicated()][0]!r}"
        raise InputError(f"{year} year's table has {fault}.")
    table, roles = by_student(table.reset_index(drop=True).rename(columns=str), roles, learn_from=year == "Last")
    headers, found, table.attrs = read_headers(table), table.attrs.get("notes", []), {}
    unused = tuple(map(repr, headers.left_out))
    notes += [f"{year} year's file: {note}" for note in found if not note.startswith(unused)]
    return table, roles, headers


def _spelled(roles: Roles, table: pd.DataFrame) -> Roles:
    """The roles with each column spelled as in the table, and with the id column found if none was named."""
    roles = spelled_as_in(table, roles, Path(roles.file).name or "Last year's table")
    found = roles.id or roll.find_id(table.drop(columns=roles.outcome), LEAST_STUDENTS)
    if roles.outcome in [found, *roles.ignore, *roles.audit, *roles.names]:
        raise InputError(f"{roles.outcome!r} is the outcome, so it cannot also be the id, a group or ignored.")
    return replace(roles, id=found)


def _with_this_year(
    years: Years,
    table: pd.DataFrame,
    pairs: dict[str, str],
    headers: tuple[Headers, Headers],
    unfinished: bool,
    summaries: list[str],
) -> Years:
    """Add this year's features, without the columns that no longer mean what they did.

    The `summaries` of dated records were cut at the same day in both years, and are taken as they are.
    """
    (old, new), notes, changed, columns = headers, list(years.notes), {}, {}
    maxima = {name: (old.maxima.get(name), new.maxima.get(other)) for name, other in pairs.items()}
    for name, other in pairs.items():
        past = as_text(years.table[name]) if name in years.roles.nominal else years.table[name]
        try:
            columns[name] = alignment.like(past, table[other], maxima[name], notes)
        except alignment.Mismatch as reason:
            changed[name] = str(reason)
    current = pd.DataFrame(columns, index=table.index)
    numeric = [name for name in current.select_dtypes("number") if name not in summaries]
    success = ~years.outcome.at_risk if years.outcome.grade is None else years.outcome.grade
    numbers, codes = without_codes(current[numeric], like=years.past)
    found = compare_years(
        years.past[numeric],
        numbers,
        success.reset_index(drop=True),
        same_scale={name for name in numeric if all(maxima[name]) or scale_of(years.table[name])},
        unchanged=years.roles.unchanged,
        repeated=alignment.by_title(old).values(),
        unfinished=unfinished,
    )
    changed |= found.left_out
    kept, others = [name for name in current if name not in changed], current.drop(columns=numeric)
    current = pd.concat(
        [found.current, others.astype(dict.fromkeys(others.select_dtypes(exclude="number"), "category"))], axis=1
    )[kept].copy()
    doubts = {name: reason for name, reason in found.doubts.items() if name in kept}
    cautions = [f"{years.label(name)!r} was left out. {reason}" for name, reason in changed.items() if name in numeric]
    return replace(
        years,
        past=years.past[kept],
        current=current,
        left_out=years.left_out | changed,
        notes=notes + [f"This year's file: {note}" for note in codes],
        cautions=found.cautions + cautions,
        doubts=doubts,
        other_reading=current.assign(**{name: found.other_reading[name] for name in doubts}) if doubts else None,
    )


def _telling(columns: pd.DataFrame, outcome: Outcome) -> list[str]:
    numbers = columns.select_dtypes("number")
    with np.errstate(all="ignore"):
        return list(numbers.columns[numbers.corrwith(outcome.at_risk.astype(float)).abs() >= INFORMATIVE])


def _with_roll(years: Years, table: pd.DataFrame, names: list[str]) -> Years:
    this_year, cautions = roll.call_again(table, years.roles.id, names)
    notes = this_year.notes("This") + roll.overlap(years.past_roll, this_year)
    return replace(years, ranked_roll=this_year, notes=years.notes + notes, cautions=years.cautions + cautions)


def _require_enough(outcome: Outcome, students: np.ndarray) -> None:
    at_risk = outcome.at_risk.to_numpy()
    total = students.max() + 1
    if total < LEAST_STUDENTS:
        raise Unsuitable(f"Too few students: {total} have an outcome, and at least {LEAST_STUDENTS} are needed.")
    span = ""
    if outcome.grade is not None and not outcome.scale:
        span = f" The grades run from {outcome.grade.min():g} to {outcome.grade.max():g}."
    if at_risk.all() or not at_risk.any():
        who = "every student is" if at_risk.all() else "no student is"
        raise Unsuitable(f"There is only one class: {who} at risk ({outcome.rule}).{span}")
    for state, members in (("at risk", at_risk), ("not at risk", ~at_risk)):
        if (count := len(np.unique(students[members]))) < LEAST_IN_CLASS:
            raise Unsuitable(
                f"Too few students are {state} ({outcome.rule}): {count}, and at least {LEAST_IN_CLASS} are needed."
            )


def _for_model(table: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """Numbers as floats, and text as categoricals, which are small to send to a worker."""
    features = as_features(table, roles).reset_index(drop=True)
    return features.astype(
        {name: float if kind.kind in "biuf" else "category" for name, kind in features.dtypes.items()}
    ).copy()  # in one block, which makes taking rows of a wide table quick
