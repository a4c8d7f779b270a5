"""Columns that are headed as a characteristic which should not decide who gets help."""

import re

import pandas as pd

from smallcohort.data.spelling import words

_HEADERS = re.compile(
    r"\b(sex[eo]?|gender|g[eéê]nero|geschlecht|(fe)?male|transgender|sexual(ity)?|orientation|pregnan\w+"
    r"|t?ethni\w+|etnia|race\d?|racial|ra[cç]a|raza|hispanic|latin[oax]|minority|indigenous|aboriginal|caste"
    r"|nationality|nacionalidad\w?|citizenship|immigra\w+|migra\w+|refugee|country of birth|birth country"
    r"|disab\w+|discapacidad|behinderung|handicap|send?|iep|special (educational )?needs?|special education"
    r"|religions?|religi[oóã]\w*|faith|konfession)\b"
)
_SCHOOL_WORK = re.compile(r"\b(grades?|marks?|scores?|tests?|exams?|quiz\w*|studies|essay|project|attended|day|week)\b")
MOST_VALUES = 60


def sensitive_columns(table: pd.DataFrame) -> list[str]:
    """Sex, ethnicity, nationality, disability, religion and the like. A mark in religious studies is none."""
    headers = {name: " ".join(words(name)) for name in table}
    return [
        name
        for name, header in headers.items()
        if _HEADERS.search(header) and not _SCHOOL_WORK.search(header) and not _is_measured(table[name])
    ]


def _is_measured(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return bool(column.cat.ordered) and "religi" in str(column.name).lower()  # letter grades in that subject
    return column.dtype.kind in "iuf" and column.nunique() > MOST_VALUES
