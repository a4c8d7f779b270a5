"""Reading a few columns of a log, which may have millions of rows, as tidy text."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from smallcohort.data.reading import formats, layout
from smallcohort.data.reading.table import naming
from smallcohort.data.spelling import find_column
from smallcohort.errors import InputError

MAX_RECORDS = 10_000_000
TOP_ROWS, TOP_LETTERS = 200, 1_000_000
Log = tuple[pd.DataFrame, str | None, int]


def read_log(path: Path, wanted: Sequence[str], encoding: str | None = None) -> Log:
    """The `wanted` columns as `layout.tidy` leaves them, the separator, and how many rows were no records."""
    with naming(path):
        content = formats.read_bytes(path)
        if content.startswith(formats.PARQUET):
            return _parquet(content, wanted), None, 0
        if content.startswith(formats.WORKBOOK):
            sheet = formats.open_file(path)
            assert isinstance(sheet, formats.Sheet)
            cells, header, _ = layout.find_table(sheet)
            return cells[_places(header, wanted)].set_axis(wanted, axis=1).reset_index(drop=True), None, 0
        _check_size(content.count(b"\n"))
        text = formats.decode(content, encoding)[0]
        del content
        return _delimited(text, wanted)


def _places(header: list[str], wanted: Sequence[str]) -> list[int]:
    return [header.index(find_column(name, header, "it")) for name in wanted]


def _check_size(rows: int) -> None:
    if rows > MAX_RECORDS:
        raise InputError(f"it has {rows:,} rows, and the limit is {MAX_RECORDS:,}.")


def _parquet(content: bytes, wanted: Sequence[str]) -> pd.DataFrame:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        _check_size(file.metadata.num_rows)
        names = [file.schema_arrow.names[place] for place in _places(file.schema_arrow.names, wanted)]
        return _tidy(file.read(names).cast(pa.schema([(name, pa.string()) for name in names])), wanted)
    except pa.ArrowException as error:
        raise InputError("it is a damaged Parquet file. Export it again.") from error


def _delimited(text: str, wanted: Sequence[str]) -> Log:
    top = formats.delimited(text[:TOP_LETTERS])
    rows = list(islice(top.rows, TOP_ROWS))
    if sum(map(any, rows)) == 1:  # only a header: nothing has happened yet
        return layout.tidy(pd.DataFrame(columns=wanted, dtype="str")), None, 0
    _, header, header_row = layout.find_table(replace(top, rows=iter(map(list, rows))))
    places = list(map(str, _places(header, wanted)))
    faults: list[bool] = []

    def uneven(row: pyarrow.csv.InvalidRow) -> str:
        """A title or a footnote has few cells. A record that lacks its last ones, or has too many, cannot be read."""
        if row.text.strip(f"{top.separator} "):
            faults.append(row.actual_columns > 2)
        return "skip"

    width = int(pd.Series([len(row) for row in rows[header_row - 1 :] if row]).mode().max())
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text.encode()),
        pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), skip_rows=header_row, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=top.separator, newlines_in_values='"' in text, invalid_row_handler=uneven),
        pyarrow.csv.ConvertOptions(include_columns=places, column_types=dict.fromkeys(places, pa.string())),
    )
    if any(faults):
        raise InputError(
            f"{sum(faults):,} of its rows do not have {width} cells. Put quotation marks around a value that "
            f"contains {top.separator!r}, or save the file as xlsx."
        )
    return _tidy(table, wanted), top.separator, len(faults)


def _tidy(table: pa.Table, names: Sequence[str]) -> pd.DataFrame:
    columns = (layout.tidy(pd.DataFrame({name: pd.array(table[place], "str")})) for place, name in enumerate(names))
    return pd.concat(columns, axis=1)
