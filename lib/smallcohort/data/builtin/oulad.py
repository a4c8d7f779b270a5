"""The Open University Learning Analytics Dataset as dated records (Kuzilek et al. 2017).

One row is one student on one course. Day 0 is the course's first day.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from smallcohort.data.records.events import ACTIVITY, MARKS, Events
from smallcohort.data.records.term import Term
from smallcohort.data.roles import RecordsSection
from smallcohort.data.sources import public_file
from smallcohort.data.year import Year

COURSE = ["code_module", "code_presentation"]
ENROLMENT = [*COURSE, "id_student"]
JOINED, LEFT = "Joined on day", "Left on day"  # the second gives the outcome away
# The data does not say when a tutor returned a mark, so a mark counts as known this long after the work came in.
MARKING_DAYS = 14
MARKED = RecordsSection("studentAssessment.csv", "id_student", name="Marks", kind=MARKS)
HANDED_IN = replace(MARKED, name="Work handed in", kind=ACTIVITY)


def first_year(day: int = 60) -> pd.DataFrame:
    """The courses that started in 2013."""
    return _year("2013", day)


def later_year(day: int = 60) -> pd.DataFrame:
    """The courses that started in 2014."""
    return _year("2014", day)


def enrolled(table: pd.DataFrame, day: int) -> pd.DataFrame:
    """The students who had joined and not left by `day`. Nobody needs a model to find the others."""
    return table[~((table[LEFT] <= day) | (table[JOINED] > day))].drop(columns=LEFT)


def as_terms(
    students: pd.DataFrame, registrations: pd.DataFrame, assessments: pd.DataFrame, submissions: pd.DataFrame
) -> dict[tuple[str, str], Term]:
    """Each module's presentations, in order, as a roster with records of marks and of work handed in."""
    rows = students.merge(registrations, on=ENROLMENT, validate="one_to_one")
    rows = rows[~(rows["date_unregistration"] <= 0)]
    rows["student"] = rows.groupby(COURSE).cumcount()
    work = submissions.merge(assessments[assessments["assessment_type"] != "Exam"], on="id_assessment")
    work = work.merge(rows[[*ENROLMENT, "student"]], on=ENROLMENT)
    work = work.assign(day=work["date_submitted"], item=work["id_assessment"], value=work["score"], out_of=100)
    wait = np.where((work["assessment_type"] == "TMA") & (work["is_banked"] == 0), MARKING_DAYS, 0)
    marks, handed_in = work.assign(day=work["day"] + wait).groupby(COURSE), work.groupby(COURSE)
    terms = {}
    for course, roster in rows.groupby(COURSE):
        exports = [
            Events(MARKED, marks.get_group(course)[["student", "day", "item", "value", "out_of"]], len(roster)),
            Events(HANDED_IN, handed_in.get_group(course)[["student", "day", "item"]], len(roster)),
        ]
        terms[course] = Term([Year.of(_background(roster))], [np.arange(len(roster))], [[events] for events in exports])
    return terms


@cache
def presentations() -> dict[tuple[str, str], Term]:
    names = ["studentInfo", "studentRegistration", "assessments", "studentAssessment"]
    return as_terms(*(pd.read_csv(public_file(f"{name}.csv")) for name in names))


def _year(year: str, day: int) -> pd.DataFrame:
    courses = [
        term.years(day, by_item=False)[0].table for (_, start), term in presentations().items() if start[:4] == year
    ]
    return enrolled(pd.concat(courses, ignore_index=True), day).reset_index(drop=True)


def _background(rows: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "Student": rows["id_student"].astype("str"),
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
        JOINED: rows["date_registration"],
        LEFT: rows["date_unregistration"],
        "Final result": rows["final_result"],
    }
    return pd.DataFrame(columns).reset_index(drop=True)
