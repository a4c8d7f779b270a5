"""Finding the table on a sheet: the header, the students' rows, and what is neither."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain, count, islice

import numpy as np
import pandas as pd

from smallcohort.data.reading.columns import BLANKS, MARK_CODES
from smallcohort.data.reading.formats import Notes, Sheet, check_size
from smallcohort.data.spelling import fold
from smallcohort.errors import InputError

SEARCHED_ROWS = 60
BATCH_ROWS = 250  # their cells stay in the processor's cache
EDGE_ROWS = 10
DASHES = {"", "-", "--", "---", "–", "—"}
INVISIBLE = "[\x00\u200b\u200e\u200f\u2060\ufeff]"
NUMBER_LIKE = re.compile(r"[-+]?[\d.,]*\d\s*%?")

POINTS_ROWS = r"points possible|possible points|max(imum|\.)? (points|marks?|score)|out of"
GRADEBOOK_ROWS = f"{POINTS_ROWS}|manual posting|muted|student, test|test student"
SUMMARY_ROWS = (
    r"((class|overall|group|grand|sub) ?)?(totals?|sum|averages?|avg|mean|median)"
    r"|maximum|minimum|std\.? ?dev|standard deviation|média|moyenne|promedio|durchschnitt|mittelwert|summe|gesamt"
)

NumberedRow = tuple[int, list[str]]


def find_table(sheet: Sheet) -> tuple[pd.DataFrame, list[str], int]:
    """The cells under the header (as `tidy` leaves them, indexed by row number), the header, and its row number."""
    rows = ((number, row) for number, row in enumerate(sheet.rows, 1) if any(map(str.strip, row)))
    top = list(islice(rows, SEARCHED_ROWS))
    if not top:
        raise InputError("it is empty.")
    tidied = cache(_tidy_header)
    header, position = _header([list(map(tidied, row)) for _, row in top])
    header_row = top[position][0]
    cells = _collect(chain(top[position + 1 :], rows), header, sheet)
    header += [""] * (cells.shape[1] - len(header))
    return cells, header, header_row


def tidy(cells: pd.DataFrame) -> pd.DataFrame:
    """Text cells as categoricals without stray spaces, so that later steps work on distinct values. Blank is ''."""
    if cells.columns.empty:
        return cells
    codes, distinct = pd.concat([column.fillna("") for _, column in cells.items()]).factorize()
    return _categoricals(codes.reshape(cells.shape, order="F"), distinct, cells.index).set_axis(cells.columns, axis=1)


def _categoricals(codes: np.ndarray, distinct: pd.Index, index: pd.Index) -> pd.DataFrame:
    """All columns' values are cleaned in one go: a call costs more than a short column does."""
    cleaned = distinct.str.replace(INVISIBLE, "", regex=True).str.replace("\u00a0", " ").str.strip()
    if not cleaned.str.isascii().all():
        cleaned = cleaned.str.normalize("NFC")
    cleaned = cleaned.str.replace(r'^="(.*)"$', r"\1", regex=True)  # how exports protect leading zeros
    merged, values = pd.factorize(cleaned)
    columns = {}
    for name, column in enumerate(codes.T):
        own, used = pd.factorize(merged[column])
        columns[name] = pd.Categorical.from_codes(own, values.take(used), validate=False)
    return pd.DataFrame(columns, index=index)


def name_columns(header: list[str], notes: Notes) -> list[str]:
    """A distinct name for every column."""
    names: list[str] = []
    seen: Counter[str] = Counter()
    for position, cell in enumerate(header, 1):
        name = first = _tidy_header(cell) or f"Column {position}"
        while seen[name]:
            seen[first] += 1
            name = f"{first} ({seen[first]})"
        if name != first:
            notes[f"Two columns are headed {first!r}; the later one is called {name!r}."] = ""
        seen[name] += 1
        names.append(name)
    return names


def student_rows(cells: pd.DataFrame, header: list[str], notes: Notes) -> tuple[pd.DataFrame, dict[int, float]]:
    """Drop repeated headers, a gradebook's own rows, class averages and footnotes. A row of points gives maxima."""
    columns = [column.array for _, column in cells.items()]
    kinds = [_kinds(column, name) for column, name in zip(columns, header, strict=True)]
    filled, echoes, blank = np.transpose(kinds, (1, 2, 0))
    repeated_header = echoes.sum(axis=1) >= max(sum(map(bool, header)), 1)
    _refuse_missing_header(header, echoes[~repeated_header].any(axis=0))

    # Rows at the top are read as plain text, which is quicker than taking them from each of many columns.
    top = np.array([column.categories.take(column.codes[: EDGE_ROWS + 4]).tolist() for column in columns], object).T
    about_work, maxima = _rows_about_work(cells, top)
    dropped = repeated_header | about_work | _labelled_rows(cells, filled) | _footnotes(cells, filled)
    dropped[~about_work] |= _subheadings(top[~about_work[: len(top)]][:EDGE_ROWS], (~about_work).sum())
    if dropped.any():
        numbers = _some(cells.index[dropped].tolist())
        notes[f"Rows that hold headings, totals, notes or a test student were not counted: {numbers}."] = ""
    unwanted = dropped | blank.all(axis=1)
    kept = cells[~unwanted] if unwanted.any() else cells
    return (
        pd.DataFrame({name: kept[name].cat.remove_unused_categories() for name in kept}) if dropped.any() else kept
    ), maxima


