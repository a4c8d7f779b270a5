"""Last year's students to learn from and this year's to rank, with only the columns that are safe to use."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from smallcohort.data.intake import as_features, choose_columns, nominal_columns, ruled_out, settle, undeclared
from smallcohort.data.outcome import Outcome, read_outcome
from smallcohort.data.roles import Roles
from smallcohort.data.screening.artefacts import artefact_reasons
from smallcohort.data.screening.identifiers import naming_columns
from smallcohort.data.screening.kinds import CIRCUMSTANCE, is_protected, is_sensitive, withheld_columns
from smallcohort.data.screening.totals import running_totals
from smallcohort.data.spelling import some
from smallcohort.data.students import tell_apart
from smallcohort.data.year import Remark, Year
from smallcohort.errors import Unsuitable
from smallcohort.warning.intake import account, alignment, roll
from smallcohort.warning.intake.people import People, people

LEAST_STUDENTS = 30
LEAST_IN_CLASS = 5
INFORMATIVE = 0.3  # a correlation with the outcome
SEVERAL_ROWS = "more than one row, of which the one with the highest risk counts"


@dataclass(frozen=True, eq=False, repr=False)
class Years:
    """`table`, `past`, `outcome`, `students` and `audit` share their rows: the past ones that have an outcome."""

    roles: Roles  # as worked out: columns spelled as in the file, and unsafe ones ignored
    last: Year
    this: Year | None
    table: pd.DataFrame  # with every column, as read
    past: pd.DataFrame
    current: pd.DataFrame | None
    withheld: pd.DataFrame  # past circumstances that could have predicted, and do not
    outcome: Outcome
    students: np.ndarray  # a code for each row; rows with one code stay on one side of a split
    audit: pd.DataFrame
    past_roll: roll.Roll
    ranked_roll: roll.Roll  # of the rows to rank: this year's, or else last year's
    people: People
    left_out: dict[str, str]
    lost: list[str]  # columns that told much last year, and cannot be used this year
    maxima: dict[str, float]
    without_outcome: list[str]  # who, for each past row that has none
    account: list[dict]
    notes: list[str]
    cautions: list[str]
    remarks: np.ndarray  # a note for each row to rank
    left: np.ndarray  # the rows to rank that are shown apart, since the files have nothing recent of them

    def __repr__(self) -> str:
        students = f"{self.past_students:,} past students, {self.students_to_rank:,} to rank"
        return f"Years({students}, {self.past.shape[1]} columns)"

    @property
    def ranked(self) -> pd.DataFrame:
        """The features of the rows to rank."""
        return self.past if self.current is None else self.current

    @property
    def kinds(self) -> dict[str, str]:
        """Of the columns that predict, or are withheld."""
        return {name: kind for name, kind in self.last.kinds.items() if name in self.past or name in self.withheld}

    @property
    def as_of(self) -> tuple[int, str | None] | None:
        """The day on which dated records were cut, and its date."""
        return None if self.last.day is None else (self.last.day, self.last.date)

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
        return self.last.label(column, self.roles)


def prepare(last: Year, this: Year | None, given: Roles) -> Years:
    """Give each column its role, and check that there is enough to learn from."""
    everyone, roles = settle(last, given)
    title = roles.labels.get(roles.outcome, everyone.headers.titles[roles.outcome])
    column = everyone.table[roles.outcome].rename(title)
    graded = column.index.isin(read_outcome(column, roles.pass_mark, roles.at_risk).values.index)
    last = everyone.without(pd.Series(~graded), "no outcome")
    rows, outcome = last.table, read_outcome(last.table[roles.outcome].rename(title), roles.pass_mark, roles.at_risk)

    pairs, unset = alignment.pair_columns(last, this) if this else ({}, {})
    stated = ruled_out(last, roles)
    left_out = choose_columns(last, roles, outcome.values, outcome.at_risk, unset)
    left_out = artefact_reasons(rows.drop(columns=list(stated)), outcome.grade) | left_out
    unsafe, names = [name for name in left_out if name not in stated], naming_columns(left_out)
    students = tell_apart(rows, roles.id, names)
    _require_enough(outcome, students)

    unset = {name: reason for name, reason in unset.items() if name not in stated}
    left_out = running_totals(rows.drop(columns=[*stated, *last.summaries], errors="ignore"), unset) | unset | left_out
    roles = replace(roles, nominal=nominal_columns(rows.drop(columns=list(left_out)), roles))
    past, now, changed = as_features(rows.drop(columns=list(left_out)), roles), None, dict[str, str]()
    if this:
        past, now, changed = alignment.align(past, last, this, pairs, roles)
    withheld = withheld_columns(rows[past.columns], last.kinds, roles.use)
    used = past.columns.drop(list(withheld))
    left_out |= changed | withheld
    left_out = {name: left_out[name] for name in rows if name in left_out and name != roles.outcome}
    cautions = _about_columns(last, roles, used, changed, pairs if this else rows)
    if used.empty:
        reasons = [f"{name!r}: {reason}" for name, reason in list(left_out.items())[-4:]]
        raise Unsuitable(
            f"No column is left to predict {roles.outcome!r} from. {' '.join(cautions or reasons)}".strip()
        )

    sensitive = [name for name in last.kinds if name not in [*roles.ignore, *names] and is_sensitive(rows[name])]
    sensitive = [name for name in sensitive if last.kinds[name] == CIRCUMSTANCE and name not in roles.audit]
    roles = replace(
        roles,
        audit=[*roles.audit, *(name for name in sensitive if is_protected(rows[name]))],
        ignore=[*roles.ignore, *(name for name in unsafe if name not in last.dated)],  # those depend on the day
    )
    audited, past_roll = list(dict.fromkeys([*roles.audit, *sensitive])), roll.call(last, roles.id, names)
    has_courses = past_roll.repeated.any() and (outcome.values.groupby(past_roll.students).nunique() > 1).sum() > 1
    ranked_roll, about_ids = roll.call_again(this, roles.id, names, bool(has_courses)) if this else (past_roll, [])
    who, ranked = people(this or last, roles, given.names), now or last
    if ranked_roll.one_risk:
        ranked = replace(ranked, remarks=[*ranked.remarks, Remark(SEVERAL_ROWS, ranked_roll.repeated)])
    unnamed = [name for name in rows if name not in used or last.kinds[name] == CIRCUMSTANCE]
    remarks, about_students = account.remarks(ranked, ranked_roll, who.names, roles, unnamed)
    read = [last, *([now] if now else [])]
    files = account.account(read)
    cautions += about_ids + about_students + account.outside_the_term(files)
    gone = correlations(rows[[name for name in [*unset, *changed] if name not in unsafe]], outcome.at_risk)
    return Years(
        roles=roles,
        last=last,
        this=this,
        table=rows,
        past=_for_model(past[used]),
        current=None if now is None else _for_model(now.table[used]),
        withheld=_for_model(past[list(withheld)]),
        outcome=outcome,
        students=students,
        audit=rows[audited],
        past_roll=past_roll,
        ranked_roll=ranked_roll,
        people=who,
        left_out=left_out,
        lost=list(gone.index[gone.abs() >= INFORMATIVE]),
        maxima=ranked.headers.maxima,
        without_outcome=roll.named(everyone.take(~graded), roles.id, names),
        account=files,
        notes=account.notes(read, audited) + roll.notes(past_roll, ranked_roll),
        cautions=cautions + account.guessed_encoding(this if this and this.guessed_encoding else last),
        remarks=remarks,
        left=(now or last).left,
    )


def _about_columns(
    last: Year, roles: Roles, used: pd.Index, changed: dict[str, str], filled: Collection[str]
) -> list[str]:
    """The cautions. `filled` are the columns that the students to rank have."""
    marks = [name for name in changed if last.kinds[name] != CIRCUMSTANCE and name not in last.summaries]
    vouch = "If it means what it did last year, say so with --unchanged."
    cautions = [f"{last.label(name, roles)!r} was left out. {changed[name]} {vouch}" for name in marks]
    if late := [name for name in undeclared(last, roles) if name in filled]:
        lines = some((f"{json.dumps(name, ensure_ascii=False)} = DAY" for name in late), 5)
        cautions.append(
            "Marks in the students' table may have been given after the day of the list, and were left out. Under "
            f"[due] in the cohort file, add the day from which each is known (0 if before the term): {lines}."
        )
    if private := [
        last.label(name, roles) for name in used if last.kinds[name] == CIRCUMSTANCE and name not in roles.use
    ]:
        cautions.append(f"With no marks to go by, these circumstances predict: {some(private, 40)}.")
    return cautions


def correlations(table: pd.DataFrame, outcome: pd.Series) -> pd.Series:
    """Of each numeric column with the outcome, all at once: `corrwith` takes a wide table column by column."""
    numbers, values = table.select_dtypes("number").astype(float).copy(), outcome.astype(float)
    return (
        (numbers - numbers.mean()).mul(values - values.mean(), axis=0).mean() / numbers.std(ddof=0) / values.std(ddof=0)
    )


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


def _for_model(features: pd.DataFrame) -> pd.DataFrame:
    """Numbers as floats and text as categoricals, in one block, which makes taking rows of a wide table quick."""
    return features.astype(
        {name: float if kind.kind in "biuf" else "category" for name, kind in features.dtypes.items()}
    ).copy()
