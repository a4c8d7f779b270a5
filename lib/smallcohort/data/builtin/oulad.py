"""The Open University Learning Analytics Dataset as it stood on one day of each course (Kuzilek et al. 2017).

One row is one student on one course. Day 0 is the course's first day.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from smallcohort.data.sources import public_file

COURSE = ["code_module", "code_presentation"]
ENROLMENT = [*COURSE, "id_student"]
# The data does not say when a tutor returned a mark, so a mark counts as known this long after the work came in.
MARKING_DAYS = 14


def first_year(day: int = 60) -> pd.DataFrame:
    """The courses that started in 2013."""
    return _year("2013", day)


def later_year(day: int = 60) -> pd.DataFrame:
    """The courses that started in 2014."""
    return _year("2014", day)


def known_by(
    day: int, students: pd.DataFrame, registrations: pd.DataFrame, assessments: pd.DataFrame, submissions: pd.DataFrame
) -> pd.DataFrame:
    """The students enrolled on `day`, with what was known of them by then, and their final result."""
    rows = students.merge(registrations, on=ENROLMENT, validate="one_to_one")
    absent = (rows["date_unregistration"] <= day) | (rows["date_registration"] > day)
    rows = rows[~absent].reset_index(drop=True)
    background = {
        "Module": rows["code_module"],
        "Year": rows["code_presentation"].str[:4].astype(int),
        "Start month": rows["code_presentation"].str[4].map({"B": "February", "J": "October"}),
        "Gender": rows["gender"],
        "Age band": rows["age_band"],
        "Region": rows["region"],
        "Disability": rows["disability"],
        "Highest education": rows["highest_education"],
        "Area affluence decile": rows["imd_band"].str.extract(r"^(\d+)", expand=False).astype(float) / 10 + 1,
        "Previous attempts": rows["num_of_prev_attempts"],
        "Credits studied": rows["studied_credits"],
        "Days registered ahead": -rows["date_registration"],
        "Final result": rows["final_result"],
    }
    student = rows["id_student"].astype("str").rename("Student")
    return pd.concat([student, _coursework(day, rows, assessments, submissions), pd.DataFrame(background)], axis=1)


def _year(year: str, day: int) -> pd.DataFrame:
    names = ["studentInfo", "studentRegistration", "assessments", "studentAssessment"]
    students, *others = (_read(public_file(f"{name}.csv")) for name in names)
    return known_by(day, students[students["code_presentation"].str.startswith(year)], *others)


@cache
def _read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path)


def _coursework(day: int, rows: pd.DataFrame, assessments: pd.DataFrame, submissions: pd.DataFrame) -> pd.DataFrame:
    """For each of `rows`, a summary of its coursework up to `day`."""
    coursework = assessments[assessments["assessment_type"] != "Exam"]
    work = rows[ENROLMENT].reset_index(names="row").merge(coursework, on=COURSE)
    work = work.merge(submissions[submissions["date_submitted"] <= day], on=["id_assessment", "id_student"], how="left")

    handed_in, banked = work["date_submitted"].notna(), work["is_banked"] == 1
    missed = ~handed_in & (work["date"] <= day)
    wait = np.where((work["assessment_type"] == "TMA") & ~banked, MARKING_DAYS, 0)
    mark = work["score"].where(work["date_submitted"] + wait <= day)
    days_late = (work["date_submitted"] - work["date"]).where(~banked)
    summary = {
        "Coursework score": mark.mask(missed, 0).groupby(work["row"]).mean(),
        "Mean mark": mark.groupby(work["row"]).mean(),
        "Lowest mark": mark.groupby(work["row"]).min(),
        "Assessments missed": missed.groupby(work["row"]).sum(),
        "Assessments handed in": handed_in.groupby(work["row"]).sum(),
        "Assessments late": (days_late > 0).groupby(work["row"]).sum(),
        "Mean days late": days_late.groupby(work["row"]).mean(),
        "Marks carried over": banked.groupby(work["row"]).sum(),
    }
    return pd.DataFrame(summary, index=rows.index)
