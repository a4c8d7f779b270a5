"""Making this year's columns mean what last year's did, or saying why one cannot be used."""

import pandas as pd

from smallcohort.data.letters import holds_letters, letter_points
from smallcohort.data.reading import numerals
from smallcohort.data.reading.columns import category_keys
from smallcohort.data.reading.formats import cell_text
from smallcohort.data.spelling import match_column

ENOUGH_TO_JUDGE = 15  # students this year, before their values can rule a column out


class Mismatch(Exception):
    """This year's version of a column cannot stand in for last year's. The message says why."""


def align(past: pd.DataFrame, current: pd.DataFrame, notes: list[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """This year's table with last year's headers, spellings and units, and the columns that had to be left out."""
    aligned, left_out = {}, {}
    for name in past:
        match = match_column(name, [other for other in current if other == name or other not in past])
        try:
            if match is None:
                raise Mismatch("It is absent from this year's file.")
            aligned[name] = _like(past[name], current[match], notes)
        except Mismatch as reason:
            left_out[name] = str(reason)
    return pd.DataFrame(aligned, index=current.index), left_out


def is_filled(name: str, current: pd.DataFrame) -> bool:
    match = match_column(name, current.columns)
    return match is not None and current[match].nunique() > 1


def _like(past: pd.Series, current: pd.Series, notes: list[str]) -> pd.Series:
    if current.isna().all():
        raise Mismatch("It is still empty in this year's file.")
    if current.notna().mean() < 0.2 * past.notna().mean():
        raise Mismatch("It is still empty for most students in this year's file.")
    if holds_letters(past):
        converted = letter_points(current)
    elif pd.api.types.is_numeric_dtype(past):
        converted = _as_numbers(past, current, notes)
    else:
        return _as_categories(past, current)
    lost = current.count() - converted.count()
    if lost > current.count() / 2:
        raise Mismatch("This year's file holds another kind of value in it.")
    if lost:
        notes.append(f"In {past.name!r}, {lost} of this year's entries are no marks and count as missing.")
    return converted


def _as_numbers(past: pd.Series, current: pd.Series, notes: list[str]) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(current):
        text = numerals.bare(current.astype("str").fillna(""))
        current = pd.Series(numerals.to_numbers(text, {"."}, None), index=current.index)
    for shares, percentages, factor in ((current, past, 100), (past, current, 0.01)):
        fractional = shares.between(0, 1, inclusive="neither").any() and shares.max() <= 1
        if fractional and 2 < percentages.max() <= 100 and 60 < percentages.mean() / shares.mean() < 160:
            notes.append(f"{past.name!r} holds percentages in one year and fractions in the other; it was converted.")
            current = (current * factor).round(10)
            break
    known = current.dropna()
    if len(known) >= ENOUGH_TO_JUDGE:
        if (known == 0).all() and (past.dropna() == 0).mean() < 0.5:
            raise Mismatch("It is still zero for every student in this year's file.")
        if known.between(past.min(), past.max()).mean() < 0.5:
            raise Mismatch("Most of this year's values lie outside last year's range, as if on another scale.")
    return current.astype(float)


def _as_categories(past: pd.Series, current: pd.Series) -> pd.Series:
    codes, found = pd.factorize(current)
    old = past.dropna().unique().tolist()
    new = [cell_text(value) for value in found.tolist()]
    if set(new) <= {"0", "1"} and set(category_keys(pd.Series(old, dtype="str"))) <= {"yes", "no"}:
        new = ["yes" if value == "1" else "no" for value in new]
    keys = category_keys(pd.Series(old + new, dtype="str")).tolist()
    spelling = dict(zip(keys[: len(old)], old, strict=True))
    respelled = pd.array([spelling.get(key, value) for key, value in zip(keys[len(old) :], new, strict=True)], "str")
    converted = pd.Series(respelled.take(codes, allow_fill=True), index=current.index)
    if converted.count() >= ENOUGH_TO_JUDGE and converted.dropna().isin(old).mean() < 0.2:
        raise Mismatch("This year's categories did not occur last year.")
    return converted
