"""Finding the same students in two tables that each have a `student` (the id) and a `name`."""

import pandas as pd

from smallcohort.data.students import student_keys


def keys_of(first: pd.DataFrame, second: pd.DataFrame) -> tuple[pd.Series, pd.Series, set[str]]:
    """A key for each row of each table, and the keys that may stand for more than one student.

    The key is the id if both tables have ids, and else the name. A spreadsheet program strips leading zeros, so they
    count only where they tell two of a table's students apart.
    """
    both = pd.concat([first, second], keys=[0, 1])
    ids = student_keys(both["student"])
    ids = ids.where(ids.notna() & ids.notna().groupby(level=0).any().all())
    typed = ids.fillna(student_keys(both.loc[ids.isna(), "name"]))
    bare = typed.str.replace(r"^0+(\d+)$", r"\1", regex=True)
    table = both.index.get_level_values(0)
    zeros_count = bare.isin(bare[typed.groupby([table, bare]).transform("nunique") > 1])
    keys = typed.where(zeros_count, bare)
    repeated = keys.groupby([table, keys]).transform("size") > 1
    return keys.loc[0], keys.loc[1], set(keys[repeated & (zeros_count | ids.isna())])


def students_of(rows: pd.DataFrame, keys: pd.Series) -> pd.DataFrame:
    """A list under its keys, with one row for each id, at its highest risk."""
    typed = rows.assign(risk=rows["risk"].astype(float), flagged=rows["flagged"] == "True")
    typed = typed.set_axis(pd.Index(keys, name="key")).sort_values("risk", ascending=False, kind="stable")
    ids = student_keys(typed["student"])
    return typed[ids.isna() | ~ids.duplicated()]
