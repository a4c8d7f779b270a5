"""`history.csv`: every list that was issued into a folder. A stored format, to which rows are only ever added."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from smallcohort.data.export import read_csv
from smallcohort.data.reading.columns import as_text
from smallcohort.data.students import student_keys
from smallcohort.errors import InputError
from smallcohort.reprs import Short
from smallcohort.warning.forecast.assessment import Assessment
from smallcohort.warning.intake.roll import POSITION

FILE, FORMAT = "history.csv", "1"
COLUMNS = ["format", "list", "issued", "as_of", "day", "student", "name", "class", "risk", "rank", "flagged"]
GROUP = "group: "  # before the header of each audited column
NEW, STAYS, LEFT = "new on the list", "still on the list", "left the list"


@dataclass(frozen=True, eq=False, repr=False)
class Changes(Short):
    """This list against the one before. `status` and `rise` have an entry for each ranked row."""

    since: str
    status: np.ndarray
    rise: np.ndarray  # in risk; NaN for a student whom the earlier list lacks
    gone: pd.DataFrame  # flagged then, and not in this year's file now


def read(folder: Path) -> pd.DataFrame:
    """Every row as text, so that it is written back as it was. Empty if there is no history yet."""
    if not (path := folder / FILE).is_file():
        return pd.DataFrame(columns=COLUMNS, dtype="str")
    try:
        table = read_csv(path, text=list(pd.read_csv(path, nrows=0))).dropna(how="all")
        if newer := set(table["format"].dropna()) - {FORMAT}:
            raise InputError(f"{path} has format {min(newer)}, and this release reads {FORMAT}. Upgrade smallcohort.")
        table[COLUMNS].astype({"list": int, "risk": float, "day": float})
    except InputError:
        raise
    except (ValueError, KeyError) as error:
        raise InputError(
            f"{path} is no longer as it was written, perhaps after a spreadsheet program saved it. Put the original "
            "back, or move it elsewhere to start a new history. Nothing was changed."
        ) from error
    return table


def rows_of(found: Assessment) -> pd.DataFrame:
    """A list as the history holds it, without its number."""
    years, students, who = found.years, found.students, found.years.people
    day, as_of = years.as_of or (None, None)
    columns = {"format": FORMAT, "list": None, "issued": str(date.today()), "as_of": as_of}
    table = pd.DataFrame(columns | {"day": None if day is None else str(day)}, index=students.index, dtype="str")
    table["student"] = None if years.ids.name == POSITION else years.ids.array
    table["name"], table["class"] = who.names, who.classes
    table["risk"] = [f"{risk:.6f}" for risk in students["risk"].tolist()]
    table["rank"], table["flagged"] = students["rank"], students["flagged"]
    groups = {f"{GROUP}{years.label(name)}": as_text(column) for name, column in who.groups.items()}
    return table.assign(**groups).astype("str").replace("", None)


def with_list(history: pd.DataFrame, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The history with this list, unless it repeats the last of its day; and the list before it, if there is one."""
    lists = in_order(history)
    day, content = _when(rows), ["student", "name", "risk", "flagged"]
    same_day = [each for each in lists if _when(each) == day]
    repeats = bool(same_day) and _sorted(same_day[-1][content]).equals(_sorted(rows[content]))
    if day is None:
        earlier = [each for each in lists if not (repeats and each is same_day[-1])]
    else:
        earlier = [each for each in lists if (when := _when(each)) is None or when < day]
    number = str(history["list"].astype(int).max() + 1 if len(history) else 1)
    return history if repeats else pd.concat([history, rows.assign(list=number)]), earlier[-1] if earlier else None


def in_order(history: pd.DataFrame) -> list[pd.DataFrame]:
    """The lists, oldest first: by the day that they describe if all have one, and otherwise as they were issued."""
    lists = [rows for _, rows in history.groupby(history["list"].astype(int))]
    return sorted(lists, key=lambda rows: _when(rows) or ()) if all(map(_when, lists)) else lists


def described(rows: pd.DataFrame) -> str:
    first = rows.iloc[0]
    return str(
        first["as_of"]
        if pd.notna(first["as_of"])
        else f"day {first['day']}"
        if pd.notna(first["day"])
        else first["issued"]
    )


def students_of(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each student of a list who has an id or a name, under that key, at their highest risk."""
    typed = rows.assign(risk=rows["risk"].astype(float), flagged=rows["flagged"].str.lower() == "true")
    typed = typed.set_axis(pd.Index(keys_of(rows), name="key")).sort_values("risk", ascending=False, kind="stable")
    return typed[typed.index.notna() & ~typed.index.duplicated()]


def keys_of(rows: pd.DataFrame) -> pd.Series:
    """Ids, which a spreadsheet may have stripped of leading zeros; or else names."""
    return student_keys(rows["student"].fillna(rows["name"])).str.replace(r"^0+(\d+)$", r"\1", regex=True)


def changes(rows: pd.DataFrame, earlier: pd.DataFrame | None) -> Changes | None:
    """None without an earlier list that shares a student with this one."""
    if earlier is None:
        return None
    now, before, keys = students_of(rows), students_of(earlier), keys_of(rows)
    if not before.index.isin(now.index).any():
        return None
    was, flagged = (keys.isin(each.index[each["flagged"]]).to_numpy() for each in (before, now))
    status = np.select([flagged & was, flagged, was], [STAYS, NEW, LEFT], "")
    rise = (keys.map(now["risk"]) - keys.map(before["risk"])).to_numpy(float)
    return Changes(described(earlier), status, rise, before[before["flagged"] & ~before.index.isin(now.index)])


def _when(rows: pd.DataFrame) -> tuple[str, float] | None:
    first = rows.iloc[0]
    return None if pd.isna(first["day"]) else (first["as_of"] if pd.notna(first["as_of"]) else "", float(first["day"]))


def _sorted(table: pd.DataFrame) -> pd.DataFrame:
    return table.fillna("").sort_values(list(table), ignore_index=True)