def _rows_about_work(cells: pd.DataFrame, top: np.ndarray) -> tuple[np.ndarray, dict[int, float]]:
    """The rows under the header that give each assignment's points, date or weight, and those points by position."""
    found, maxima = np.zeros(len(cells), dtype=bool), {}
    for position, row in enumerate(top[:4].tolist()):
        label, *rest = [cell.lower().rstrip(":. ") for cell in row if cell] or [""]
        nameless = "" in row[:2] or all(map(NUMBER_LIKE.fullmatch, rest))  # a student called Date has a first name
        gives_points = (
            any(re.fullmatch(rf"{POINTS_ROWS}|\(read only\)", cell) for cell in (label, *rest) if "" in row)
            or (nameless and bool(re.fullmatch(f"{POINTS_ROWS}|points", label)))
            or (position == 0 and not row[0] and _tops_every_column(cells))
        )
        found[position] = gives_points or (nameless and bool(re.fullmatch("date|due( date)?|weight(ing)?", label)))
        if gives_points:
            points = {place: cell.replace(",", ".") for place, cell in enumerate(row)}
            maxima = {place: float(cell) for place, cell in points.items() if re.fullmatch(r"[1-9]\d*(\.\d\d?)?", cell)}
    return found, maxima


def _tops_every_column(cells: pd.DataFrame) -> bool:
    """Whether the first row is one of points with no label: no name, and three or more numbers that nobody beats."""
    first = cells.iloc[0]
    given = first[first != ""]
    if (
        (cells.iloc[1:, 0] == "").any()
        or len(given) < 3
        or len(cells) < 2
        or not all(map(NUMBER_LIKE.fullmatch, given))
    ):
        return False
    numbers = cells[given.index].astype("str").apply(pd.to_numeric, errors="coerce")
    return bool((numbers.iloc[0] >= numbers.max()).all())


def _some(row_numbers: list[int]) -> str:
    return ", ".join(map(str, row_numbers[:10])) + (", ..." if len(row_numbers) > 10 else "")


def _kinds(cells: pd.Categorical, header: str) -> np.ndarray:
    """Whether each cell is filled, whether it repeats the header, and whether it says nothing: (3, rows)."""
    values = cells.categories.to_numpy(object)
    nothing = np.fromiter(map(DASHES.__contains__, values), bool)
    return np.array([values != "", (values == header) & bool(header), nothing]).take(cells.codes, axis=1)


def _tidy_header(cell: str) -> str:
    return " ".join(re.sub(INVISIBLE, "", unicodedata.normalize("NFC", cell)).split())


def _header(rows: list[list[str]]) -> tuple[list[str], int]:
    """The column names, and the position of the last row that they come from."""
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise InputError("it is empty.")
    position = next(index for index, cells in enumerate(filled) if cells > max(filled) / 2)

    def all_words(index: int) -> bool:
        return index < len(rows) and not any(NUMBER_LIKE.fullmatch(cell) for cell in rows[index])

    def above_numbers(index: int) -> bool:
        return all_words(index) and not all(map(all_words, range(index + 1, min(index + 4, len(rows)))))

    # A wide title, or a row of merged group headings, lies above a fuller row of words.
    distinct = [len(set(row) - {""}) for row in rows]
    while above_numbers(position + 1) and distinct[position + 1] > distinct[position]:
        position += 1
    above = rows[position - 1] if position and filled[position - 1] > 1 else []
    if above_numbers(position + 1) and _fills_gaps(rows[position], rows[position + 1]):
        above = rows[position]
        position += 1
    return _with_groups(rows[position], above), position


def _fills_gaps(upper: list[str], lower: list[str]) -> bool:
    """Whether `lower` names the columns that merged cells in `upper` leave blank."""
    pairs = list(zip(upper, lower, strict=False))
    return any(top and not bottom for top, bottom in pairs) and any(bottom and not top for top, bottom in pairs[1:])


def _with_groups(header: list[str], above: list[str]) -> list[str]:
    """Complete blank or repeated names from the row of group headings above them."""
    counts = Counter(header)
    names, group = [], ""
    for name, heading in zip(header, chain(above, [""] * len(header)), strict=False):
        group = heading or group
        names.append(heading if not name else f"{group} {name}".strip() if counts[name] > 1 else name)
    return names


