"""The public tables of notebook 11 that a cohort file alone cannot describe."""

import lzma

import pandas as pd

from smallcohort.data.builtin.public import read_public, read_r
from smallcohort.data.sources import public_file


def college_years() -> pd.DataFrame:
    """A college's transcript as each student's mean grade point in each of the four years."""
    records = read_public("schools/college-grades.rda").drop_duplicates(["sid", "sessionID"])
    years = {term: f"Year {n + 1}" for n in range(4) for term in (f"FA{2001 + n}", f"SP{2002 + n}")}
    by_year = records.pivot_table("gradepoint", "sid", records["sem"].map(years))
    return by_year.rename_axis(columns=None).reset_index()


def junior_schools() -> pd.DataFrame:
    """The Junior School Project with one row a pupil. English in the outcome's year is left out."""
    years = read_public("schools/jsp.rda")
    marks = years.pivot_table(["english", "math"], "id", "year").drop(columns=("english", 2))
    marks.columns = [f"{subject}_{year + 1}" for subject, year in marks.columns]
    return years.groupby("id")[["school", "gender", "social", "raven"]].first().join(marks).reset_index()


def dutch_schools() -> pd.DataFrame:
    """rdata cannot parse the model formulas that end this file, so it is closed just before them."""
    content, end_of_list = lzma.decompress(public_file("schools/bdf.rda").read_bytes()), b"\0\0\0\xfe"
    return read_r(content[: content.index(b"ginfo") - 16] + 2 * end_of_list)


def probation() -> pd.DataFrame:
    """With one column for the campus, and the first year's average turned so that higher is better."""
    table = pd.read_csv(public_file("schools/probation.csv"))
    campuses = table.filter(like="loc_campus")
    others = table.drop(columns=[*campuses, "X", "T"])
    return others.assign(campus=campuses.idxmax(axis=1).str[-1], above_cutoff=-table["X"].round(2))
