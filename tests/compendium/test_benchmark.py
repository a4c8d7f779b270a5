"""`smallcohort benchmark`: on simulated schools with their own committed scores, and on the public data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from smallcohort import cli, load_cohort
from smallcohort.compendium.benchmark import command
from smallcohort.compendium.execution import parameters_of
from smallcohort.compendium.runner import find_notebooks
from smallcohort.data import TableEncoder
from smallcohort.evaluation import evaluate
from smallcohort.models import Model
from smallcohort.models.benchmark_paper import marks_rule
from smallcohort.paths import PROJECT
from smallcohort.studies.schools import Pool, flagged, on_tracks, several_if_simulated
from smallcohort.studies.schools.standings import PROTOCOL, SCORES, fingerprint, leaderboard

MINE = """
from sklearn.naive_bayes import GaussianNB
from smallcohort.data import TableEncoder
from smallcohort.models import Model
MODELS = [Model("{}", GaussianNB(), prepare=TableEncoder())]
"""


@pytest.fixture
def problems(monkeypatch, tmp_path):
    """Two simulated schools stand for the public ones, and the rule's scores on them for the committed scores."""
    schools = several_if_simulated([load_cohort("simulated")], 2)
    drawn = {f"school-{n}": Pool.of(school).problem(60, 5) for n, school in enumerate(schools)}
    drawn["school-1"] = replace(drawn["school-1"], within=np.arange(400) % 3, grade=None)
    tracks = [each for problem in drawn.values() for each in on_tracks(problem)]
    committed = evaluate(tracks, lambda problem: marks_rule(problem.earlier_grades)).scores[SCORES]
    monkeypatch.setattr(command, "problems", lambda: drawn)
    monkeypatch.setattr(command, "committed_scores", lambda: committed)
    monkeypatch.chdir(tmp_path)
    return drawn


def entered(*arguments):
    assert cli.main(["benchmark", *arguments, "--out", "out", "--jobs", "1"]) == 0
    return pd.read_csv("out/leaderboard.csv").set_index(["track", "model"])


def exported_predictions():
    """Naive Bayes again, from the exported files alone."""
    assert cli.main(["benchmark", "--export", "splits"]) == 0
    splits, form = pd.read_csv("splits/splits.csv"), pd.read_csv("splits/predictions.csv")
    kinds = pd.read_csv("splits/columns.csv").query("kind == 'category'")
    for (name, number), rows in form.groupby(["cohort", "split"]):
        text = dict.fromkeys(kinds.loc[kinds["cohort"] == name, "column"], "str")
        table = pd.read_csv(f"splits/cohorts/{name}.csv", index_col="row", dtype=text)
        is_train = (splits["cohort"] == name) & (splits["split"] == number) & (splits["part"] == "train")
        train, test = table.loc[splits.loc[is_train, "row"]], table.loc[rows["row"]]
        encoder = TableEncoder().fit(train.filter(regex=r"^x\d"))
        model = GaussianNB().fit(encoder.transform(train), train["at_risk"])
        form.loc[rows.index, "risk"] = model.predict_proba(encoder.transform(test))[:, 1]
    return form


