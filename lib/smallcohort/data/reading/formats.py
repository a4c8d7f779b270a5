"""Opening a file as rows of text cells, whatever program saved it."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import islice
from pathlib import Path

import chardet
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from smallcohort.errors import InputError

MAX_BYTES = 500_000_000
MAX_UNPACKED_BYTES = 1_500_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 50_000_000

PARQUET, WORKBOOK = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how such files begin
SEPARATORS = "\t;|,"  # in order of preference: a comma may also be a decimal mark
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251")
SAMPLE_ROWS = 200
THREE_DECIMALS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
Notes = dict[str, str]  # each with the column that it is about, if any


@dataclass
class Sheet:
    """Rows of cells as text. `separator` is None for a workbook."""

    rows: Iterator[list[str]]
    separator: str | None = None
    name: str | None = None
    notes: Notes = field(default_factory=dict)
    guessed_encoding: str = ""


def open_file(path: Path, encoding: str | None = None) -> Sheet | pd.DataFrame:
    """The rows of a workbook or text file, or the table in a Parquet file. The content decides, not the name."""
    content = read_bytes(path)
    if content.startswith(PARQUET):
        return _parquet(content)
    if content.startswith(WORKBOOK):
        return _workbook(content)
    check_size(content.count(b"\n") - 1, 1)
    return delimited(*decode(content, encoding))


def read_bytes(path: Path) -> bytes:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"it has {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:,.0f} MB.")
    return path.read_bytes()


def check_size(rows: int, columns: int) -> None:
    for count, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"it has {count:,} {unit}, and the limit is {limit:,}.")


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


def _parquet(content: bytes) -> pd.DataFrame:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError("it is a damaged Parquet file. Export it again.") from error
    return table.reset_index(drop=table.index.names == [None])


def _workbook(content: bytes) -> Sheet:
    try:
        if content.startswith(b"PK"):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
            if unpacked > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"it unpacks to {unpacked / 1e6:,.0f} MB, and the limit is {MAX_UNPACKED_BYTES / 1e6:,.0f} MB."
                )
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
    check_size(sheet.height, sheet.width)
    notes = {f"Read the sheet {sheet.name!r}, the largest of {len(sheets)}.": ""} if len(sheets) > 1 else {}
    return Sheet(_sheet_rows(sheet), name=sheet.name, notes=notes)


def _sheet_rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    for row in sheet.iter_rows():
        margin = [""] * ((sheet.end or (0, 0))[1] + 1 - len(row))
        yield margin + [cell_text(cell) for cell in row]


def _main_sheet(sheets: list[CalamineSheet]) -> CalamineSheet:
    """The sheet with the students, among covers, notes and code books."""

    def headings(sheet: CalamineSheet) -> set[str]:
        fullest = max(islice(_sheet_rows(sheet), 10), key=lambda row: sum(map(bool, row)), default=[])
        return set(fullest) - {""}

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


def delimited(text: str, guessed: str = "") -> Sheet:
    separator, width = _separator(text[:1_000_000])
    check_size(text.count("\n") - 1, width)
    notes = {f"It was read as {guessed}. If letters look wrong, name its encoding with --encoding.": ""}
    return Sheet(_split(text.rstrip("\x1a"), separator, width), separator, None, notes if guessed else {}, guessed)


def _reader(text: str, separator: str) -> Iterator[list[str]]:
    has_lone_returns = text.count("\r") > text.count("\r\n")
    pattern = r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+" if has_lone_returns else r".*\n|.+"
    lines: Iterable[str] = (line.group() for line in re.finditer(pattern, text))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(sample: str) -> tuple[str, int]:
    """The separator that cuts the most rows into the same number of cells, and that number."""
    agreeing, usual_width = {}, {}
    for separator in SEPARATORS:
        try:
            widths = [len(row) for row in islice(_reader(sample, separator), SAMPLE_ROWS) if row]
        except csv.Error:
            continue
        usual = Counter(widths).most_common(1)[0][0] if widths else 0
        if usual > 1:
            usual_width[separator] = usual
            agreeing[separator] = sum(usual / 2 < width < usual * 2 for width in widths) + widths.count(usual) / 1000
    best = max(agreeing, key=agreeing.__getitem__, default=",")
    return best, usual_width.get(best, 1)


def _split(text: str, separator: str, width: int) -> Iterator[list[str]]:
    number = 0
    unclosed = 'row {} opens a quotation mark (") that is not closed, which swallows the rows below. Remove it.'
    quoted = '"' in text
    try:
        for row in _reader(text, separator):
            if quoted and "\n" in "".join(row) and _swallows_rows(row, separator, width):
                raise InputError(unclosed.format(number + 1))
            number += 1
            yield row
    except csv.Error as error:
        raise InputError(unclosed.format(number + 1)) from error


def _swallows_rows(row: list[str], separator: str, width: int) -> bool:
    """Whether a cell of several lines holds what looks like whole rows, rather than a long comment."""
    for cell in row:
        if "\n" in cell and cell.count(separator) >= max(width - 1, 1):
            lines = cell.splitlines()[1:]
            whole_rows = sum(line.count(separator) == width - 1 for line in lines)
            if len(row) != width or whole_rows >= 2:
                return True
    return False
