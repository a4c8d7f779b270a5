"""Finding last year's columns in this year's file, and putting them in last year's spelling and units."""

from collections import defaultdict

import numpy as np
import pandas as pd

from smallcohort.data.gradebooks.headers import Headers
from smallcohort.data.reading import notations, numerals
from smallcohort.data.reading.columns import MARK_CODES, YES_NO, as_text, category_keys
from smallcohort.data.reading.formats import cell_text
from smallcohort.data.scales import POINTS, as_points, on_scale, scale_of
from smallcohort.data.spelling import fold, squeeze


class Mismatch(Exception):
    """This year's version of a column cannot stand in for last year's. The message says why."""


def by_title(headers: Headers) -> dict[str, list[str]]:
    """The headers under each title. Several mean that a header is repeated."""
    groups = defaultdict(list)
    for name, title in headers.titles.items():
        if name not in headers.left_out:
            groups[squeeze(title)].append(name)
    return dict(groups)


def pair_columns(
    past: pd.DataFrame, current: pd.DataFrame, old: Headers, new: Headers
) -> tuple[dict[str, str], dict[str, str]]:
    """This year's header for each of last year's that has marks in it, and the reason for each of the others."""
    pairs, absent, theirs = {}, {}, by_title(new)
    filled, were_filled = current.notna().mean(), past.notna().mean()
    for title, names in by_title(old).items():
        others = theirs.get(title, [])
        if set(names) <= set(others):
            others = names  # the same ids, in whatever order
        for place, name in enumerate(names):
            if not others:
                absent[name] = "It is absent from this year's file."
            elif len(others) != len(names):
                absent[name] = (
                    f"The header {old.titles[name]!r} is repeated, and not as often in both files. Rename them."
                )
            elif filled[others[place]] == 0:
                absent[name] = "It is still empty in this year's file."
            elif filled[others[place]] < 0.2 * were_filled[name]:
                absent[name] = "It is still empty for most students in this year's file."
            else:
                pairs[name] = others[place]
    return pairs, absent


def like(past: pd.Series, current: pd.Series, maxima: tuple[float | None, float | None], notes: list[str]) -> pd.Series:
    """This year's column as numbers on last year's scale, or as last year's categories. Raises `Mismatch`."""
    if scale := scale_of(past):
        converted = on_scale(current, scale)
    elif pd.api.types.is_numeric_dtype(past):
        converted = _rescaled(
            past, _as_numbers(past, current if scale_of(current) == POINTS else as_points(current)), maxima, notes
        )
    else:
        return _as_categories(past, current)
    if lost := current.count() - converted.count():
        unknown = ~as_text(current[converted.isna()].dropna()).str.lower().isin(MARK_CODES)
        if unknown.sum() > current.count() / 2:
            raise Mismatch("This year's file holds another kind of value in it.")
        notes.append(f"In {past.name!r}, {lost} of this year's entries are no marks and count as missing.")
    return converted


def _as_numbers(past: pd.Series, current: pd.Series) -> pd.Series:
    """A short column may have been read as text, for want of enough numbers to tell."""
    if pd.api.types.is_numeric_dtype(current):
        return current.astype(float)
    text = as_text(current).fillna("")
    numbers = numerals.to_numbers(numerals.bare(text), {"."}, None)
    numbers = np.where(np.isnan(numbers), notations.hours(text), numbers)
    return pd.Series(numbers, current.index).mask((text.str.upper() == "U") & (past.max() <= 9), 0.0)


def _rescaled(
    past: pd.Series, current: pd.Series, maxima: tuple[float | None, float | None], notes: list[str]
) -> pd.Series:
    old, new = maxima
    if old and new and old != new and old > 0 and new > 0:
        notes.append(f"{past.name!r} is out of {new:g} this year and was out of {old:g}; it was converted.")
        return (current * old / new).round(10)
    if (current.max() <= 1) == (past.max() <= 1):
        return current
    for shares, percentages, factor in ((current, past, 100), (past, current, 0.01)):
        fractional = shares.between(0, 1, inclusive="neither").any() and shares.max() <= 1
        if fractional and 2 < percentages.max() <= 100 and 60 < percentages.mean() / shares.mean() < 160:
            notes.append(f"{past.name!r} holds percentages in one year and fractions in the other; it was converted.")
            return (current * factor).round(10)
    return current


def _as_categories(past: pd.Series, current: pd.Series) -> pd.Series:
    codes, found = pd.factorize(current)
    old = past.dropna().unique().tolist()
    new = [cell_text(value) for value in found.tolist()]
    if set(new) <= {"0", "1"} and set(category_keys(pd.Series(old, dtype="str"))) <= {"yes", "no"}:
        new = ["yes" if value == "1" else "no" for value in new]
    keys = category_keys(pd.Series(old, dtype="str")).tolist()  # each on its own, whoever else is in the file
    yes_no = set(keys) <= {"yes", "no"}
    keys += [YES_NO.get(key, key) if yes_no else key for key in (fold(value).removesuffix(".") for value in new)]
    spelling = dict(zip(keys[: len(old)], old, strict=True))
    respelled = pd.array([spelling.get(key, value) for key, value in zip(keys[len(old) :], new, strict=True)], "str")
    converted = pd.Series(respelled.take(codes, allow_fill=True), index=current.index)
    if converted.dropna().isin(old).mean() < 0.2:
        raise Mismatch("This year's categories did not occur last year.")
    return converted
