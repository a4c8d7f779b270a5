"""What a report says of the students whom it ranks, besides their risk: their names, classes and groups."""

import re
from dataclasses import dataclass

import pandas as pd

from smallcohort.data.reading.columns import as_text
from smallcohort.data.roles import Roles
from smallcohort.data.screening.identifiers import is_own_name
from smallcohort.data.spelling import find_column, fold, fold_all, match_columns
from smallcohort.errors import InputError
from smallcohort.reprs import Short

CLASS_HEADER = re.compile(
    r"class(room)?|form|section|homeroom|tutor group|reg(istration)? group|teacher|klasse|turma|classe"
)
NO_CLASS = "(no class)"
MOST_CLASSES = 500


@dataclass(frozen=True, eq=False, repr=False)
class People(Short):
    """One entry for each row to rank."""

    names: pd.Series | None
    classes: pd.Series | None  # under its header
    groups: pd.DataFrame  # those of the audited columns that the table has


def people(rows: pd.DataFrame, roles: Roles, names: list[str], where: str) -> People:
    """By the columns that were named, or else by those headed as a student's name and as a class."""
    rows = rows.reset_index(drop=True)
    parts = [find_column(name, rows.columns, where) for name in names]
    parts = parts or [name for name in rows if is_own_name(rows[name]) and fold(name) != fold(roles.id)][:2]
    full = [name for name in parts if re.fullmatch(r"(full |student |pupil )?name|student|pupil", fold(name))]
    texts = [as_text(rows[name]).fillna("") for name in (full[:1] if full and not names else parts)]
    called = texts[0].str.cat(texts[1:], sep=" ").str.strip() if len(texts) > 1 else texts[0] if texts else None
    headed = (name for name in rows if CLASS_HEADER.fullmatch(fold(name)) and rows[name].nunique() <= MOST_CLASSES)
    by = find_column(roles.by, rows.columns, where) if roles.by else next(headed, None)
    classes = None
    if by:
        typed = as_text(rows[by]).fillna(NO_CLASS)
        classes = typed.groupby(fold_all(typed)).transform("first")
        if classes.nunique() > MOST_CLASSES:
            raise InputError(f"{by!r} has {classes.nunique():,} values, and --by writes at most {MOST_CLASSES} pages.")
    audited = match_columns(roles.audit, rows.columns)
    return People(called, classes, pd.DataFrame({name: rows[column] for name, column in audited.items()}, rows.index))
