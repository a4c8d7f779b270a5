import pandas as pd
import pytest

from smallcohort.data.bands import usable_bands
from smallcohort.data.cohort import load_cohort
from smallcohort.data.transcript import read_transcript
from smallcohort.errors import InputError, Unsuitable

STUDENTS = "Id,Age,Mark\n007,21,12\n008,21,9\n009,30,15\n010,30,12\n011,21,9\n"
RECORDS = """Pupil,Module,Tutor,Result
007,Maths,Ada,8
007,Maths,Bo,13
007,Art,Cy,11
007,Latin,Cy,16
007,Thesis,,14
008,maths,Ada,10
008,Art,Cy,
008,Latin,Cy,12
008,Thesis,,9
009,Maths,Ada,15
009,Thesis,,15
010,Maths,Bo,12
010,Art,Cy,12
010,Latin,Cy,12
011,Maths,Bo,7
011,Art,Cy,9
011,Latin,Cy,10
011,Thesis,,11
"""
COHORT = """file = "students.csv"
outcome = "Mark"
id = "Id"
[transcript]
file = "records.csv"
student = "Pupil"
course = "Module"
instructor = "Tutor"
grade = "Result"
final_course = "thesis"
background = ["Age"]
"""


@pytest.fixture
def read(tmp_path):
    def read(records=RECORDS, cohort=COHORT):
        for name, text in {"students.csv": STUDENTS, "records.csv": records, "cohort.toml": cohort}.items():
            (tmp_path / name).write_text(text)
        return read_transcript(load_cohort(tmp_path / "cohort.toml"))

    return read


def test_one_row_a_student_drops_the_incomplete_and_keeps_the_best_attempt(read):
    table = read().by_student()
    assert table.students.tolist() == ["007", "008", "011"]
    assert table.grade.tolist() == [14, 9, 11]
    assert table.features["Maths: grade"].tolist() == [13, 10, 7]
    assert table.features["Maths: instructor"].tolist() == ["Bo", "Ada", "Bo"]
    assert table.features["Art: grade"].isna().tolist() == [False, True, False]
    assert "Thesis: grade" not in table.features


def test_one_row_a_course_holds_every_graded_attempt_but_the_final_course(read):
    table = read().by_course()
    assert list(table.features) == ["Age", "Course", "Instructor"]
    assert table.students.value_counts().to_dict() == {"007": 4, "008": 2, "011": 3}
    assert table.grade.sum() == 96
    assert (table.features["Age"] == 21).all()


def test_row_order_and_repeated_lines_change_nothing(read):
    header, *lines = RECORDS.splitlines()
    pd.testing.assert_frame_equal(read("\n".join([header, *lines[::-1], lines[2]])).records, read().records)


def test_letter_grades_keep_their_order_without_instructors_or_background(read):
    records = "Pupil,Module,Result\n1,Art,A\n1,Thesis,B+\n2,Art,C\n2,Thesis,B-\n3,Art,F\n3,Thesis,A\n"
    cohort = COHORT.replace('instructor = "Tutor"\n', "").replace('background = ["Age"]\n', "")
    table = read(records, cohort).by_student()
    assert table.grade.rank().tolist() == [2, 1, 3]
    assert table.features["Art: grade"].rank().tolist() == [3, 2, 1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"thesis"', '"Theses"', "Did you mean 'Thesis'"),
        ("instructor =", "instructer =", "Did you mean 'instructor'"),
        ('course = "Module"\n', "", "needs the key 'course'"),
        ('"Result"', '"Pupil"', "same column"),
        ('["Age"]', '["Mark"]', "no column 'Mark'"),
        ('["Age"]', '"Age"', "should be of type list"),
        ('id = "Id"\n', "", "needs an `id`"),
    ],
)
def test_a_wrong_section_is_refused_by_name(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(cohort=COHORT.replace(old, new))


def test_a_band_with_one_student_joins_its_smaller_neighbour():
    bands = usable_bands(pd.Series([5] * 4 + [11] + [13] * 3 + [15] * 3), [10, 12, 14], least=2)
    assert bands.names == ["Under 10", "10 to under 14", "14 or more"]
    assert bands.codes.tolist() == [0] * 4 + [1] * 4 + [2] * 3
    assert "merged" in bands.note


def test_too_few_students_for_two_bands_are_refused():
    with pytest.raises(Unsuitable, match="5 students"):
        usable_bands(pd.Series([5, 5, 5, 5, 15]), [10], least=2)
