"""Opening a file as a grid of text cells, whatever program saved it."""

import csv
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import chain, count, islice
from math import ceil
from pathlib import Path
from statistics import mode

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from smallcohort.errors import InputError

MAX_MB = 500
MAX_UNPACKED_MB = 1_500
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 50_000_000

PARQUET, WORKBOOK = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how such files begin
SEPARATORS = "\t;|,"  # in order of preference: a comma may also be a decimal mark
ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251"
SAMPLE_ROWS = 200
THREE_DECIMALS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
UNCLOSED = 'row {} opens a quotation mark (") that is not closed, which swallows the rows below. Remove it.'
Notes = dict[str, str]  # each with the column that it is about, if any


@dataclass
class Sheet:
    """`codes` has each cell's place in `values`, and -1 past the end of a row. `separator` is None for a workbook."""

    codes: np.ndarray
    values: pd.Index
    separator: str | None = None
    name: str | None = None
    notes: Notes = field(default_factory=dict)
    guessed_encoding: str = ""

    def row(self, place: int) -> list[str]:
        return self.values.take(self.codes[place][self.codes[place] >= 0]).tolist()

    def rows_with(self, pattern: str, from_column: int = 0) -> np.ndarray:
        """The places of the rows in which some cell holds the pattern."""
        found = np.append(self.values.str.contains(pattern), False)
        return np.flatnonzero(found[self.codes[:, from_column:]].any(axis=1))


def open_file(path: Path, encoding: str | None = None, room: int = 1) -> Sheet | pd.DataFrame:
    """The cells of a workbook or text file, or the table in a Parquet file. The content decides, not the name.

    `room` multiplies the limits on rows and cells.
    """
    _refuse_over(ceil(path.stat().st_size / 1e6), MAX_MB, "MB")
    content = path.read_bytes()
    if content.startswith(PARQUET):
        return _parquet(content, room)
    if content.startswith(WORKBOOK):
        return _workbook(content, room)
    return _delimited(*decode(content, encoding), room)


def _check_size(rows: int, columns: int, room: int) -> None:
    _refuse_over(rows, room * MAX_ROWS, "rows")
    _refuse_over(columns, MAX_COLUMNS, "columns")
    _refuse_over(rows * columns, room * MAX_CELLS, "cells")


def _refuse_over(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"it has {size:,} {unit}, and the limit is {limit:,}.")


