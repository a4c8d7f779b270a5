from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from smallcohort import load_cohort
from smallcohort.data.builtin.school import students
from smallcohort.data.cohort import having
from smallcohort.data.encoding import TableEncoder
from smallcohort.data.export import read_csv, write_csv
from smallcohort.data.roles import BUILT_IN, as_toml, read_roles
from smallcohort.errors import InputError, Unsuitable
from smallcohort.evaluation.scenarios import scenarios

BASE = 'file = "marks.csv"\noutcome = "Final grade"\n'


@pytest.fixture
def cohort_from(tmp_path):
    def load(text, table=None):
        (students(120) if table is None else table).to_csv(tmp_path / "marks.csv", index=False)
        (tmp_path / "cohort.toml").write_text(text)
        return load_cohort(tmp_path / "cohort.toml")

    return load


def test_format_1_opens_whole_and_survives_saving(cohort_from, tmp_path):
    cohort = cohort_from((Path(__file__).parents[1] / "files" / "cohort_format_1.toml").read_text())
    assert (cohort.name, cohort.private, cohort.label("Absences")) == ("Year 9 (simulated)", True, "Days absent")
    assert set(cohort.left_out) == {"Student ID", "Final grade", "Sex", "Has a pet"}
    assert cohort.features["Birth month"].dtype == "str"
    assert cohort.groups == {"grades": ["Term 1 grade", "Term 2 grade"], "behaviour": ["Absences", "Study hours"]}
    assert cohort.at_risk.equals(cohort.bands == 0)
    assert len(cohort.later.features) == 120
    (tmp_path / "saved.toml").write_text(as_toml(cohort.roles))
    assert read_roles(tmp_path / "saved.toml") == cohort.roles


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 2\n" + BASE, "has format 2"),
        (BASE + "passmark = 10", "Did you mean 'pass_mark'"),
        (BASE + 'earlier_grades = "Term 1 grade"', r"should be of type list\[str\]"),
        (BASE + 'ignore = ["Absence"]', "Did you mean 'Absences'"),
        (BASE + 'from_marks = ["Absence"]', "Did you mean 'Absences'"),
        (BASE + 'within = "Sexx"', "Did you mean 'Sex'"),
        (BASE + "bands = [12, 10]", "must rise"),
        (BASE + 'pass_mark = 10\nat_risk = ["F"]', "Keep one"),
        ('file = "marks.csv"', "needs the key 'outcome'"),
        ("file = marks.csv", "not a TOML file"),
        (BASE.replace("marks", "absent"), "Cannot read"),
        (BASE.replace("marks.csv", "builtin:school/np"), "no built-in table"),
    ],
)
def test_a_faulty_cohort_file_is_explained(cohort_from, text, message):
    with pytest.raises(InputError, match=message):
        cohort_from(text)


def test_a_users_file_loses_its_leaks_and_its_rows_without_an_outcome(cohort_from):
    table = students(120).assign(Percent=lambda rows: rows["Final grade"] * 5)
    table["Final grade"] = table["Final grade"].mask(table.index < 4)
    cohort = cohort_from(BASE + "pass_mark = 10", table)
    assert {"Percent", "Student ID"} <= set(cohort.left_out)
    assert "Term 2 grade" in cohort.features
    assert len(cohort.features) == len(cohort.at_risk) == 116


def test_a_study_is_skipped_with_what_the_cohort_lacks(cohort_from):
    cohort = cohort_from(BASE)
    assert having([cohort], "grade", "bands") == [cohort]
    with pytest.raises(Unsuitable, match="cohort lacks earlier grades"):
        having([cohort], "grade", "earlier_grades")


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*.toml")), ids=lambda path: path.stem)
def test_every_built_in_cohort_is_public_and_credited(public_data, path):
    cohort = load_cohort(path.stem)
    assert cohort.roles.origin
    assert not cohort.private
    assert len(cohort.features) > 50


def test_the_courses_match_the_papers_table_and_encoding(public_data):
    courses = [load_cohort("mathematics"), load_cohort("portuguese")]
    counts = [(case.at_risk.sum(), (~case.at_risk).sum()) for case in scenarios(courses)]
    assert counts == [(130, 265), (186, 209), (100, 549), (301, 348)]
    names = list(TableEncoder().fit(courses[0].features).get_feature_names_out())
    assert (len(names), names.index("Walc") + 1, names.index("G2") + 1) == (45, 24, 28)


def test_the_encoder_learns_fills_and_levels_from_its_training_rows_alone():
    training = pd.DataFrame({"job": ["b", "a", "b", "c", None], "n": [1, 2, np.nan, 5, 4], "sex": list("fmmmf")})
    new = pd.DataFrame({"sex": ["x", "f"], "n": [np.nan, 100], "job": ["z", None]})
    assert TableEncoder().fit(training).transform(new).tolist() == [[3, 1, 0, 0, 0], [100, 0, 0, 1, 0]]
    ordinal = TableEncoder("ordinal", impute=None).fit(training).transform(new)
    np.testing.assert_array_equal(ordinal, [[np.nan] * 3, [np.nan, 100, 0]])
    with pytest.raises(InputError, match="lacks columns"):
        TableEncoder().fit(training).transform(new[["n", "job"]])


def test_the_encoder_scales_like_scikit_learn_and_orders_letter_grades():
    X = np.column_stack([np.random.default_rng(0).normal(size=(20, 2)) * [1, 500], np.full(20, 0.1)])
    for scale, scaler in {"standard": StandardScaler(), "minmax": MinMaxScaler()}.items():
        np.testing.assert_allclose(TableEncoder(scale=scale).fit_transform(X), scaler.fit_transform(X), atol=1e-9)
    capped = TableEncoder(scale="capped").fit_transform(X)
    np.testing.assert_allclose(capped, np.column_stack([X[:, 0], 10 * MinMaxScaler().fit_transform(X)[:, 1], X[:, 2]]))
    letters = pd.DataFrame({"essay": pd.Categorical(order := ["B", "A-", "A", "A+"], order, ordered=True)})
    assert (np.diff(TableEncoder().fit_transform(letters)[:, 0]) > 0).all()


def test_saved_text_cannot_start_a_formula_and_reads_back_as_it_was(tmp_path):
    table = pd.DataFrame({"=name": ["=1+1", "-x", "'=kept", "007", "None", None], "value": [-1.5, 2, 3, 4, 5, np.nan]})
    write_csv(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[:2] == ["'=name,value", "'=1+1,-1.5"]
    pd.testing.assert_frame_equal(read_csv(tmp_path / "t.csv", ["=name"]), table)
