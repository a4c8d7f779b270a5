"""Who is at risk, from a column of grades and a pass mark, or a column of labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from smallcohort.data.reading.columns import BLANKS, MARK_CODES, category_keys
from smallcohort.data.reading.formats import cell_text
from smallcohort.data.reading.numerals import parse_number
from smallcohort.data.scales import POINTS, Scale, as_letters, on_scale, plus_takes_off, scale_of
from smallcohort.errors import InputError, suggestion
from smallcohort.reprs import Short


@dataclass(frozen=True, repr=False)
class Outcome(Short):
    """The rows that have an outcome, under the table's own index.

    `values` holds grades (letters as points) if there is a `pass_mark`, and labels otherwise.
    """

    values: pd.Series
    at_risk: pd.Series
    rule: str  # completes "At risk means ..."
    pass_mark: float | None = None
    scale: Scale | None = None

    @property
    def grade(self) -> pd.Series | None:
        return None if self.pass_mark is None else self.values


def read_outcome(column: pd.Series, pass_mark: float | str | None = None, at_risk: Sequence[object] = ()) -> Outcome:
    """At risk is below `pass_mark` (a number or a letter), or one of the labels `at_risk`. A blank is neither."""
    if (pass_mark is None) == (len(at_risk) == 0):
        raise InputError("Give either a pass mark or the labels that mean at risk.")
    if column.isna().all():
        raise InputError(f"The outcome column {column.name!r} is empty.")
    if pass_mark is None:
        return _from_labels(column, [cell_text(label) for label in at_risk])
    return _from_grades(column, cell_text(pass_mark).strip())


def _from_grades(column: pd.Series, typed: str) -> Outcome:
    numeric = pd.api.types.is_numeric_dtype(column)
    examples = ", ".join(repr(cell_text(value)) for value in column.value_counts().index[:3].tolist())
    holds = f"{column.name!r} holds values such as {examples}"
    mark = parse_number(typed)
    if (scale := scale_of(column)) and scale != POINTS:
        return _from_ordered(column, typed, scale)
    if mark is not None:
        if not numeric:
            raise InputError(f"The pass mark is a number, but {holds}. Give a letter, or name the at-risk labels.")
        grade = column.dropna().astype(float)
        if typed.endswith("%") and grade.max() <= 1:
            mark /= 100
        return Outcome(grade, grade < mark, f"{column.name} below {typed}", mark)

    letter = as_letters(pd.Series([typed])).dropna()
    if letter.empty:
        raise InputError(f"The pass mark {typed!r} is neither a number nor a letter grade.")
    grade = on_scale(column, POINTS).dropna()
    unknown = column.drop(grade.index).dropna().astype("str").str.lower()
    if numeric or grade.empty or (~unknown.isin(MARK_CODES)).sum() > 0.02 * len(column):
        other = "" if numeric or grade.empty else f" and {unknown[~unknown.isin(MARK_CODES)].iloc[0].upper()!r}"
        raise InputError(f"The pass mark is a letter, but {holds}{other}. Give a number, or name the at-risk labels.")
    mark = POINTS[letter.iloc[0]]
    return Outcome(grade, grade < mark, f"{column.name} below {letter.iloc[0]}", mark, POINTS)


def _from_ordered(column: pd.Series, typed: str, scale: Scale) -> Outcome:
    """Fine grades or a user's own order. A pass mark of 4 takes in `4-` and `4c`, which are fours."""
    if plus_takes_off(scale):
        raise InputError(f"In {column.name!r} a low number is good. Name the at-risk marks, as in --at-risk 5 6.")
    same = [mark for mark in scale if re.fullmatch(rf"(?i){re.escape(typed)}{'[-+abc]?' * typed.isdigit()}", mark)]
    if not same:
        raise InputError(f"The pass mark {typed!r} is none of the marks in {column.name!r}. {suggestion(typed, scale)}")
    lowest, grade = min(same, key=scale.__getitem__), on_scale(column, scale).dropna()
    return Outcome(grade, grade < scale[lowest], f"{column.name} below {lowest}", scale[lowest], scale)


def _from_labels(column: pd.Series, labels: list[str]) -> Outcome:
    codes, distinct = pd.factorize(column.dropna())
    spellings = pd.Series([*map(cell_text, distinct.tolist()), *labels], dtype="str").str.strip()
    named = spellings.str.lower().isin([label.strip().lower() for label in labels])
    keys = _label_keys(spellings[named | ~spellings.str.lower().isin(BLANKS + MARK_CODES)]).reindex(spellings.index)
    found, wanted = keys[: len(distinct)], keys[len(distinct) :]
    # A 5+ is a five.
    whole = found.str.replace(r"^(\d+)[-+abc]$", r"\1", regex=True)
    found = found.mask(whole.isin(wanted) & ~found.isin(wanted), whole)
    for label, key in zip(labels, wanted, strict=True):
        if key not in set(found):
            known = spellings[: len(distinct)]
            raise InputError(f"No student has {label!r} in {column.name!r}. {suggestion(label, known)}")
    values = pd.Series(found.array.take(codes), index=column.dropna().index, name=column.name).dropna()
    return Outcome(values, values.isin(wanted), f"{column.name} is {' or '.join(labels)}")


def _label_keys(spellings: pd.Series) -> pd.Series:
    """Equal for `Fail` and `fail`, for `B-` and `b −`, and for 5 and 5.0."""
    numbers = pd.to_numeric(spellings.str.replace(",", "."), errors="coerce").dropna().astype(float)
    keys = category_keys(spellings).str.replace("[−–]", "-", regex=True)
    return keys.mask(keys.index.isin(numbers.index), numbers.map(cell_text))
