"""Which columns a workbook shows as percentages. It stores 85% as 0.85, and the cell reader gives only that."""

import io
import re
import warnings
import zipfile
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

ROWS = 200  # below the header
PERCENT_FORMAT = re.compile(r'(?<![\\"])%')  # an escaped or quoted sign is only a suffix
OPEN_DOCUMENT = "{{urn:oasis:names:tc:opendocument:xmlns:{}:1.0}}{}"


def percent_columns(path: Path, sheet_name: str, header_row: int) -> set[int]:
    """Their positions on the sheet, from 0."""
    content = path.read_bytes()
    if not content.startswith(b"PK"):
        return _in_xls(content, sheet_name, header_row)
    archive = zipfile.ZipFile(io.BytesIO(content))
    if "content.xml" in archive.namelist():
        return _in_ods(archive, sheet_name, header_row)
    return _in_xlsx(content, sheet_name, header_row) if "xl/workbook.xml" in archive.namelist() else set()


def _in_xlsx(content: bytes, sheet_name: str, header_row: int) -> set[int]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions that play no part here
        sheet = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)[sheet_name]
        sheet.reset_dimensions()
        rows = sheet.iter_rows(min_row=header_row + 1, max_row=header_row + ROWS)
        numbers = [cell for row in rows for cell in row if isinstance(cell.value, int | float)]
    return {cell.column - 1 for cell in numbers if PERCENT_FORMAT.search(cell.number_format)}


def _in_xls(content: bytes, sheet_name: str, header_row: int) -> set[int]:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
    formats = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
    return {
        position
        for row in islice(book.sheet_by_name(sheet_name).get_rows(), header_row, header_row + ROWS)
        for position, cell in enumerate(row)
        if cell.ctype == xlrd.XL_CELL_NUMBER and PERCENT_FORMAT.search(formats[cell.xf_index])
    }


def _in_ods(archive: zipfile.ZipFile, sheet_name: str, header_row: int) -> set[int]:
    name = OPEN_DOCUMENT.format
    found: set[int] = set()
    sheet, rows = None, 0
    for event, element in ElementTree.iterparse(archive.open("content.xml"), ("start", "end")):
        if event == "start" and element.tag == name("table", "table"):
            sheet = element.get(name("table", "name"))
        if event == "start" or element.tag != name("table", "table-row") or sheet != sheet_name:
            continue
        rows += int(element.get(name("table", "number-rows-repeated"), 1))
        position = 0
        for cell in element:
            repeats = int(cell.get(name("table", "number-columns-repeated"), 1))
            if rows > header_row and cell.get(name("office", "value-type")) == "percentage":
                found.update(range(position, position + repeats))
            position += repeats
        if rows > header_row + ROWS:
            break
    return found
