from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from smallcohort.data.cohort import load_cohort
from smallcohort.errors import Unsuitable
from smallcohort.evaluation.splits import Split
from smallcohort.models.model import Model
from smallcohort.studies.tiny import cases as tiny_cases
from smallcohort.studies.tiny import classifiers as tiny
from smallcohort.studies.tiny import draws as tiny_draws
from smallcohort.studies.tiny import protocol
from smallcohort.studies.tiny.dendrogram import key_indicators
from smallcohort.studies.tiny.protocol import Protocol
from smallcohort.studies.tiny.sample import Sample, impute_and_scale

LEARNERS = tiny.paper_learners()
TWO, FOUR = Protocol(LEARNERS, 2), Protocol(LEARNERS, 4)


def planted(rows, columns=4, noise=0.15, classes=3, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((rows, columns))
    return X, np.digitize(X[:, 0] + random.normal(0, noise, rows), np.arange(1, classes) / classes)


def sample_of(X, y, students=None):
    return Sample.of(pd.DataFrame(X), y, students)


@pytest.mark.parametrize(
    ("classify", "setting", "reference", "classes"),
    [
        (tiny.radial_svm, 0.25, make_pipeline(StandardScaler(), SVC(C=0.25, gamma="auto")), 3),
        (tiny.radial_svm, 1, make_pipeline(StandardScaler(), SVC(C=1, gamma="auto")), 4),
        (tiny.numeric_bayes, "normal", GaussianNB(), 3),
        (tiny.knn, 7, KNeighborsClassifier(7), 2),
        (tiny.lda, 0, LinearDiscriminantAnalysis(), 3),
    ],
)
def test_a_classifier_agrees_with_scikit_learns(classify, setting, reference, classes):
    X, y = planted(550, classes=classes)
    expected = reference.fit(X[:50], y[:50]).predict(X[50:])
    assert (classify(X[:50], y[:50], X[50:], [setting])[0] == expected).mean() > 0.97


def test_every_candidate_learns_a_planted_signal():
    X, y = planted(400, noise=0.03)
    own = Protocol([*LEARNERS, GaussianNB(), Model("Mine", SVC(), {"C": np.array([1, 10])})], indicators=1)
    predicted = own.fit_and_predict(sample_of(X, y), Split(np.arange(100), np.arange(100, 400)))
    assert len(predicted) == len(own.candidates) == 29
    assert (predicted == y[100:]).mean(axis=1).min() > 0.7


def test_the_papers_p_value_comes_from_its_counts():
    y = np.repeat([0, 1], [15, 23])
    metrics = protocol.paper_metrics(y, np.repeat([0, 1], [6, 32]))
    assert [round(metrics[name], 3) for name in ("accuracy", "no_information", "top_balanced")] == [0.763, 0.605, 0.7]
    assert round(metrics["p"], 2) == 0.03


def test_mode_and_range_come_from_the_training_rows():
    X = np.array([[2.0], [2], [4], [np.nan], [10], [10], [10]])
    assert impute_and_scale(X, np.arange(4)).ravel().tolist() == [0, 0, 1, 0, 4, 4, 4]


def test_only_the_papers_way_lets_a_students_grade_change_their_own_prediction():
    X, y = planted(14, columns=30, noise=5, classes=2)
    sample, flipped = sample_of(X, y), sample_of(X, np.r_[1 - y[:1], y[1:]])
    assert (TWO.paper_predictions(sample)[:, 0] != TWO.paper_predictions(flipped)[:, 0]).any()
    for predict in (TWO.unleaked_predictions, TWO.nested_predictions):
        np.testing.assert_array_equal(predict(sample)[:, 0], predict(flipped)[:, 0])


def test_all_of_a_students_rows_are_left_out_together():
    X, y = planted(16, noise=5, classes=2)
    students = np.tile(np.arange(16), 6)
    by_student, by_row = (sample_of(X[students], y[students], ids) for ids in (students, None))
    assert (FOUR.paper_predictions(by_row, k=5) == y[students]).mean(axis=1).max() > 0.98
    assert (FOUR.paper_predictions(by_student) == y[students]).mean(axis=1).max() < 0.85
    sample, split = tiny_draws.draw(by_student, 10, seed=0)
    assert len(split.train) == 60
    assert not set(sample.students[split.train]) & set(sample.students[split.test])


def test_lone_students_in_bands_and_constant_columns_are_survived():
    y = np.r_[np.zeros(9, int), 3]
    assert (TWO.paper_predictions(sample_of(planted(10)[0], y))[:, -1] == 0).all()
    assert (TWO.paper_predictions(sample_of(np.ones((10, 2)), y)) == 0).all()
    assert not (TWO.paper_predictions(sample_of(planted(4)[0], np.arange(4))) == np.arange(4)).any()


def test_on_noise_the_protocol_claims_more_than_is_real():
    pool = sample_of(*planted(300, columns=20, noise=50, classes=2))
    rows = pd.concat(tiny_draws.claimed_and_real(Protocol(LEARNERS, 3), TWO, pool, 24, seed) for seed in range(4))
    winner = rows[rows["model"] == TWO.winner]
    assert winner["accuracy"].mean() > 0.68
    assert winner["real"].mean() == pytest.approx(0.5, abs=0.05)


def test_the_indicators_follow_the_branch_and_not_the_plain_correlation():
    own, shared, other, noise = np.linalg.qr(np.c_[np.ones(40), np.random.default_rng(0).normal(size=(40, 4))])[0].T[1:]
    y = own + shared
    # Column 2 correlates with y more than column 1 does, but first joins column 3, which is unrelated to y.
    X = np.column_stack([-y + 0.1 * noise, own + 1.5 * noise, shared + 1.2 * other, other, np.ones(40)])
    assert key_indicators(X, y, 2).tolist() == [0, 1]
    assert 4 not in key_indicators(X, y, 5)


def test_the_simulated_transcript_gives_both_tables_and_a_tiny_cohort_is_refused():
    cohort = load_cohort("simulated")
    by_student, by_course = tiny_cases.cases_of(cohort, most=70, drawn=50)
    assert len(by_student.table) == by_course.sample.n_students < by_student.sampled == 50
    assert set(by_student.table) - set(by_student.features) == {"Final project: instructor"}
    assert {"Statistics: grade", "Research methods: grade"} <= set(by_student.indicators(5))
    with pytest.raises(Unsuitable, match="12 are needed"):
        replace(by_student, students=np.arange(11))


def test_the_university_course_has_66_students(public_data):
    assert load_cohort("higher-education").features.shape == (66, 30)


def test_a_readers_impossible_setting_is_refused_and_not_scored():
    sample = Sample.of(pd.DataFrame({"mark": np.arange(12.0)}), np.arange(12) % 2)
    with pytest.raises(ValueError, match="'C' parameter"):
        Protocol([LogisticRegression(C=-1)], 1).paper_predictions(sample)
