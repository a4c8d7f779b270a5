"""OneRoster's CSV files: `results.csv` holds the marks, and `lineItems.csv` beside it names the assignments."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from smallcohort.data.reading.columns import as_text
from smallcohort.data.reading.table import read_table
from smallcohort.data.spelling import find_column
from smallcohort.data.year import Year
from smallcohort.errors import InputError

STUDENT, ITEM = "studentSourcedId", "lineItemSourcedId"
COLUMNS = ["Assignment", "score", "Points possible"]
NO_MARK = ["exempt", "not submitted", "submitted"]  # states in which `score` is only a placeholder


def is_results(table: pd.DataFrame) -> bool:
    return {STUDENT, ITEM, "score"} <= set(table.columns)


def with_titles(year: Year) -> Year:
    """A long gradebook of the student and `COLUMNS`. Its marks are text, since some may be letters."""
    folder = Path(year.file).parent.iterdir() if year.file else ()
    if not (beside := [path for path in folder if path.stem.lower() == "lineitems"]):
        raise InputError("OneRoster's results.csv has one row an assignment, and needs lineItems.csv in its folder.")
    items = read_table(beside[0], text=["sourcedId", "title"])
    key, title = (find_column(name, items.columns, beside[0].name) for name in ("sourcedId", "title"))
    items = items[_text(items, "status").str.lower() != "tobedeleted"].drop_duplicates(key, keep="last").set_index(key)
    year = year.without(_text(year.table, "status").str.lower() == "tobedeleted", "marked as deleted")
    year = year.without(~_text(year.table, ITEM).isin(items.index), f"of no assignment in {beside[0].name}")
    if (rows := year.table).empty:
        raise InputError(f"No result belongs to an assignment in {beside[0]}. Are both files from one export?")

    # Classes that each sit their own "Test 1" share a column. Where a student sat two, they are two columns.
    items = items.reindex(columns=[title, "resultValueMax"]).sort_values("resultValueMax", kind="stable")
    sat = pd.DataFrame({"student": rows[STUDENT], "item": _text(rows, ITEM)}).drop_duplicates()
    titles = sat["item"].map(items[title])
    shared = items[title].isin(titles[sat.assign(item=titles).duplicated()])
    number = items.groupby(title).cumcount() + 1
    items[title] = items[title].mask(shared & (number > 1), items[title] + " (" + number.astype("str") + ")")
    about = items.loc[_text(rows, ITEM)].set_axis(rows.index)
    score = _text(rows, "score").fillna(_text(rows, "textScore"))
    score = score.mask(_text(rows, "scoreStatus").str.lower().isin(NO_MARK))
    columns = dict(zip(COLUMNS, (about[title], score, about["resultValueMax"]), strict=True))
    return replace(year, table=pd.DataFrame({STUDENT: rows[STUDENT], **columns}), notes={})


def _text(table: pd.DataFrame, name: str) -> pd.Series:
    return as_text(table.reindex(columns=[name])[name])
