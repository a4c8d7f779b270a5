"""The `[items]` section of a cohort file: where a cohort's item answers and their skill map are."""

from dataclasses import dataclass

import pandas as pd

from smallcohort.data.cohort import Cohort
from smallcohort.data.roles import ItemsSection
from smallcohort.data.skills import SkillEncoder, answer_key
from smallcohort.data.spelling import find_column, fold
from smallcohort.data.students import student_keys
from smallcohort.errors import InputError
from smallcohort.reprs import Short


@dataclass(frozen=True, eq=False, repr=False)
class Items(Short):
    """An unfitted encoder, and one row of answers for each row of a cohort's features."""

    encoder: SkillEncoder
    answers: pd.DataFrame


def read_items(cohort: Cohort, later: bool = False) -> Items:
    """The answers of the cohort, or of its later year group. A student with no row of answers gets blanks."""
    section = ItemsSection(**cohort.roles.items)
    if section.later_answers and not section.answers:
        raise InputError("[items] names `later_answers`, so the first year group needs `answers`.")
    # All is read as typed: as numbers, item 1.10 would become 1.1, and an unknown answer code a blank.
    skill_map = cohort.read(section.map, text=cohort.read(section.map).columns)
    mapped = list(skill_map.iloc[:, 0].dropna())
    encoder = SkillEncoder(skill_map, section.correct, section.wrong, section.not_presented)
    group = cohort.later if later and cohort.later else cohort
    if not section.answers:
        return Items(encoder, _own_columns(group, mapped, encoder, section.ignore))
    if later and not section.later_answers:
        raise InputError("[items] names an `answers` file, so the later year group needs `later_answers`.")
    return Items(encoder, _joined(group, section.later_answers if later else section.answers, mapped, section.ignore))


def _joined(cohort: Cohort, reference: str, mapped: list[str], ignore: list[str]) -> pd.DataFrame:
    """Answers from a file of their own, in which every column but the id and those ignored is an item."""
    if cohort.students is None:
        raise InputError(f"The cohort file needs `id`, to match its students with the rows of {reference}.")
    table = cohort.read(reference, text=[cohort.roles.id, *mapped])
    id_column = find_column(cohort.roles.id, table.columns, reference)
    ids = student_keys(table[id_column]).dropna()
    table = table.loc[ids.index]
    if ids.duplicated().any():
        raise InputError(f"{reference} has more than one row for {ids.duplicated().sum()} student(s).")
    if not cohort.students.isin(ids).any():
        raise InputError(f"No {cohort.roles.id!r} in {reference} is in {cohort.roles.file}.")
    skipped = set(map(fold, [id_column, *ignore]))
    items = [name for name in table.columns if fold(name) not in skipped]
    return table[items].set_axis(ids).reindex(cohort.students).reset_index(drop=True)


def _own_columns(cohort: Cohort, mapped: list[str], encoder: SkillEncoder, ignore: list[str]) -> pd.DataFrame:
    """Answers from the cohort's own file: the columns that the map names. Any other that looks like one is refused."""
    roles = cohort.roles
    rows = cohort.year.positions[cohort.with_outcome] - 1
    table = cohort.read(roles.file, text=mapped).iloc[rows].reset_index(drop=True)
    items = set(map(fold, mapped))
    if not items.intersection(map(fold, table.columns)):
        raise InputError(f"No column of {roles.file} is an item of the skill map. Does [items] lack `answers`?")
    lists = [[roles.outcome], roles.ignore, roles.audit, roles.nominal, *roles.groups.values(), ignore]
    explained = {fold(name) for names in lists for name in names}
    codes = set(map(answer_key, [*encoder.correct, *encoder.wrong, *encoder.not_presented, ""]))
    for name in table.columns:
        values = set(map(answer_key, table[name].unique()))
        if fold(name) not in items | explained and values <= codes and values != {""}:
            raise InputError(
                f"The column {name!r} holds answer codes, and the skill map gives it no skill. Add it to the map or, "
                "if it is no item, to `ignore` under [items]."
            )
    return table[[name for name in table.columns if fold(name) in items and name != roles.outcome]]
