"""Yılmaz and Şekeroğlu's (2019) survey of university students, whose file has numbers for headers."""

import pandas as pd

from smallcohort.data.reading.table import read_table
from smallcohort.data.sources import public_file
from smallcohort.errors import InputError


def students(course: int = 1) -> pd.DataFrame:
    """The students of one course. Courses are graded very differently, so they are not pooled."""
    table = read_table(public_file("higher-education.csv"))
    courses = table.pop("COURSE ID")
    if course not in set(courses):
        raise InputError(f"There is no course {course!r}. Choose from {sorted(courses.unique().tolist())}.")
    return table[courses == course].reset_index(drop=True)
