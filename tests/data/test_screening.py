import numpy as np
import pandas as pd
import pytest

from smallcohort.data.outcome import read_outcome
from smallcohort.data.reading.table import read_table
from smallcohort.data.screening import screen
from smallcohort.data.sources import public_file
from smallcohort.errors import InputError


def year_group(size=200, seed=0):
    random = np.random.default_rng(seed)
    ability = random.normal(11, 3.3, size)
    first, second, final = (np.clip(np.round(ability + random.normal(0, sd, size)), 0, 20) for sd in (1.5, 0.7, 0.7))
    table = pd.DataFrame(
        {
            "Autumn": first,
            "Exam B": second,
            "Absences": random.poisson(4, size),
            "Income": random.integers(12_000, 140_000, size),
            "Course ID": random.integers(1, 6, size),
            "School name": random.choice(["North", "South"], size),
            "address": random.choice(["U", "R"], size),
        }
    )
    return table, pd.Series(final, name="Final")


def overridden(table, grade):
    flag = np.where(grade >= 10, "pass", "fail")
    flag[np.flatnonzero(grade == 9)[0]] = "pass"
    return flag


RESTATED = {
    "percent": lambda table, grade: grade * 5,
    "points lost": lambda table, grade: 20 - grade,
    "rank": lambda table, grade: grade.rank(ascending=False),
    "letter": lambda table, grade: pd.cut(grade, [-1, 9, 11, 13, 15, 20], labels=list("FDCBA")).astype("str"),
    "flag": lambda table, grade: (grade >= 10).astype(int),
    "overridden flag": overridden,
    "honours": lambda table, grade: np.where(grade >= 15, "yes", "no"),
    "sum": lambda table, grade: table["Autumn"] + table["Exam B"] + grade,
    "rounded mean": lambda table, grade: ((table["Autumn"] + table["Exam B"] + grade) / 3).round(),
    "light weight": lambda table, grade: 0.7 * table["Autumn"] + 0.1 * table["Exam B"] + 0.2 * grade,
    "gain": lambda table, grade: grade - table["Autumn"],
    "resit mark": lambda table, grade: table["Absences"].where(grade < 10),
}


@pytest.mark.parametrize("kind", RESTATED)
def test_a_restated_outcome_is_left_out_and_nothing_else(kind):
    table, grade = year_group()
    table.insert(0, "X", RESTATED[kind](table, grade))
    reasons = screen(table, grade, grade < 10)
    assert list(reasons) == ["X"]
    assert "restates the outcome" in reasons["X"]


def test_two_totals_do_not_hide_each_other():
    table, grade = year_group()
    table = table.assign(X=RESTATED["sum"](table, grade), Y=RESTATED["light weight"](table, grade))
    assert set(screen(table, grade)) == {"X", "Y"}


def test_the_last_part_of_a_summed_outcome_is_left_out():
    table, exam = year_group()
    total = (2 * table["Autumn"] + 1.5 * table["Exam B"] + 1.5 * exam).round()
    assert list(screen(table.assign(Exam=exam), total)) == ["Exam"]


def test_labels_expose_the_grade_they_were_cut_from_and_its_total():
    table, grade = year_group()
    labels = pd.Series(np.where(grade < 10, "Fail", "Pass"))
    table = table.assign(Mark=grade, X=RESTATED["sum"](table, grade))
    assert set(screen(table, labels, labels == "Fail")) == {"Mark", "X"}


def test_a_gradebooks_running_total_is_left_out_beside_a_letter_outcome():
    random = np.random.default_rng(0)
    midterm = random.normal(72, 12, 120)
    score = midterm + random.normal(0, 7, 120)
    table = pd.DataFrame({"Midterm": midterm, "Current Score": score + random.normal(0, 3, 120), "Result": score})
    points = pd.Series(np.digitize(score, [60, 70, 80, 90]))
    assert set(screen(table, points, points < 2)) == {"Current Score", "Result"}


@pytest.mark.parametrize("size", [40, 60, 400])
def test_strong_earlier_grades_are_kept(size):
    for seed in range(8):
        table, grade = year_group(size, seed)
        assert screen(table, grade, grade < 10) == {}


@pytest.mark.parametrize(
    ("header", "make", "reason"),
    [
        ("StudentID", lambda n: np.arange(n) // 4 * 7, "id"),
        ("Ref", lambda n: np.random.default_rng(0).choice(900_000, n, replace=False) + 100_000, "id"),
        ("Column 1", lambda n: np.arange(n), "row number"),
        ("No.", lambda n: np.arange(n) % 25 + 1, "row number"),
        ("First name", lambda n: [f"Name{'abcdefghijkl'[i % 12]}" for i in range(n)], "names"),
        ("Contact", lambda n: [f"p{i}@example.org" for i in range(n)], "e-mail"),
        ("Aluno", lambda n: [f"Person {i}" for i in range(n)], "differs for most students"),
        ("Born", lambda n: [f"2010-01-{i % 28 + 1:02}" for i in range(n)], "dates"),
        ("Year", lambda n: [2024] * n, "same for every student"),
    ],
)
def test_identifiers_are_named_with_their_reason(header, make, reason):
    table, grade = year_group()
    reasons = screen(table.assign(**{header: make(len(table))}), grade)
    assert list(reasons) == [header]
    assert reason in reasons[header]


@pytest.mark.parametrize(
    ("file", "outcome", "left_out"),
    [
        ("student-mat.csv", "G3", []),
        ("student-por.csv", "G3", []),
        ("Student_Performance.csv", "Performance Index", []),
        ("higher-education.csv", "GRADE", ["STUDENT ID"]),
    ],
)
def test_public_files_keep_their_real_predictors(public_data, file, outcome, left_out):
    table = read_table(public_file(file))
    grade = table.pop(outcome)
    assert list(screen(table, grade, grade < grade.quantile(0.3))) == left_out


def test_a_blank_outcome_is_not_a_fail():
    assert read_outcome(pd.Series([9, np.nan, 10]), "9,5").at_risk.to_dict() == {0: True, 2: False}
    labels = pd.Series(["FAIL ", "-", "Pass", None, "pending", "fail"])
    assert read_outcome(labels, at_risk=["Fail"]).at_risk.to_dict() == {0: True, 2: False, 5: True}


def test_letters_and_numbers_as_outcomes():
    letters = pd.Series(["A", "c−", "C", "W", "C+", "F"])
    assert read_outcome(letters, "c").at_risk.to_dict() == {0: False, 1: True, 2: False, 4: False, 5: True}
    assert read_outcome(letters, at_risk=["F", "W"]).at_risk.tolist() == [False, False, False, True, False, True]
    assert read_outcome(pd.Series([1.0, 5.0, 6.0]), at_risk=["5", 6]).at_risk.tolist() == [False, True, True]
    assert read_outcome(pd.Series([0.45, 0.5]), "50%").at_risk.tolist() == [True, False]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["A", "B"], {"pass_mark": 10}, "pass mark is a number"),
        ([1, 2], {"pass_mark": "C"}, "pass mark is a letter"),
        ([1, 2], {"pass_mark": "ten"}, "neither a number nor a letter"),
        (["Fail", "Pass"], {"at_risk": ["Fial"]}, "Did you mean 'Fail'"),
        ([1, 2], {}, "either a pass mark"),
    ],
)
def test_an_outcome_that_does_not_fit_its_rule_is_refused(values, options, message):
    with pytest.raises(InputError, match=message):
        read_outcome(pd.Series(values, name="Result"), **options)
