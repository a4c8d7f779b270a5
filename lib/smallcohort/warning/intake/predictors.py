"""Which columns predict: those that are safe, that this year has too and alike, and that are not withheld."""

import json
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from smallcohort.data.intake import as_features, choose_columns, nominal_columns, ruled_out, undeclared
from smallcohort.data.outcome import Outcome
from smallcohort.data.roles import Roles
from smallcohort.data.screening.artefacts import artefact_reasons
from smallcohort.data.screening.kinds import CIRCUMSTANCE, is_quotable, withheld_columns
from smallcohort.data.screening.totals import running_totals
from smallcohort.data.spelling import some
from smallcohort.data.year import Year
from smallcohort.errors import Unsuitable
from smallcohort.warning.intake import alignment

INFORMATIVE = 0.3  # a correlation with the outcome


class Screened(NamedTuple):
    """What last year's table and this year's headers decide, before any of this year's values is looked at."""

    left_out: dict[str, str]
    unsafe: list[str]  # those of them that are ids, names or leaks
    unset: list[str]  # those that this year lacks so far
    pairs: dict[str, str]  # this year's header for each of the columns that it has


class Predictors(NamedTuple):
    roles: Roles  # with the nominal columns worked out
    past: pd.DataFrame
    now: Year | None  # this year, under last year's headers
    withheld: pd.DataFrame  # past circumstances that could have predicted, and do not
    left_out: dict[str, str]
    lost: list[str]  # columns that told much last year, and cannot be used this year
    cautions: list[str]


def screened(last: Year, this: Year | None, roles: Roles, outcome: Outcome) -> Screened:
    pairs, unset = alignment.pair_columns(last, this) if this else ({}, {})
    stated = ruled_out(last, roles)
    left_out = choose_columns(last, roles, outcome.values, outcome.at_risk, unset)
    left_out = artefact_reasons(last.table.drop(columns=list(stated)), outcome.grade) | left_out
    unsafe = [name for name in left_out if name not in stated]
    unset = {name: reason for name, reason in unset.items() if name not in stated}
    totals = running_totals(last.table.drop(columns=[*stated, *last.summaries], errors="ignore"), unset)
    return Screened(totals | unset | left_out, unsafe, list(unset), pairs)


def predictors(last: Year, this: Year | None, roles: Roles, outcome: Outcome, found: Screened) -> Predictors:
    """Of the columns that passed the screens, leave out those that differ this year, and withhold circumstances."""
    safe = last.table.drop(columns=list(found.left_out))
    roles = replace(roles, nominal=nominal_columns(safe, roles))
    past, now, changed = as_features(safe, roles), None, dict[str, str]()
    if this:
        past, now, changed = alignment.align(past, last, this, found.pairs, roles)
    withheld = withheld_columns(safe[past.columns], last.kinds, roles.use)
    used = past.columns.drop(list(withheld))

    reasons = found.left_out | changed | withheld
    left_out = {name: reasons[name] for name in last.table if name in reasons and name != roles.outcome}
    cautions = _cautions(last, roles, used, changed, found.pairs if this else last.table)
    if used.empty:
        why = cautions or [f"{name!r}: {reason}" for name, reason in list(left_out.items())[-4:]]
        raise Unsuitable(f"No column is left to predict {roles.outcome!r} from. {' '.join(why)}".strip())
    gone = [name for name in [*found.unset, *changed] if name not in found.unsafe]
    told = correlations(last.table[gone], outcome.at_risk).abs()
    lost = list(told.index[told >= INFORMATIVE])
    return Predictors(roles, past[used], now, past[list(withheld)], left_out, lost, cautions)


def _cautions(last: Year, roles: Roles, used: pd.Index, changed: dict[str, str], filled: Collection[str]) -> list[str]:
    """`filled` are the columns that the students to rank have."""
    marks = [name for name in changed if last.kinds[name] != CIRCUMSTANCE and name not in last.summaries]
    vouch = "If it means what it did last year, say so with --unchanged."
    cautions = [f"{last.label(name, roles)!r} was left out. {changed[name]} {vouch}" for name in marks]
    if late := [name for name in undeclared(last, roles) if name in filled]:
        lines = some((f"{json.dumps(name, ensure_ascii=False)} = DAY" for name in late), 5)
        cautions.append(
            "Marks in the students' table may have been given after the day of the list, and were left out. Under "
            f"[due] in the cohort file, add the day from which each is known (0 if before the term): {lines}."
        )
    unquoted = {last.label(name, roles): last.kinds[name] for name in used if not is_quotable(last, roles, name)}
    if private := [label for label, kind in unquoted.items() if kind == CIRCUMSTANCE]:
        cautions.append(f"With no marks to go by, these circumstances predict: {some(private, 40)}.")
    if unknown := [label for label, kind in unquoted.items() if kind != CIRCUMSTANCE]:
        cautions.append(
            f"These columns predict, and are not quoted as their headers may mean something private: {some(unknown)}. "
            "Name those that are school work with --use, and --ignore any that should not count."
        )
    return cautions


def correlations(table: pd.DataFrame, outcome: pd.Series) -> pd.Series:
    """Of each numeric column with the outcome, all at once: `corrwith` takes a wide table column by column."""
    numbers, values = table.select_dtypes("number").astype(float).copy(), outcome.astype(float)
    return (
        (numbers - numbers.mean()).mul(values - values.mean(), axis=0).mean() / numbers.std(ddof=0) / values.std(ddof=0)
    )
