"""Reading a table as a school saved it."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from smallcohort.data.reading import formats, layout, numerals
from smallcohort.data.reading.columns import Column, as_text, whole_if_possible
from smallcohort.data.reading.percentages import percent_columns
from smallcohort.data.spelling import match_column, names_an_id
from smallcohort.errors import InputError


def read_table(path: str | os.PathLike[str], *, text: Iterable[str] = ()) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, xls, ods or Parquet file into one row a record.

    Numbers come back as numbers (85% as 85), letter grades as an ordered categorical, other text as `str`, and blanks
    as NaN. Columns named in `text`, in any letter case, stay as typed. What was skipped or counted as missing is
    listed, in sentences, in `table.attrs.get("notes", [])`. Raises `InputError` for an unreadable or ambiguous file.
    """
    path = Path(path)
    try:
        return _read(path, [text] if isinstance(text, str) else list(text))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {(error.strerror or str(error)).lower()}.") from error
    except InputError as error:
        raise InputError(f"Cannot read {path.name}: {error}") from error


def _read(path: Path, text: list[str]) -> pd.DataFrame:
    source = formats.open_file(path)
    if isinstance(source, pd.DataFrame):
        notes: list[str] = []
        table = _from_typed(source, text, notes)
    else:
        notes = source.notes
        table = _from_sheet(path, source, text, notes)
    if table.empty:
        raise InputError("it has no rows under its header.")
    if notes:
        table.attrs["notes"] = notes
    table.attrs["file"] = str(path.absolute())
    return table


def _from_sheet(path: Path, sheet: formats.Sheet, text: list[str], notes: list[str]) -> pd.DataFrame:
    cells, header, header_row = layout.find_table(sheet)
    cells = layout.student_rows(cells, header, notes)
    used = [position for position, name in enumerate(header) if name or (cells[position] != "").any()]
    names = layout.name_columns([header[position] for position in used], notes)
    table = _interpret(cells[used].set_axis(names, axis=1), text, sheet.separator, notes)

    numbers = table.select_dtypes("number")
    fractions = [name for name in numbers if numbers[name].max() <= 2 and (numbers[name] % 1 > 0).any()]
    if sheet.name is not None and fractions:
        shown_as_percent = percent_columns(path, sheet.name, header_row)
        for name in fractions:
            if used[names.index(name)] in shown_as_percent:
                table[name] = whole_if_possible((table[name] * 100).round(10))
    return table


def _from_typed(table: pd.DataFrame, text: list[str], notes: list[str]) -> pd.DataFrame:
    table = table.set_axis(layout.name_columns(list(map(str, table.columns)), notes), axis=1)
    table = table.dropna(how="all").reset_index(drop=True)
    as_typed = {match_column(name, table.columns) for name in text}
    numeric = [name for name in table.select_dtypes("number", exclude="timedelta") if name not in as_typed]
    numeric = [name for name in numeric if not (names_an_id(name) and table[name].abs().max() >= 2**53)]
    cells = {name: layout.tidy(as_text(table[name])) for name in table.columns.difference(numeric)}
    columns = dict(_interpret(pd.DataFrame(cells), text, None, notes).items())
    for name in numeric:
        columns[name] = whole_if_possible(table[name].astype(float).replace([np.inf, -np.inf], np.nan))
    return pd.DataFrame({name: columns[name] for name in table})


def _interpret(cells: pd.DataFrame, text: list[str], separator: str | None, notes: list[str]) -> pd.DataFrame:
    as_typed = {match_column(name, cells.columns) for name in text}
    columns = [Column(name, cells[name]) for name in cells]
    numeric = [column for column in columns if column.holds_numbers()]
    file_marks = {mark for column in numeric for mark in numerals.decimal_marks(column.bare)}

    def interpret(column: Column) -> pd.Series:
        if column.name in as_typed:
            return column.as_typed()
        if column in numeric:
            try:
                return column.as_numbers(file_marks, separator, notes)
            except InputError as error:
                raise InputError(f"the column {column.name!r} {error}") from error
        return column.as_letters(notes) if column.holds_letters() else column.as_categories()

    return pd.DataFrame({column.name: interpret(column) for column in columns})
