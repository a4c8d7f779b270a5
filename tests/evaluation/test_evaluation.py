import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lab import defined_in
from scipy import stats
from sklearn import metrics as peer
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from smallcohort import MarksRule, load_cohort
from smallcohort.data.encoding import TableEncoder
from smallcohort.errors import InputError, Unsuitable
from smallcohort.evaluation import compare, drift, intervals, metrics
from smallcohort.evaluation.loop import Problem, evaluate
from smallcohort.evaluation.scenarios import scenarios
from smallcohort.evaluation.search import fit_setting, search
from smallcohort.evaluation.splits import cross_predict, folds, holdouts, leave_one_out
from smallcohort.explain.importance import importances
from smallcohort.models import benchmark_paper as paper
from smallcohort.models.model import Model, response
from smallcohort.plots.style import COLOURS, colours
from smallcohort.studies.benchmark import rankings

SCHOOL = load_cohort("simulated", size=160)
PASS, AVERAGE = scenarios([SCHOOL])
MODELS = [
    *paper.PAPER_MODELS,
    paper.XGBOOST,
    paper.CATBOOST,
    paper.risk_model(True),
    *paper.latest_grade(SCHOOL.earlier_grades, SCHOOL.features),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)


@every_model
def test_a_real_outcome_is_learnt_and_a_shuffled_one_gives_chance(model):
    assert evaluate(PASS.problem(2), [model]).scores["auc"].mean() > 0.7
    shuffled = []
    for seed in range(12):
        grade = np.random.default_rng(seed).permutation(SCHOOL.grade)
        shuffled.append(Problem({}, SCHOOL.features, grade < 11, holdouts(grade < 11, 1, seed=seed), "risk", grade, 11))
    assert evaluate(shuffled, [model]).scores["auc"].mean() == pytest.approx(0.5, abs=0.08)  # three standard errors


@every_model
def test_test_rows_change_no_setting_and_no_fitted_model(model):
    problem = PASS.problem(1)
    data, split = problem.data, problem.splits[0]
    X, y, grade = data.X.copy(), data.y.copy(), data.grade.copy()
    X.loc[split.test, X.select_dtypes("number").columns] = 999
    X.loc[split.test, "Mother's job"] = "Astronaut"
    y[split.test], grade[split.test] = 1 - y[split.test], 20 - grade[split.test]
    spoiled = replace(data, X=X, y=y, grade=grade)
    fit = search(model, data, split)
    assert search(model, spoiled, split).setting == fit.setting
    refitted, _ = fit_setting(model, spoiled, split, fit.setting)
    np.testing.assert_array_equal(response(refitted, data.X.iloc[split.test]), fit.response)


def test_the_loop_tunes_numbers_and_classes_and_survives_a_class_missing_from_training():
    X = pd.DataFrame({"x": np.arange(30.0)})
    numbers = Problem({"name": "line"}, X, 2 * X["x"], folds(X["x"], 3, inner=2, stratify=False), "number")
    run = evaluate(numbers, [Model("Ridge", Ridge(), {"alpha": [1e4, 1e-6]})])
    assert set(run.scores["setting"]) == {'{"alpha": 1e-06}'}
    assert run.scores["rmse"].max() < 1e-3
    bands = np.array(["A"] + ["B"] * 14 + ["C"] * 15)
    told = evaluate(
        Problem({}, X, bands, leave_one_out(range(30)), "classes"), [Model("m", LogisticRegression())]
    ).predictions
    assert told["predicted"].iloc[[0, 5, 29]].tolist() == ["B", "B", "C"]


def test_the_training_average_ignores_test_rows():
    problem = AVERAGE.problem(1)
    grade = np.array(problem.grade)
    grade[problem.splits[0].test] = 1000
    tampered = replace(problem, grade=pd.Series(grade), y=grade < grade.mean())
    sound = defined_in("02", "with_training_average")(tampered, 0)
    assert sound.pass_mark == pytest.approx(grade[problem.splits[0].train].mean())


def test_shuffling_keeps_each_parts_class_counts():
    problem = PASS.problem(2)
    for number, split in enumerate(problem.splits):
        shuffled = defined_in("06", "shuffled")(problem, number)
        assert (shuffled.data.y != problem.data.y).any()
        assert shuffled.data.y[split.test].sum() == problem.data.y[split.test].sum()


