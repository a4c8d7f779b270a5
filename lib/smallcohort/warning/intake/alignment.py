"""Finding last year's columns in this year's file, and putting them in last year's spelling and units."""

from dataclasses import replace

import numpy as np
import pandas as pd

from smallcohort.data.reading import notations, numerals
from smallcohort.data.reading.columns import MARK_CODES, YES_NO, as_text, category_keys
from smallcohort.data.reading.formats import cell_text
from smallcohort.data.records.coverage import far_more
from smallcohort.data.roles import Roles
from smallcohort.data.scales import POINTS, as_points, on_scale, scale_of
from smallcohort.data.screening.identifiers import class_column
from smallcohort.data.screening.impossible import sound_maxima, without_impossible
from smallcohort.data.screening.kinds import MARK
from smallcohort.data.spelling import fold
from smallcohort.data.year import Remark, Year
from smallcohort.warning.intake.comparability import unlike_columns


def pair_columns(last: Year, this: Year) -> tuple[dict[str, str], dict[str, str]]:
    """This year's header for each of last year's that has marks in it, and the reason for each of the others."""
    pairs, absent = {}, {}
    filled, were_filled = this.table.notna().mean(), last.table.notna().mean()
    for title, names in last.headers.by_title.items():
        others = this.headers.by_title.get(title, [])
        if set(names) <= set(others):
            others = names  # the same ids, in whatever order
        for place, name in enumerate(names):
            if not others:
                absent[name] = "It is absent from this year's file."
            elif len(others) != len(names):
                absent[name] = "Its header is repeated, and not as often in both files. Rename them."
            elif filled[others[place]] == 0:
                absent[name] = "It is still empty in this year's file."
            elif filled[others[place]] < 0.2 * were_filled[name]:
                absent[name] = "It is still empty for most students in this year's file."
            else:
                pairs[name] = others[place]
    return pairs, absent


def align(
    past: pd.DataFrame, last: Year, this: Year, pairs: dict[str, str], roles: Roles
) -> tuple[pd.DataFrame, Year, dict[str, str]]:
    """Last year's features, this year with the same columns, and the reason for each column that both have lost.

    Where both files state a maximum, last year's marks are converted, so that reasons quote this year's as they are.
    """
    columns, changed, notes = {}, {}, dict(this.notes)
    for name in past:
        found, before = this.table[pairs[name]], past[name] if name in roles.nominal else last.table[name]
        if found.dtype.kind in "iuf" and before.dtype.kind in "iuf":
            columns[name] = found.to_numpy(float, na_value=np.nan)
            continue
        columns[name] = _like(before, found)
        lost = as_text(found[columns[name].isna()].dropna())
        if 2 * (~lost.str.lower().isin(MARK_CODES)).sum() > found.count():
            changed[name] = "This year's file holds another kind of value in it."
        elif past[name].dtype.kind not in "biuf" and columns[name].dropna().isin(past[name].unique()).mean() < 0.2:
            changed[name] = "This year's categories did not occur last year."
        elif len(lost):
            notes[f"In {name!r}, {len(lost)} entries are no marks and count as missing."] = name
    table = pd.DataFrame({name: column for name, column in columns.items() if name not in changed}, this.table.index)
    numeric = list(table.select_dtypes("number"))
    maxima = sound_maxima(table, {name: this.headers.maxima.get(pairs[name], 0) for name in numeric})
    stated = {name: (last.headers.maxima[name], top) for name, top in maxima.items() if name in last.headers.maxima}
    for name, (old, new) in stated.items():
        if old != new and not scale_of(last.table[name]):
            past = past.assign(**{name: (past[name] * new / old).round(10)})
            notes[f"{name!r} is out of {new:g} and was out of {old:g}, so last year's marks were converted."] = name
    headers = replace(last.headers, maxima=maxima, left_out=this.headers.left_out)
    now = replace(this, table=table, headers=headers, notes=notes, kinds=last.kinds, dated=last.dated)
    judged = [name for name in numeric if name not in roles.unchanged]
    now = without_impossible(now, {name: last.kinds[name] for name in numeric if not scale_of(last.table[name])}, past)
    same_scale = {name for name in judged if name in stated or scale_of(last.table[name])}
    unfinished = any(
        kind == MARK and name not in pairs and name not in last.headers.left_out for name, kind in last.kinds.items()
    )
    by = class_column(this.table, roles.by)
    classes = as_text(this.table[by]).to_numpy() if by else None
    changed |= unlike_columns(past[judged], now, classes, same_scale, unfinished)
    past = past.drop(columns=list(changed))
    marks = [name for name in past if last.kinds[name] == MARK]
    unmarked = [each[marks].isna().all(axis=1).to_numpy() for each in (past, table)]
    if marks and far_more(*unmarked):  # then the file lacks them, which is no sign of risk
        remarks = [*now.remarks, Remark("no marks in this year's file", unmarked[1], caution=False)]
        now = replace(now, left=now.left | unmarked[1], remarks=remarks)
    return past, now, changed


def _like(past: pd.Series, current: pd.Series) -> pd.Series:
    """This year's column as numbers, or as last year's categories."""
    if scale := scale_of(past):
        return on_scale(current, scale)
    if pd.api.types.is_numeric_dtype(past):
        return _as_numbers(past, current if scale_of(current) == POINTS else as_points(current))
    return _as_categories(past, current)


def _as_numbers(past: pd.Series, current: pd.Series) -> pd.Series:
    """A short column may have been read as text, for want of enough numbers to tell."""
    if pd.api.types.is_numeric_dtype(current):
        return current.astype(float)
    text = as_text(current).fillna("")
    numbers = numerals.to_numbers(numerals.bare(text), {"."}, None)
    numbers = np.where(np.isnan(numbers), notations.hours(text), numbers)
    return pd.Series(numbers, current.index).mask((text.str.upper() == "U") & (past.max() <= 9), 0.0)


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
    return pd.Series(respelled.take(codes, allow_fill=True), index=current.index)
