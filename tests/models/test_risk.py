import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit, ndtr
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from smallcohort.data.builtin import school
from smallcohort.data.reading.table import read_table
from smallcohort.errors import InputError
from smallcohort.models.risk import RiskModel
from smallcohort.models.risk.additive import _posterior_mean
from smallcohort.models.risk.prior import Prior
from smallcohort.models.risk.terms import Family

MARK = 10


def planted(n, seed):
    """Features, grades, and each student's true risk. Only `mark` and `Quiz [20]` matter."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n, 9)), columns=["mark", *(f"noise {i}" for i in range(8))])
    X["Quiz [20]"] = random.choice(["good", "fair", "poor"], n)
    expected = 12 + 2.5 * X["mark"] - 2 * (X["Quiz [20]"] == "poor")
    return X, (expected + random.normal(0, 2, n)).to_numpy(), ndtr((MARK - expected.to_numpy()) / 2)


def risk(model, X):
    return model.predict_proba(X)[:, 1]


@pytest.fixture(scope="module")
def model():
    X, grades, _ = planted(1500, 0)
    return RiskModel(MARK, random_state=0).fit(X, grades)


RANDOM_DRAWS = {"check_sample_weight_equivalence_on_dense_data": "Copied rows change its random draws, as a forest's."}


@parametrize_with_checks([RiskModel(random_state=0)], expected_failed_checks=lambda _: RANDOM_DRAWS)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_risk_is_close_to_the_true_probability(model):
    X, _, truth = planted(2000, 1)
    assert np.abs(risk(model, X) - truth).mean() < 0.03
    assert np.array_equal(model.predict(X), risk(model, X) > 0.5)


def test_predicted_grade_misses_by_the_noise_alone(model):
    X, grades, _ = planted(2000, 1)
    assert np.sqrt(np.mean((model.predict_grade(X) - grades) ** 2)) < 2.1


def test_score_reads_grades(model):
    X, grades, _ = planted(500, 1)
    assert model.score(X, grades) == np.mean(model.predict(X) == (grades < MARK))


def test_grades_teach_more_than_labels():
    X_new, _, truth = planted(1000, 99)
    errors = []
    for seed in range(8):
        X, grades, _ = planted(60, seed)
        fits = RiskModel(MARK, 0).fit(X, grades), RiskModel(None, 0).fit(X, grades < MARK)
        errors.append([np.mean((risk(fit, X_new) - truth) ** 2) for fit in fits])
    from_grades, from_labels = np.mean(errors, axis=0)
    assert from_grades < 0.8 * from_labels


def test_a_grade_on_the_mark_passes():
    X = pd.DataFrame({"earlier": np.tile([8, 9, 10, 11], 30)})
    assert RiskModel(MARK, 0).fit(X, X["earlier"]).predict(X[:4]).tolist() == [True, True, False, False]


def test_noise_gives_everyone_about_the_base_rate():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1400, 30)), random.random(400) < 0.25
    risks = risk(RiskModel(random_state=0).fit(X[:400], y), X[400:])
    assert risks.mean() == pytest.approx(y.mean(), abs=0.02)
    assert risks.std() < 0.07


def test_groups_stop_repeated_students_from_looking_like_signal():
    random = np.random.default_rng(0)
    X, y, new = random.normal(size=(100, 10)), random.random(100) < 0.4, random.normal(size=(500, 10))
    students = np.repeat(np.arange(100), 6)
    grouped = RiskModel(random_state=0).fit(X[students], y[students], groups=[f"s{i}" for i in students])
    ungrouped = RiskModel(random_state=0).fit(X[students], y[students])
    assert risk(grouped, new).std() < 0.12 < 0.2 < risk(ungrouped, new).std()


@pytest.mark.parametrize(
    "shape",
    [lambda a, b: a * b, lambda a, b: np.abs(a) - 0.8, lambda a, b: np.minimum(a, b) + 0.5],
    ids=["product", "both extremes", "weakest subject"],
)
def test_finds_what_a_straight_line_cannot(shape):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 6))
    signal = shape(X[:, 0], X[:, 1])
    fitted = RiskModel(0, 0).fit(X[:1000], signal[:1000] + random.normal(0, 0.3, 1000))
    assert roc_auc_score(signal[1000:] < 0, risk(fitted, X[1000:])) > 0.95


def test_learns_what_a_blank_or_a_zero_means():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"homework": random.choice([np.nan, 1, 2, 3], 300), "absences": random.integers(0, 8, 300)})
    fitted = RiskModel(random_state=0).fit(X, X["homework"].isna() | (X["absences"] == 0))
    new = pd.DataFrame({"homework": [np.nan, 2, 2], "absences": [4, 0, 1]})
    assert risk(fitted, new) == pytest.approx([1, 1, 0], abs=0.1)


def test_a_missed_test_is_judged_by_the_other_marks():
    random = np.random.default_rng(0)
    first = random.normal(12, 3, 400)
    X = pd.DataFrame({"first": first, "second": first + random.normal(0, 1, 400)})
    fitted = RiskModel(MARK, 0).fit(X, X["second"] + random.normal(0, 1, 400))
    new = pd.DataFrame({"first": [5, 18], "second": np.nan})
    assert fitted.predict(new).tolist() == [True, False]
    assert fitted.predict_grade(new) == pytest.approx([5, 18], abs=1.5)
    assert fitted.contributions(new).idxmax(axis=1)[0] == "first"


def test_mistyped_numbers_do_little_harm():
    X, grades, _ = planted(300, 0)
    X_new, new_grades, truth = planted(1000, 1)
    grades, X.loc[1, "mark"] = np.append(1700, grades[1:]), 9999
    fitted = RiskModel(MARK, 0).fit(X, grades)
    assert np.abs(risk(fitted, X_new) - truth).mean() < 0.06
    assert np.sqrt(np.mean((fitted.predict_grade(X_new) - new_grades) ** 2)) < 2.25


def test_contributions_name_the_planted_columns(model):
    X = planted(500, 1)[0].set_axis(range(1000, 1500))
    contributions = model.contributions(X)
    assert contributions.index.equals(X.index) and contributions.columns.equals(X.columns)
    sizes = contributions.abs().mean()
    assert sizes["mark"] > sizes["Quiz [20]"] > 5 * sizes.filter(like="noise").max()
    assert contributions["mark"].corr(X["mark"]) < -0.95
    assert (contributions["Quiz [20]"][X["Quiz [20]"] == "poor"] > 0).all()


def test_column_order_units_and_pickling_change_nothing(model):
    X, grades, _ = planted(1500, 0)
    assert np.array_equal(risk(pickle.loads(pickle.dumps(model)), X[X.columns[::-1]]), risk(model, X))
    rescaled = X.assign(mark=X["mark"] * 64)
    in_percent = RiskModel(5 * MARK, random_state=0).fit(rescaled, 5 * grades)
    assert risk(in_percent, rescaled) == pytest.approx(risk(model, X), abs=1e-6)


def test_finds_the_one_useful_column_in_a_very_wide_table():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, 20, (300, 250))).astype(dict.fromkeys(range(150, 250), str))
    fitted = RiskModel(MARK, 0).fit(X[:100], X[0][:100] + random.normal(size=100))
    assert len(fitted.coefficients_) < 1300
    assert roc_auc_score(X[0][100:] < MARK, risk(fitted, X[100:])) > 0.97


def test_letter_grades_keep_their_order(tmp_path):
    letters = ["F", "D-", "D", "D+", "C-", "C", "C+", "B-", "B", "B+", "A-", "A", "A+"]
    pd.DataFrame({"Term 1": letters * 5, "Final": [*range(4, 17)] * 5}).to_csv(tmp_path / "marks.csv", index=False)
    table = read_table(tmp_path / "marks.csv")
    taught = table[table["Term 1"] != "B+"]
    fitted = RiskModel(MARK, 0).fit(taught[["Term 1"]], taught["Final"])
    assert np.all(np.diff(fitted.predict_grade(table[["Term 1"]][:13])) > 0.2)


def test_chunks_do_not_show(model, monkeypatch):
    X = planted(100, 1)[0]
    whole = risk(model, X)
    monkeypatch.setattr("smallcohort.models.risk.model.CHUNK_ROWS", 7)
    assert risk(model, X) == pytest.approx(whole)


def test_transfers_to_the_next_simulated_year_group():
    past, current = (table().drop(columns="Student ID") for table in (school.students, school.later_students))
    past_grades, grades = past.pop("Final grade"), current.pop("Final grade")
    assert roc_auc_score(grades < MARK, risk(RiskModel(MARK, 0).fit(past, past_grades), current)) > 0.92


@settings(max_examples=40, deadline=None, derandomize=True)
@given(n=st.sampled_from([2, 3, 8, 40, 250]), blanks=st.sampled_from([0, 0.2, 0.9]), seed=st.integers(0, 999))
def test_any_table_gives_risks_that_its_contributions_add_up_to(n, blanks, seed):
    random = np.random.default_rng(seed)

    def table(rows):
        columns = {
            "skewed": random.lognormal(0, 5, rows),
            "count": random.poisson(1, rows),
            "<b>": random.choice(["yes", "no"], rows),
            "class": random.integers(0, 70, rows).astype(str),
            "constant": np.ones(rows),
            "empty": np.full(rows, np.nan),
        }
        return pd.DataFrame(columns).mask(random.random((rows, len(columns))) < blanks)

    grades = np.append([0, 20], random.integers(0, 21, n - 2))
    fitted, new = RiskModel(MARK, seed).fit(table(n), grades), table(20)
    new["empty"] = 1.0
    assert np.all((risk(fitted, new) > 0) & (risk(fitted, new) < 1))
    assert np.all((fitted.predict_grade(new) >= 0) & (fitted.predict_grade(new) <= 20))
    log_odds = fitted.base_log_odds_ + fitted.contributions(new).sum(axis=1, skipna=False)
    assert log_odds.to_numpy() == pytest.approx(logit(risk(fitted, new)), abs=1e-6)


def test_sampler_keeps_a_large_effect_and_shrinks_noise_far_below_least_squares():
    random = np.random.default_rng(0)
    X = random.normal(size=(100, 40))
    y = 2 * X[:, 0] + random.normal(size=100)
    both = np.column_stack([X, y])
    coefficients = _posterior_mean(both.T @ both, 100, np.full(40, Family.TREND), random)
    assert coefficients[0] == pytest.approx(2, abs=0.25)
    assert np.linalg.norm(coefficients[1:]) < 0.4 * np.linalg.norm(np.linalg.lstsq(X, y)[0][1:])


@pytest.mark.parametrize(
    ("pass_mark", "y", "groups", "message"),
    [
        (10, [5, 12, np.nan, 15], None, "blank"),
        (None, ["a", "b", None, "a"], None, "blank"),
        (10, [5, 12, "abs", 15], None, "such as abs"),
        (50, [5, 12, 8, 15], None, "from 5 to 15.*one class"),
        ("C", [5, 12, 8, 15], None, "pass_mark must be a number"),
        (1, [True, False, True, False], None, "no pass_mark"),
        (None, [5, 12, 8, 15], None, "give a pass_mark"),
        (None, [1, 1, 1, 1], None, "one class"),
        (None, [1, 0, 1], None, "4 rows but y has 3"),
        (None, [1, 0, 1, 0], [1, 2], "each of the 4 rows"),
        (None, [1, 0, 1, 0], [7, 7, 7, 7], "only one student"),
    ],
)
def test_bad_input_is_named(pass_mark, y, groups, message):
    with pytest.raises(InputError, match=message):
        RiskModel(pass_mark).fit(np.eye(4), y, groups)


def test_labels_give_no_grade():
    with pytest.raises(InputError, match="pass_mark"):
        RiskModel().fit(np.eye(4), [0, 1, 0, 1]).predict_grade(np.eye(4))


@pytest.fixture(scope="module")
def marks():
    table = school.students().drop(columns="Student ID")
    return table, table.pop("Final grade")


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_scikit_learn_scores_it_on_grades_by_default_and_on_labels_with_any_scorer(marks):
    X, grades = marks
    assert cross_val_score(RiskModel(pass_mark=10, random_state=0), X, grades, cv=2).mean() > 0.8
    assert cross_val_score(RiskModel(random_state=0), X, grades < 10, cv=2, scoring="roc_auc").mean() > 0.9


def test_a_regressor_built_on_predict_grade_can_be_cross_validated(marks):
    class GradeModel(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.model_ = RiskModel(pass_mark=10, random_state=0).fit(X, y)
            return self

        def predict(self, X):
            return self.model_.predict_grade(X)

    assert cross_val_score(GradeModel(), *marks, cv=2, scoring="r2").mean() > 0.6


def test_the_named_label_is_the_risk_and_words_have_no_default(marks):
    X, grades = marks
    words, flags = np.where(grades < 10, "Fail", "Pass"), RiskModel(random_state=0).fit(X, grades < 10)
    named = RiskModel(at_risk="Fail", random_state=0).fit(X, words)
    np.testing.assert_allclose(named.predict_risk(X), flags.predict_proba(X)[:, 1])
    pd.testing.assert_frame_equal(named.contributions(X), flags.contributions(X))
    assert get_scorer("roc_auc")(named, X, words) > 0.9 and (named.predict(X) == words).mean() > 0.85
    with pytest.raises(InputError, match="Say which label"):
        RiskModel().fit(X, words).contributions(X)
    with pytest.raises(InputError, match="neither of the labels"):
        RiskModel(at_risk="fail").fit(X, words)
    assert X.columns[named.feature_importances_.argmax()] == "Term 2 grade"
    assert named.feature_importances_.sum() == pytest.approx(1)


def test_sample_weights_decide_whom_the_model_follows():
    x = np.random.default_rng(0).normal(size=(400, 1))
    first = np.arange(400) < 200
    y = (x[:, 0] > 0) == first  # the two halves disagree

    def risks(weights, rows=slice(None)):
        model = RiskModel(random_state=0).fit(x[rows], y[rows], sample_weight=weights)
        return [model.predict_risk(side * np.linspace(0.5, 1.5, 21)[:, None]).mean() for side in (-1, 1)]

    np.testing.assert_allclose(risks(np.where(first, 9, 1)), [0.1, 0.9], atol=0.08)
    np.testing.assert_allclose(risks(np.where(first, 1, 9)), [0.9, 0.1], atol=0.08)
    np.testing.assert_array_equal(risks(3.0 * first), risks(None, first))


@pytest.mark.parametrize("missed", [np.nan, 0])
def test_work_not_handed_in_is_read_better_than_by_a_forest_from_50_students(missed):
    gains = []
    for random in map(np.random.default_rng, range(6)):
        effort, marks = random.normal(size=(600, 1)), random.normal(65, 12, (600, 25)).round()
        X = np.where(random.random(marks.shape) < 1 / (1 + np.exp(1.5 + 1.2 * effort)), missed, marks)
        y = effort[:, 0] + 0.5 * random.normal(size=600) < -0.6
        model = RiskModel(random_state=0).fit(X[:50], y[:50])
        np.testing.assert_allclose(
            model.contributions(X).sum(axis=1) + model.base_log_odds_, model.decision_function(X)
        )
        forest = RandomForestClassifier(random_state=0).fit(np.nan_to_num(X[:50]), y[:50])
        rival = forest.predict_proba(np.nan_to_num(X[50:]))[:, 1]
        gains.append(roc_auc_score(y[50:], model.predict_risk(X[50:])) - roc_auc_score(y[50:], rival))
    assert np.mean(gains) > 0.01


def test_the_prior_helps_with_few_students_and_related_marks_and_fades_with_many():
    def gain(seed, size):
        random = np.random.default_rng(seed)
        ability = random.normal(size=(size + 1000, 1))
        X = np.hstack([ability + random.normal(size=(len(ability), 4)), random.integers(2, size=(len(ability), 10))])
        y = ability[:, 0] + random.normal(size=len(ability)) < -0.5
        fits = [RiskModel(random_state=0, prior=prior).fit(X[:size], y[:size]) for prior in (Prior(0, 0), None)]
        return np.diff([roc_auc_score(y[size:], fit.predict_risk(X[size:])) for fit in fits])[0]

    assert np.mean([gain(seed, 40) for seed in range(12)]) > 0.003
    assert abs(gain(0, 3000)) < 0.001