def test_every_importance_method_ranks_a_term_grade_high():
    # Without the 24-valued column: eSPA+ is drawn to rare categories whatever the outcome, as notebook 06 shows.
    run = evaluate(
        scenarios([load_cohort("simulated")])[1].problem(2).without(["Class"]),
        [paper.ESPA, paper.FOREST, paper.NETWORK, paper.SVM],
    )
    ranks = rankings.ranked(run.inspect(importances, 40, 8, 4), [SCHOOL], 0.001)
    best = rankings.profile(ranks).sort_values("mean").groupby("method")["feature"].last()
    assert len(best) == 6
    assert set(best) <= set(SCHOOL.earlier_grades)
    pairs = rankings.agreement(ranks)
    np.testing.assert_allclose(pairs.loc[pairs["method"] == pairs["other"], ["pearson", "spearman", "common"]], 1)


def test_only_a_feature_above_its_shuffled_importance_beats_noise():
    def table(signal):
        values = np.random.default_rng(signal).random((40, 2)) + np.array([signal, 0])
        return pd.DataFrame(values, columns=["real", "noise"]).melt(var_name="feature", value_name="importance")

    real, shuffled = (table(signal).assign(scenario="s", method="m", top=True, share=0.5) for signal in (1, 0))
    assert rankings.against_shuffled(real, shuffled, 0.05, 0.001)["beats_noise"].tolist() == [True, False]
    too_few = shuffled.groupby("feature").head(38)
    assert not rankings.against_shuffled(real, too_few, 0.05, 0.001)["beats_noise"].any()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(12, 60))
def test_splits_keep_a_students_rows_together_and_cover_every_row(seed, students):
    groups = np.random.default_rng(seed).permutation(np.repeat(np.arange(students), 1 + np.arange(students) % 3))
    y = groups % 3 == 0
    crossed = folds(y, 4, inner=2, groups=groups, seed=seed)
    assert sorted(np.concatenate([split.test for split in crossed])) == list(range(len(y)))
    for split in [*holdouts(y, 2, groups=groups, seed=seed), *crossed, *leave_one_out(groups)]:
        assert sorted([*split.train, *split.test]) == list(range(len(y)))
        assert not set(groups[split.train]) & set(groups[split.test])
        for fit, check in split.inner:
            assert sorted([*fit, *check]) == list(split.train)
            assert not set(groups[fit]) & set(groups[check])


def test_holdouts_are_stratified_halves_and_quarters():
    y = np.arange(400) < 80
    [split] = holdouts(y, 1)
    assert [(len(rows), y[rows].sum()) for rows in (*split.inner[0], split.test)] == [(200, 40), (100, 20), (100, 20)]


def test_tiny_classes_get_fewer_folds_or_a_refusal_with_the_count():
    assert len(folds([0] * 4 + [1] * 4, 10)) == 4
    with pytest.raises(Unsuitable, match="smallest class has 1 student"):
        holdouts([0] * 30 + [1], 5)
    with pytest.raises(Unsuitable, match="one class"):
        folds([1] * 30, 5)


@pytest.mark.parametrize("seed", range(5))
def test_metrics_equal_scikit_learns(seed):
    random = np.random.default_rng(seed)
    y, risk = random.integers(2, size=50), random.integers(5, size=50) / 4
    ours, flagged = metrics.risk_metrics(y, np.column_stack([1 - risk, risk])), risk > 0.5
    assert ours["auc"] == pytest.approx(peer.roc_auc_score(y, risk))
    assert ours["f1"] == pytest.approx(peer.f1_score(y, flagged, pos_label=0))
    assert ours["f1_at_risk"] == pytest.approx(peer.f1_score(y, flagged))
    assert ours["recall_at_risk"] == pytest.approx(peer.recall_score(y, flagged))
    assert metrics.class_metrics(y, flagged)["kappa"] == pytest.approx(peer.cohen_kappa_score(y, flagged))
    assert metrics.number_metrics(y, risk)["r2"] == pytest.approx(peer.r2_score(y, risk))


def test_the_paired_test_is_nadeau_and_bengios():
    gains = np.array([0.01, 0.03, 0.02, 0.06, 0.03])
    scores = pd.DataFrame({"model": list("aaaaabbbbb"), "split": [0, 1, 2, 3, 4] * 2, "n_train": 75, "n_test": 25})
    scores["auc"] = [*(base := np.array([0.7, 0.8, 0.6, 0.9, 0.5])), *(base + gains)]
    [row] = compare.paired(scores.sample(frac=1, random_state=0), "auc", "a").itertuples()
    error = gains.std(ddof=1) * np.sqrt(1 / 5 + 1 / 3)
    assert (row.mean, row.high, row.p) == pytest.approx(
        (0.03, 0.03 + 2.776445 * error, 2 * stats.t.sf(0.03 / error, 4))
    )
    second = scores["model"] == "b"
    assert compare.contrast(scores.assign(s=1), "auc", second, ~second, "s") == pytest.approx((0.03, row.low, row.high))