def _collect(rows: Iterator[NumberedRow], header: list[str], sheet: Sheet) -> pd.DataFrame:
    batches: list[np.ndarray] = []
    code_of: dict[str, int] = defaultdict(count().__next__)
    numbers, short = [], []
    while batch := list(islice(rows, BATCH_ROWS)):
        numbers += [number for number, _ in batch]
        cells = [row for _, row in batch]
        if not batches and all(len(row) == len(header) + 1 and row[-1] for row in cells) and _numbered(cells):
            header.insert(0, "")  # R writes no heading above its row numbers
        width = len(header)
        named = max(position for position, name in enumerate(header, 1) if name)
        for number, row in (each for each in batch if len(each[1]) != width):
            if len(row) > width and "".join(row[width:]).strip():
                raise InputError(
                    f"row {number} has {len(row)} cells but the header has {width}. "
                    f"Put quotation marks around a value that contains {sheet.separator!r}, or save the file as xlsx."
                )
            if width / 2 < len(row) < named:
                short.append(number)
            row[width:] = [""] * (width - len(row))
        check_size(len(numbers), width)
        batches.append(np.fromiter(map(code_of.__getitem__, chain.from_iterable(cells)), np.int32).reshape(-1, width))
    if not batches:
        raise InputError("it has no rows under its header.")
    if short:
        sheet.notes[f"Rows with fewer cells than the header were read as ending in blanks: {_some(short)}."] = ""
    return _categoricals(np.concatenate(batches), pd.Index(list(code_of), dtype="str"), pd.Index(np.array(numbers)))


def _numbered(rows: list[list[str]]) -> bool:
    return all(row[0] == str(number) for number, row in enumerate(rows, 1))


def _refuse_missing_header(header: list[str], recurs_below: np.ndarray) -> None:
    names = [name for name in header if name]
    numbers = [name for name in names if NUMBER_LIKE.fullmatch(name)]
    word_recurs = any(recurs and name not in numbers for name, recurs in zip(header, recurs_below, strict=True))
    if recurs_below.sum() >= max(len(names) / 2, 2) and (word_recurs or len(set(numbers)) < len(numbers)):
        raise InputError("its first row holds values, not column names. Add a header row.")


def _labelled_rows(cells: pd.DataFrame, filled: np.ndarray) -> np.ndarray:
    """Rows whose first cell says that they are no student."""
    labelled = np.zeros(len(cells), dtype=bool)
    first_filled = filled.argmax(axis=1)
    position = np.arange(len(cells))
    at_edge = (position < 3) | (position >= len(cells) - EDGE_ROWS)
    for index in np.unique(first_filled):
        column = cells.iloc[:, index].cat
        labels, codes = column.categories.str.lower().str.rstrip(":. "), column.codes.to_numpy()
        summary = np.asarray(labels.str.fullmatch(SUMMARY_ROWS))[codes]
        if len(labels) <= len(cells) / 2:  # among categories, "Average" may well be an answer
            summary &= at_edge & (np.bincount(codes)[codes] == 1)
        for row in np.flatnonzero(summary):  # a student called Sum has other words beside that name
            summary[row] = not any(re.search(r"[^\W\d]", cell) for cell in cells.iloc[row, index + 1 :])
        labelled |= (first_filled == index) & (summary | np.asarray(labels.str.fullmatch(GRADEBOOK_ROWS))[codes])
    # Moodle and others split the name in two.
    if cells.shape[1] > 1:
        for first, second in (("Test", "Student"), ("Student", "Test")):
            labelled |= ((cells.iloc[:, 0] == first) & (cells.iloc[:, 1] == second)).to_numpy()
    return labelled


def _subheadings(top: np.ndarray, rows: int) -> np.ndarray:
    """Rows of units or descriptions under the header: they have words wherever the students have numbers."""
    numeric = np.vectorize(lambda cell: NUMBER_LIKE.fullmatch(cell) is not None, [bool])(top)
    worded = ~numeric & np.vectorize(lambda cell: cell.lower() not in BLANKS + MARK_CODES, [bool])(top)
    of_numbers = numeric[2:].any(axis=0) & ~worded[2:].any(axis=0)
    subheading = np.zeros(rows, dtype=bool)
    for position in range(min(2, len(top))):
        needed = 2 if top[position, 0] else 1
        if numeric[position].any() or (worded[position] & of_numbers).sum() < needed:
            break
        subheading[position] = True
    return subheading


def _footnotes(cells: pd.DataFrame, filled: np.ndarray) -> np.ndarray:
    """Lines of prose under the table. A student who has only a name or an id so far is not one."""
    footnote = np.zeros(len(cells), dtype=bool)
    columns = filled.any(axis=0).sum()
    for position in range(len(cells) - 1, max(len(cells) - EDGE_ROWS, 0), -1):
        if filled[position].sum() > min(2, columns / 3 + 0.5):
            break
        text = fold(cells.iat[position, filled[position].argmax()])
        prose = r"^[#*(`-]|:|^(notes?|source|end of|page|generated|exported|printed|confidential)\b|\b(rows|records)\b"
        footnote[position] = bool(re.search(prose, text)) or len(text.split()) > 5
    return footnote
