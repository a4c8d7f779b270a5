"""From a long transcript to the two tables of Abu Zohair (2019): one row a student, and one row a course taken."""

from dataclasses import dataclass

import pandas as pd

from smallcohort.data.cohort import Cohort
from smallcohort.data.roles import TranscriptSection
from smallcohort.data.scales import as_points
from smallcohort.data.spelling import find_column, fold
from smallcohort.data.students import student_keys
from smallcohort.errors import InputError, Unsuitable, suggestion


@dataclass(frozen=True, eq=False)
class GradeTable:
    """Features, the grade to predict from them, and each row's student, all under one index."""

    features: pd.DataFrame
    grade: pd.Series
    students: pd.Series


@dataclass(frozen=True, eq=False)
class Transcript:
    """`records` has `student`, `Course`, `grade` and perhaps `Instructor`. `background` is indexed by student."""

    records: pd.DataFrame
    background: pd.DataFrame
    final_course: str
    edges: list[float]

    def complete_students(self) -> pd.Index:
        """Students with a grade in the final course and in over half of the other courses that most students take."""
        grades = self._best_attempts().pivot(index="student", columns="Course", values="grade")
        grades = grades[grades[self.final_course].notna()] if self.final_course in grades else grades.iloc[:0]
        taken = grades.drop(columns=self.final_course, errors="ignore").notna()
        usual = taken.loc[:, taken.mean() >= 0.5]
        complete = grades.index[usual.mean(axis=1) > 0.5]
        if complete.empty:
            raise Unsuitable(f"No student has grades in {self.final_course!r} and in most of the usual courses.")
        return complete

    def by_student(self) -> GradeTable:
        """One row a complete student: background, each course's grade and instructor; the final course's grade."""
        attempts = self._best_attempts()
        wide = attempts[attempts["student"].isin(self.complete_students())].set_index(["student", "Course"]).unstack()
        grade = wide.pop(("grade", self.final_course))
        wide.columns = [f"{course}: {kind.lower()}" for kind, course in wide.columns]
        features = self._with_background(wide.reset_index(drop=True), wide.index)
        return GradeTable(features, grade.reset_index(drop=True), pd.Series(wide.index))

    def by_course(self) -> GradeTable:
        """One row a graded attempt at any course but the final one: background, course and instructor; its grade."""
        rows = self.records[self.records["student"].isin(self.complete_students())].dropna(subset="grade")
        rows = rows[rows["Course"] != self.final_course].reset_index(drop=True)
        features = self._with_background(rows.drop(columns=["student", "grade"]), rows["student"])
        return GradeTable(features, rows["grade"], rows["student"])

    def _with_background(self, table: pd.DataFrame, students: pd.Series | pd.Index) -> pd.DataFrame:
        background = self.background.reindex(students).reset_index(drop=True)
        return background.rename(columns={name: f"{name} (background)" for name in table}).join(table)

    def _best_attempts(self) -> pd.DataFrame:
        return self.records.sort_values("grade", ascending=False, kind="stable").drop_duplicates(["student", "Course"])


def read_transcript(cohort: Cohort) -> Transcript:
    """Read and check what the `[transcript]` section of a cohort file names."""
    section = TranscriptSection(**cohort.roles.transcript)
    keys = {"student": "student", "course": "Course", "instructor": "Instructor", "grade": "grade"}
    wanted = {name: getattr(section, key) for key, name in keys.items() if getattr(section, key)}
    if len({fold(header) for header in wanted.values()}) < len(wanted):
        raise InputError("[transcript] gives the same column two roles.")
    table = cohort.read(section.file, text=[header for name, header in wanted.items() if name != "grade"])
    columns = {name: table[find_column(header, table.columns, "the transcript")] for name, header in wanted.items()}

    records = pd.DataFrame(columns).assign(
        grade=_grade_points(columns["grade"]), student=student_keys(columns["student"])
    )
    records = records.dropna(subset=["student", "Course"])
    for name in records.columns.intersection(["Course", "Instructor"]):
        records[name] = _one_spelling(records[name])
    # Sorted, so that the order of the file's rows has no effect.
    records = records.drop_duplicates().sort_values(list(records), ignore_index=True)

    courses = {fold(course): course for course in records["Course"].unique()}
    if (final_course := courses.get(fold(section.final_course))) is None:
        hint = suggestion(section.final_course, courses.values())
        raise InputError(f"The transcript has no course {section.final_course!r}. {hint}")
    quartiles = records["grade"].quantile([0.25, 0.5, 0.75], interpolation="higher")
    edges = section.bands or cohort.roles.bands or sorted(set(quartiles))
    return Transcript(records, _background(cohort, section.background, records), final_course, list(edges))


def _grade_points(column: pd.Series) -> pd.Series:
    column = as_points(column)
    if column.dtype.kind not in "iuf" or column.isna().all():
        raise InputError(f"The transcript's column {column.name!r} holds neither numbers nor letter grades.")
    return column.astype(float)


def _one_spelling(names: pd.Series) -> pd.Series:
    """Names that differ only in case or spacing, all in their commonest spelling."""
    rarest_first = names.value_counts().sort_index().sort_values(kind="stable").index
    commonest = {fold(name): name for name in rarest_first}
    return names.map({name: commonest[fold(name)] for name in rarest_first}).astype("str")


def _background(cohort: Cohort, names: list[str], records: pd.DataFrame) -> pd.DataFrame:
    """The named features of the cohort's own table, for each student."""
    if not names:
        return pd.DataFrame(index=pd.Index([], dtype="str"))
    if (students := cohort.students) is None:
        raise InputError("[transcript] names background columns, so the cohort file needs an `id` to join them on.")
    columns = [find_column(str(name), cohort.features.columns, f"the features of {cohort.name}") for name in names]
    background = cohort.features[list(dict.fromkeys(columns))].groupby(students).first().rename(columns=cohort.label)
    if not records["student"].isin(background.index).any():
        raise InputError(f"No student id in the transcript is in the column {cohort.roles.id!r} of {cohort.name}.")
    return background