def cell_text(cell: object) -> str:
    """A typed cell as a person would write it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        text = str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
        # 1.234 could be read as a thousand; 1.2340 cannot.
        return text + "0" if THREE_DECIMALS.fullmatch(text) else text
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)


def _parquet(content: bytes, room: int) -> pd.DataFrame:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        _check_size(file.metadata.num_rows, file.metadata.num_columns, room)
        table = file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError("it is a damaged Parquet file. Export it again.") from error
    return table.reset_index(drop=table.index.names == [None])


def _workbook(content: bytes, room: int) -> Sheet:
    try:
        if content.startswith(b"PK"):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
            _refuse_over(ceil(unpacked / 1e6), MAX_UNPACKED_MB, "MB when unpacked")
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = [entry.name for entry in book.sheets_metadata if entry.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in visible]
    except (CalamineError, zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(
            "it is damaged, protected by a password or no spreadsheet. Save it again as xlsx or CSV."
        ) from error
    if not (sheets := [sheet for sheet in sheets if sheet.height]):
        raise InputError("it is empty.")
    sheet = _main_sheet(sheets)
    _check_size(sheet.height, sheet.width, room)
    notes = {f"Read the sheet {sheet.name!r}, the largest of {len(sheets)}.": ""} if len(sheets) > 1 else {}
    code_of: dict[str, int] = defaultdict(count().__next__)
    codes = np.array([[code_of[cell_text(cell)] for cell in row] for row in sheet.iter_rows()], np.int32)
    margin = (sheet.end or (0, 0))[1] + 1 - codes.shape[1]  # calamine leaves out the empty columns on the left
    codes = np.pad(codes, ((0, 0), (margin, 0)), constant_values=code_of[""])
    return Sheet(codes, pd.Index(list(code_of), dtype="str"), name=sheet.name, notes=notes)


def _main_sheet(sheets: list[CalamineSheet]) -> CalamineSheet:
    """The sheet with the students, among covers, notes and code books."""

    def headings(sheet: CalamineSheet) -> set:
        return max(({*row} - {""} for row in sheet.to_python(nrows=10)), key=len)

    largest, *others = sorted(sheets, key=lambda sheet: sheet.height * sheet.width, reverse=True)
    for other in others:
        as_large = other.width > 1 and 2 * other.height * other.width > largest.height * largest.width
        if as_large or (other.height > 1 and headings(other) == headings(largest)):
            raise InputError(
                f"the sheets {largest.name!r} and {other.name!r} could both hold the students. "
                "Save the students on one sheet, in a file of its own."
            )
    return largest


def decode(content: bytes, named: str | None) -> tuple[str, str]:
    """The text, and its code page if that was a guess."""
    encoding = named or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)["encoding"]
    try:
        text = content.decode(encoding or "")
    except (LookupError, UnicodeDecodeError) as error:
        fault = f"it is not text in the encoding {named!r}" if named else "it is no table in a known format or encoding"
        raise InputError(f"{fault}. Save it as xlsx or CSV UTF-8, or name its encoding.") from error
    if re.match(r"\s*(<[!?a-zA-Z][^>]*>\s*<|[\[{]\s*[{\[\"]|%PDF)", text):
        raise InputError("it holds a web page, XML, JSON or PDF, not a table. Save it as xlsx or CSV.")
    guessed = not named and not str(encoding).lower().startswith("utf") and not text.isascii()
    return text, str(encoding) if guessed else ""


def _delimited(text: str, guessed: str, room: int) -> Sheet:
    separator, width = _separator(text[:1_000_000])
    _check_size(text.count("\n") - 1, width, room)
    content = text.rstrip("\x1a").encode() + b"\n\n"  # so the last row is empty, unless a quotation is still open
    sheet = Sheet(*_grid(*_split(content, separator, width), room), separator, guessed_encoding=guessed)
    for place in sheet.rows_with("[\r\n]"):
        if place == len(sheet.codes) - 1 or _swallows_rows(sheet.row(place), separator, width):
            raise InputError(UNCLOSED.format(place + 1))
    if guessed:
        sheet.notes[f"It was read as {guessed}. If letters look wrong, name its encoding with --encoding."] = ""
    return sheet


def _reader(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _separator(sample: str) -> tuple[str, int]:
    """The separator that cuts the most rows into the same number of cells, and that number."""
    found = {}
    for separator in SEPARATORS:
        with suppress(csv.Error):
            widths = [len(row) for row in islice(_reader(sample, separator), SAMPLE_ROWS) if row]
            if (usual := mode(widths or [0])) > 1:
                found[separator, usual] = sum(usual / 2 < width < usual * 2 for width in widths), widths.count(usual)
    return max(found, key=found.__getitem__, default=(",", 1))


def _split(content: bytes, separator: str, width: int) -> tuple[pa.Table, dict[int, list[str]]]:
    """The rows of the usual width, which Arrow reads quickly; and by their places the others, such as titles."""
    names, skipped, uneven = list(map(str, range(width))), list[pyarrow.csv.InvalidRow](), {}

    def skip(row: pyarrow.csv.InvalidRow) -> str:
        skipped.append(row)
        return "skip"

    even = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content)),
        pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, invalid_row_handler=skip),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    for row in skipped:
        try:
            uneven[row.number - 1] = next(_reader(row.text, separator))
        except csv.Error as error:  # a cell of over 100,000 letters
            raise InputError(UNCLOSED.format(row.number)) from error
    return even, uneven


def _grid(even: pa.Table, uneven: dict[int, list[str]], room: int) -> tuple[np.ndarray, pd.Index]:
    """Both kinds of row in the order of the file, as the `codes` and `values` of a `Sheet`."""
    height, width = len(even) + len(uneven), max([even.num_columns, *map(len, uneven.values())])
    _check_size(height - 3, width, room)  # less the header, and the two empty rows at the end
    cells = [chunk for column in even.columns for chunk in column.chunks]
    cells.append(pa.array(chain.from_iterable(uneven.values()), pa.string()))
    coded = pa.chunked_array(cells).dictionary_encode().combine_chunks()
    ends = np.cumsum([len(even) * even.num_columns, *map(len, uneven.values())])
    of_even, *of_uneven = np.split(coded.indices.to_numpy(), ends[:-1])
    grid = np.full((height, width), -1, np.int32)
    grid[np.delete(np.arange(height), list(uneven)), : even.num_columns] = of_even.reshape(even.shape, order="F")
    for place, row in zip(uneven, of_uneven, strict=True):
        grid[place, : len(row)] = row
    return grid, pd.Index(coded.dictionary, dtype="str")


def _swallows_rows(row: list[str], separator: str, width: int) -> bool:
    """Whether a cell of several lines holds what looks like whole rows, rather than a long comment."""
    for cell in row:
        if "\n" in cell and cell.count(separator) >= max(width - 1, 1):
            lines = cell.splitlines()[1:]
            whole_rows = sum(line.count(separator) == width - 1 for line in lines)
            if len(row) != width or whole_rows >= 2:
                return True
    return False
