"""OneRoster's CSV files: `results.csv` holds the marks, and `lineItems.csv` beside it names the assignments."""

from pathlib import Path

import pandas as pd

from smallcohort.data.reading.columns import as_text
from smallcohort.data.reading.table import read_table
from smallcohort.data.spelling import find_column
from smallcohort.errors import InputError

STUDENT, ITEM = "studentSourcedId", "lineItemSourcedId"
NO_MARK = ["exempt", "not submitted", "submitted"]  # states in which `score` is only a placeholder


def is_results(table: pd.DataFrame) -> bool:
    return {STUDENT, ITEM, "score"} <= set(table.columns)


def with_titles(results: pd.DataFrame) -> pd.DataFrame:
    """A long gradebook: the student, `Assignment`, `Points possible` and `score`."""
    folder = Path(results.attrs["file"]).parent if "file" in results.attrs else None
    beside = [path for path in (folder.iterdir() if folder else ()) if path.stem.lower() == "lineitems"]
    if not beside:
        raise InputError("OneRoster's results.csv has one row an assignment, and needs lineItems.csv in its folder.")
    items = _active(read_table(beside[0], text=["sourcedId", "title"]))
    key, title = (find_column(name, items.columns, beside[0].name) for name in ("sourcedId", "title"))
    items, rows = items.drop_duplicates(key, keep="last").set_index(key), _active(results)
    rows = rows[as_text(rows[ITEM]).isin(items.index)]
    if rows.empty:
        raise InputError(f"No result belongs to an assignment in {beside[0]}. Are both files from one export?")
    about = items.reindex(columns=[title, "resultValueMax"]).loc[as_text(rows[ITEM])].set_axis(rows.index)
    score = rows["score"].mask(_state(rows, "scoreStatus").isin(NO_MARK))
    return pd.DataFrame(
        {STUDENT: rows[STUDENT], "Assignment": about[title], "Points possible": about["resultValueMax"], "score": score}
    )


def _state(table: pd.DataFrame, name: str) -> pd.Series:
    return as_text(table.reindex(columns=[name])[name]).str.lower()


def _active(table: pd.DataFrame) -> pd.DataFrame:
    return table[_state(table, "status") != "tobedeleted"]