@pytest.mark.parametrize("order", [1, -1])
def test_a_model_and_its_predictions_from_the_export_get_the_same_place(problems, tmp_path, capsys, order):
    (tmp_path / "mine.py").write_text(MINE.format("Mine"))
    fitted = entered("--model", "mine.py").loc["Pass or fail"]
    assert "Fitting" in capsys.readouterr().err
    direct = evaluate(problems.values(), [Model("Mine", GaussianNB(), prepare=TableEncoder())]).scores
    assert fitted.loc["Mine", "auc"] == pytest.approx(direct["auc"].mean(), abs=1e-5)
    assert fitted.loc["Mine", "gain"] == pytest.approx(fitted["auc"].diff().iloc[1], abs=1e-5)
    assert fitted.loc["Mine", "cpu seconds"] > 0

    exported_predictions()[::order].to_csv("From R.csv", index=False)
    given = entered("--predictions", "From R.csv").loc["Pass or fail", "From R"]
    assert given[["auc", "gain", "low", "rank"]].tolist() == pytest.approx(
        fitted.loc["Mine", ["auc", "gain", "low", "rank"]].tolist(), abs=1e-5
    )
    assert (tmp_path / "splits" / ".gitignore").read_text() == "*\n"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda form: form[1:], "missing: 1. The first is cohort school-0, split 1, row"),
        (lambda form: pd.concat([form, form[:2]]), "repeated: 2"),
        (lambda form: form.assign(split=form["split"] - 1), "unknown rows"),
        (lambda form: form.assign(track="Grades"), "unknown rows"),
        (lambda form: form.assign(track="grade"), "Did you mean 'Grades'"),
        (lambda form: form.assign(risk=form["risk"].mask(form.index == 3)), "Line 5 of mine.csv has no usable risk"),
        (lambda form: form.drop(columns="row"), "no column 'row'"),
        (lambda form: form.assign(model="Marks rule"), "already has a model named 'Marks rule'"),
    ],
)
def test_bad_predictions_get_one_line_and_no_leaderboard(problems, tmp_path, capsys, spoil, message):
    assert cli.main(["benchmark", "--export", "splits"]) == 0
    spoil(pd.read_csv("splits/predictions.csv").assign(risk=0.5)).to_csv("mine.csv", index=False)
    assert cli.main(["benchmark", "--predictions", "mine.csv", "--out", "out"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out" / "leaderboard.csv").exists()


def test_a_model_that_skips_a_source_gets_no_rank_and_comes_last():
    aucs = {"Marks rule": [0.7, 0.8], "Steady": [0.72, 0.79], "Picky": [0.9, np.nan]}
    scores = pd.DataFrame(aucs).rename_axis(index="source", columns="model").stack().dropna().reset_index(name="auc")
    seconds = pd.Series([2.0], pd.MultiIndex.from_tuples([("a", "Steady")], names=["track", "model"]))
    board = leaderboard(scores.assign(cohort=scores["source"], track="a", split=0), seconds, "Marks rule").loc["a"]
    assert list(board.index) == ["Steady", "Marks rule", "Picky"]
    expected = [[0.005, 1.5, 2], [0, 1.5, np.nan], [0.2, np.nan, np.nan]]
    np.testing.assert_allclose(board[["gain", "rank", "cpu seconds"]], expected)


def test_places_go_to_the_top_of_each_unit_and_ties_draw_lots():
    score, units = np.array([9, 5, 5, 1, 3, 2, 1]), np.array([0, 0, 0, 0, 1, 1, 1])
    assert flagged(score, units, 0.5).tolist() == [1, 0.5, 0.5, 0, 1, 0.5, 0]


def test_the_draws_are_those_of_version_1(tmp_path):
    rows = np.arange(90)
    pd.DataFrame({"Mark": rows % 7, "Final": rows * 13 % 20}).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "a.toml").write_text('file = "a.csv"\noutcome = "Final"\npass_mark = 6')
    problem = Pool.of(load_cohort(tmp_path / "a.toml"), 80).problem(30, 3)
    assert (PROTOCOL["version"], fingerprint(problem)) == (1, "a9431de01f6a9788")


def test_the_public_splits_are_those_of_the_version(public_data):
    assert {name: fingerprint(problem) for name, problem in command.problems().items()} == PROTOCOL["cohorts"]


def test_the_committed_leaderboard_is_notebook_elevens_and_needs_no_data(tmp_path, monkeypatch):
    parameters = parameters_of(find_notebooks(["11"])[0])
    assert parameters["cohorts"] == list(PROTOCOL["cohorts"])
    assert all(parameters[name] == PROTOCOL[name] for name in ("pool_size", "students", "splits"))
    monkeypatch.delenv("SMALLCOHORT_DATA", raising=False)
    monkeypatch.chdir(tmp_path)
    board = entered()
    published = pd.read_csv(PROJECT / "results" / "11_many_schools" / "leaderboard.csv").set_index(["track", "model"])
    columns = ["auc", "gain", "cpu seconds"]
    pd.testing.assert_frame_equal(board[columns].sort_index(), published[columns].sort_index(), atol=1e-5)
    assert board[["rank", "cpu seconds"]].notna().all(axis=None)
    assert {"Explainable boosting", "Tuned XGBoost"} < set(board.loc["Grades"].index)
