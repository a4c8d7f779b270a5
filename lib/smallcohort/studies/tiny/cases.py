"""The small tables on which notebook 07 shows the protocol step by step, and descriptions of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list

from smallcohort.data.bands import Bands, bands_of, usable_bands
from smallcohort.data.cohort import Cohort
from smallcohort.data.students import student_codes
from smallcohort.data.transcript import read_transcript
from smallcohort.errors import Unsuitable
from smallcohort.reprs import Short
from smallcohort.studies.tiny.dendrogram import column_tree, key_indicators
from smallcohort.studies.tiny.sample import Sample, impute_and_scale

FEWEST_STUDENTS = 12
MOST_BLANK = 0.5  # the share beyond which a column is dropped
OUTCOME = "Grade to predict"
GROUPS, FEWEST_IN_GROUP = 5, 5


@dataclass(frozen=True, eq=False, repr=False)
class Case(Short):
    """One table. `sampled` counts its students before incomplete records were dropped."""

    name: str
    table: pd.DataFrame
    bands: Bands
    students: np.ndarray
    sampled: int

    def __post_init__(self) -> None:
        if (count := len(np.unique(self.students))) < FEWEST_STUDENTS:
            raise Unsuitable(f"{self.name} has {count} complete students, and {FEWEST_STUDENTS} are needed.")

    @cached_property
    def features(self) -> pd.DataFrame:
        """The columns that are not mostly blank."""
        features = self.table.loc[:, self.table.isna().mean() <= MOST_BLANK]
        if not (features.nunique() > 1).any():
            raise Unsuitable(f"Every column of {self.name} is mostly blank or constant.")
        return features

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.features, self.bands.codes, self.students)

    @cached_property
    def scaled(self) -> pd.DataFrame:
        """The outcome and the features that vary, imputed and scaled on all rows as in the paper."""
        values = np.column_stack([self.sample.y, self.sample.X])
        scaled = pd.DataFrame(impute_and_scale(values, np.arange(len(values))), columns=[OUTCOME, *self.features])
        return scaled.loc[:, scaled.max() > 0]

    def indicator_count(self, most: int) -> int:
        """At most half of the features, rounded up: the paper keeps three of the five in its narrow table."""
        return min(most, (self.features.shape[1] + 1) // 2)

    def indicators(self, most: int) -> list[str]:
        """The key indicators on all rows, nearest first."""
        features = self.scaled.iloc[:, 1:]
        return features.columns[key_indicators(features.to_numpy(), self.sample.y, self.indicator_count(most))].tolist()


def cases_of(cohort: Cohort, most: int, drawn: int) -> list[Case]:
    """The two tables of a cohort's transcript, or else its own table. Of over `most` students, some are `drawn`."""
    if not cohort.roles.transcript:
        students = cohort.student_codes
        rows = _few_enough(students, most, drawn)
        bands = bands_of(cohort, 2, rows)
        table = cohort.readable_features[rows]
        return [Case(cohort.name, table, bands, students[rows], len(np.unique(students[rows])))]

    transcript = read_transcript(cohort)
    records = transcript.records[_few_enough(student_codes(transcript.records["student"]), most, drawn)]
    transcript, cases = replace(transcript, records=records), []
    for unit, each in {"student": transcript.by_student(), "course taken": transcript.by_course()}.items():
        bands, students = usable_bands(each.grade, transcript.edges, least=2), student_codes(each.students)
        cases.append(Case(f"{cohort.name}, by {unit}", each.features, bands, students, records["student"].nunique()))
    return cases


def any_course(cohort: Cohort) -> tuple[Sample, Sample]:
    """One row for each course taken: with pre-admission records, course and instructor, and with the last two alone."""
    if cohort.roles.transcript:
        transcript = read_transcript(cohort)
        rows = transcript.by_course()
        table, students, bands = rows.features, rows.students, usable_bands(rows.grade, transcript.edges, least=2)
        course = table.columns.intersection(["Course", "Instructor"])
    else:
        course = cohort.groups["course"]
        table, students = cohort.features[[*cohort.groups["pre-admission"], *course]], cohort.student_codes
        bands = bands_of(cohort, 2)
    return Sample.of(table, bands.codes, students), Sample.of(table[course], bands.codes, students)


def attributes(case: Case) -> pd.DataFrame:
    """Each column's type, number of values and share of blanks, and the code book of those that hold text."""
    rows = []
    for name, column in case.table.items():
        numeric = column.dtype.kind in "biuf"
        levels = [] if numeric else sorted(column.dropna().astype("str").unique())
        book = "; ".join(f"{code} = {level}" for code, level in enumerate(levels))
        facts = {"values": column.nunique(), "blank": column.isna().mean(), "used": name in case.features}
        rows.append(
            {"table": case.name, "column": name, "type": "number" if numeric else "text", **facts, "codes": book}
        )
    return pd.DataFrame(rows)


def clustered_means(case: Case, most: int) -> pd.DataFrame:
    """Mean standardised `value` of the `most` columns nearest the outcome, in dendrogram order, by fifth of the grades.

    Rows are averaged, so that no record is shown.
    """
    scaled = case.scaled
    clustered = scaled.columns[leaves_list(column_tree(scaled.to_numpy())[0])]
    nearest = scaled.corrwith(scaled[OUTCOME]).abs().nlargest(most + 1).index
    standard = ((scaled - scaled.mean()) / scaled.std())[clustered[clustered.isin(nearest)]]
    by_grade = scaled[OUTCOME].sample(frac=1, random_state=0).sort_values(kind="stable").index
    groups = np.array_split(by_grade.to_numpy(), min(GROUPS, case.sample.n_students // FEWEST_IN_GROUP))
    means = pd.DataFrame({str(place): standard.loc[rows].mean() for place, rows in enumerate(groups, 1)})
    return pd.concat({case.name: means.stack()}, names=["table", "column", "rows"]).reset_index(name="value")


def column_merges(case: Case, count: int) -> pd.DataFrame:
    """The columns and their roles beside SciPy's linkage matrix, which is one row shorter."""
    names = case.scaled.columns
    roles = ["Outcome", *np.where(names[1:].isin(case.indicators(count)), "Key indicator", "Other")]
    merges = pd.DataFrame(column_tree(case.scaled.to_numpy())[0], columns=["left", "right", "height", "size"])
    return pd.DataFrame({"table": case.name, "column": names, "role": roles}).join(merges)


def _few_enough(students: np.ndarray, most: int, count: int) -> np.ndarray:
    everyone = np.unique(students)
    drawn = np.random.default_rng(0).permutation(everyone)[:count]
    return np.isin(students, everyone if len(everyone) <= most else drawn)