def test_holm_and_wilson_known_answers():
    np.testing.assert_allclose(compare.holm(np.array([0.01, 0.04, 0.03, 0.005])), [0.03, 0.06, 0.06, 0.02])
    assert intervals.share_interval(8, 10) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)


class ReadsAColumn(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def decision_function(self, X):
        return 10 - X["Term 2 grade"].fillna(10).to_numpy()


def test_a_bare_estimator_takes_text_blanks_and_a_numpy_grid():
    assert SCHOOL.features.isna().any(axis=None) and (SCHOOL.features.dtypes == "str").any()
    grid = {"C": np.logspace(-2, 0, 3), "max_iter": np.array([200])}
    bare, spelled = (
        Model(name, LogisticRegression(), grid, each)
        for name, each in {"bare": None, "spelled": TableEncoder(scale="standard")}.items()
    )
    run = evaluate(PASS.problem(2), [bare, spelled, make_pipeline(StandardScaler(), SVC()), ReadsAColumn()])
    auc = run.scores.pivot(index="split", columns="model", values="auc")
    assert auc["bare"].equals(auc["spelled"]) and auc.min(axis=None) > 0.7
    assert json.loads(run.scores["setting"][0])["max_iter"] == 200
    found = evaluate(PASS.problem(1), [bare]).inspect(importances, 5, 4, 1)
    assert found.loc[found["importance"].idxmax(), "column"] in SCHOOL.earlier_grades


def test_one_of_our_estimators_gives_its_own_reason_and_gets_no_second_try():
    with pytest.raises(InputError, match="holds text, not marks"):
        evaluate(PASS.problem(1), [MarksRule(["Sex"])])


def test_codes_for_categories_are_not_taken_for_quantities():
    X = pd.DataFrame({"set": list("123") * 20})
    run = evaluate(Problem({}, X, X["set"] == "2", holdouts(X["set"], 1)), [LogisticRegression()])
    assert run.scores["auc"][0] == 1


def test_two_models_never_share_a_name_and_joining_runs_changes_neither():
    with pytest.raises(InputError, match="2 models are named 'Lasso GLM'"):
        evaluate(PASS.problem(1), [paper.LASSO, replace(paper.KNN, name="Lasso GLM")])
    lasso, knn = (evaluate(PASS.problem(1), [model]) for model in (paper.LASSO, paper.KNN))
    assert (len((lasso + knn).scores), len(lasso.scores)) == (2, 1)
    with pytest.raises(InputError, match="Both runs"):
        lasso + knn + knn


def test_a_readers_model_gets_a_colour_of_its_own_in_every_figure():
    many, few = colours([*COLOURS, "Mine", "Other"]), colours(["Mine", "SVM"])
    assert many["Mine"] == few["Mine"] != many["Other"]
    assert not {many["Mine"], many["Other"]} & set(COLOURS.values())


def test_reprs_are_one_short_line():
    run = evaluate(PASS.problem(1), [paper.KNN])
    trial = run.trials[0]
    for value in (SCHOOL, PASS, run, trial, trial.problem, trial.problem.data, trial.split, trial.fit, paper.ESPA):
        assert len(repr(value)) < 160 and "\n" not in repr(value)


@pytest.mark.parametrize(("usual", "other"), [(1, 0), (0, 1), (5, 3)])
def test_a_mostly_constant_column_shows_its_change(usual, other):
    first, later = (pd.Series([usual] * count + [other] * (100 - count)) for count in (95, 40))
    assert drift.distance(drift.band_counts(first, later, parts=10)) == pytest.approx(0.55)


def test_the_bootstrap_interval_of_a_mean():
    assert intervals.bootstrap_interval(np.mean, [-1.0, 1.0] * 200) == pytest.approx((0, -0.098, 0.098), abs=0.015)


def test_a_table_edited_in_place_is_read_again(monkeypatch):
    monkeypatch.setenv("SMALLCOHORT_JOBS", "1")
    y = np.arange(80) % 2
    problem = Problem({}, pd.DataFrame({"mark": 1.0 * y}), y, holdouts(y, 1))
    assert evaluate(problem, [paper.LASSO]).scores["auc"].item() == 1
    problem.X["mark"] = 0.0
    assert evaluate(problem, [paper.LASSO]).scores["auc"].item() == 0.5


def test_cross_predict_puts_rows_in_order_and_averages_repeats():
    y = np.arange(20) % 2
    for repeats in 1, 3:
        splits = folds(y, 4, repeats)
        found = cross_predict(lambda split: np.c_[split.test, -split.test], splits)
        assert found.tolist() == [[n, -n] for n in range(20)]
    assert cross_predict(lambda split: np.full(len(split.test), split.seed // 4), splits).tolist() == [1] * 20
