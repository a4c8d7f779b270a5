from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lab import opened, run_cells
from nbclient.exceptions import CellExecutionError
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

from smallcohort import load_cohort
from smallcohort.data.export import read_csv
from smallcohort.evaluation.loop import Problem, evaluate
from smallcohort.evaluation.splits import folds, holdouts
from smallcohort.explain import summaries
from smallcohort.explain.shapley import Explanation
from smallcohort.explain.surrogate import Surrogate
from smallcohort.models.model import Model
from smallcohort.models.voting.members import WEIGHTS_WITH_ALL, regressors
from smallcohort.studies.voting import votes
from smallcohort.studies.voting.selection import CorrelationSelector

MEMBERS = {"line": LinearRegression(), "nearest": KNeighborsRegressor(1), "mean": DummyRegressor()}
MODELS = [Model(name, member) for name, member in MEMBERS.items()]


@pytest.fixture
def problem():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(40, 2)))
    y = X[0].to_numpy() + random.normal(size=40)
    return Problem({"cohort": "a"}, X, y, folds(y, 4, 2, stratify=False), "number")


def test_a_vote_from_stored_predictions_equals_a_fitted_one(problem):
    fitted = Model("fitted", VotingRegressor(list(MEMBERS.items()), weights=[7, 2, 1]))
    run = evaluate([problem, replace(problem, labels={"cohort": "b"})], [*MODELS, fitted])
    run += votes.vote(run, "stored", lambda each, _: {"mean": 1, "line": 7, "nearest": 2} if each is problem else None)
    rmse = run.scores.set_index(["cohort", "model"])["rmse"].sort_index()
    np.testing.assert_allclose(rmse["a", "stored"], rmse["a", "fitted"])
    assert "stored" not in rmse["b"]


def test_fold_pairs_give_a_nested_cross_validation_in_half_the_fits(problem):
    inner = votes.fold_pairs(problem, 4)
    errors = votes.inner_errors(evaluate(inner, MODELS), problem)

    assert len(inner.splits) == len(problem.splits) * 3 / 2
    for number, split in enumerate(problem.splits):
        X, y = problem.X.iloc[split.train], problem.y[split.train]
        siblings = [other for other in problem.splits[number // 4 * 4 :][:4] if other is not split]
        held_out = [np.isin(split.train, other.test) for other in siblings]
        cv = [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held_out]
        assert sorted(errors[number].index) == list(split.train)
        for name, member in MEMBERS.items():
            np.testing.assert_allclose(errors[number][name].sort_index(), cross_val_predict(member, X, y, cv=cv) - y)


def test_errors_are_standardised_by_the_training_rows(problem):
    first = votes.standardised_scores(evaluate(problem, MODELS[:1])).iloc[0]
    assert first["rmse"] / first["rmse_sd"] == pytest.approx(problem.y[problem.splits[0].train].std())


def test_summaries_do_not_depend_on_which_values_belong_to_one_student():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"mark": random.normal(size=60), "set": list("abc") * 20})
    shuffled = rows.assign(set=random.permutation(rows["set"].tolist()))

    def tables(rows):
        values = pd.DataFrame({"mark": 2 * rows["mark"], "set": rows["set"].map({"a": -1.0, "b": 0.0, "c": 1.0})})
        arguments = Explanation(0.0, values, rows), ["mark", "set"]
        return summaries.swarm_table(*arguments, 400), summaries.dependence_table(*arguments)

    swarm, dependence = tables(rows)
    assert swarm.equals(tables(shuffled)[0]) and dependence.equals(tables(shuffled)[1])
    assert list(swarm["decile"][:60]) == sorted(list(range(1, 11)) * 6)
    np.testing.assert_allclose(dependence["mean"], [*2 * dependence["value"][:12], -1, 0, 1])


def test_lime_report_counts_shared_leaders():
    runs = [Surrogate(pd.Series(weights), 1.0, 5.0, 0.5, None) for weights in ([3.0, -2, 0], [3.0, 0, -2])]
    report = summaries.lime_report(runs, pd.Series([6.0, -2.1, -1.9]), top=2)
    assert report["top 2 shared by seeds"] == 0.5 and report["top 2 shared with SHAP"] == 0.75
    assert report["LIME's prediction"] == 2 and report["correlation with SHAP"] > 0.99


@pytest.mark.parametrize(("name", "kept"), [("index", "Previous Scores"), ("factors", "Attendance")])
def test_the_selector_makes_the_papers_choice(name, kept, public_data):
    cohort = load_cohort(f"performance-{name}")
    selected = CorrelationSelector().fit_transform(cohort.features, cohort.grade)
    assert cohort.simulated and list(map(cohort.label, selected)) == ["Hours studied", cohort.label(kept)]


def test_the_papers_vote_reaches_its_published_error(public_data):
    cohort = load_cohort("performance-index")
    members = regressors("ordinal")
    vote = VotingRegressor([(name, members[name]) for name in WEIGHTS_WITH_ALL], weights=[*WEIGHTS_WITH_ALL.values()])
    splits = holdouts(cohort.grade, 1, test_share=0.2, stratify=False)
    run = evaluate(Problem({}, cohort.features, cohort.grade, splits, "number"), [Model("vote", vote)])
    assert votes.standardised_scores(run)["rmse_sd"][0] == pytest.approx(0.1050, abs=0.003)


def test_04_explains_the_row_that_is_asked_for(tmp_path):
    run_cells(opened("04", student=7).cells, tmp_path)
    [waterfall] = tmp_path.rglob("shap_waterfall.csv")
    values, school = read_csv(waterfall, ["value"]).set_index("feature")["value"], load_cohort("simulated")
    assert float(values["Term 2 grade"]) == school.features["Term 2 grade"][7]
    assert values["Mother's job"] == school.features["Mother's job"][7]
    assert "row 7" in waterfall.with_suffix(".json").read_text()


def test_04_refuses_a_row_that_the_cohort_lacks(tmp_path):
    with pytest.raises(CellExecutionError, match=r"InputError: student .* 399: not 400"):
        run_cells(opened("04", student=400).cells, tmp_path)
