"""The public cohorts, the draws from them, evidence across sources, and a researcher's own models."""

import numpy as np
import pandas as pd
import pytest
from scikit_posthocs import posthoc_nemenyi_friedman

from smallcohort import load_cohort
from smallcohort.data.bands import bands_of
from smallcohort.data.export import as_latex
from smallcohort.data.roles import BUILT_IN
from smallcohort.data.screening import screen
from smallcohort.errors import InputError
from smallcohort.evaluation.compare import paired
from smallcohort.evaluation.loop import evaluate
from smallcohort.evaluation.scenarios import scenarios
from smallcohort.models.benchmark_paper import MAJORITY
from smallcohort.models.model import Model
from smallcohort.models.own import load_models
from smallcohort.models.rank_ridge import RankRidge
from smallcohort.studies.schools import borrowing, evidence
from smallcohort.studies.schools.pools import Pool

OWN = """
from sklearn.linear_model import LinearRegression, LogisticRegression
from smallcohort.models.model import Model
with open(__file__ + ".note") as note:
    WORD = note.read()
class Counting(LogisticRegression):
    def fit(self, X, y):
        with open(__file__ + ".fits", "a") as fits:
            fits.write(".")
        return super().fit(X, y)
class Broken(LogisticRegression):
    def fit(self, X, y):
        raise RuntimeError(WORD)
MODELS = [Model("Mine", Counting()), Model("Broken", Broken()), Model("A regressor", LinearRegression())]
if __name__ == "__main__":
    raise SystemExit
"""


@pytest.mark.parametrize(
    "name", [path.stem for path in sorted(BUILT_IN.glob("*.toml")) if "schools/" in path.read_text("utf-8")]
)
def test_each_school_loads_with_credit_and_no_leak(public_data, name):
    cohort = load_cohort(name)
    outcome = cohort.classes if cohort.grade is None else cohort.grade
    assert screen(cohort.features, outcome, cohort.at_risk) == {}
    pool = Pool.of(cohort, 2000)
    assert 0.5 < pool.column_aucs().max() < 0.93
    assert 0.1 < pool.at_risk.mean() < 0.76
    assert any(word in cohort.roles.origin for word in ("GPL", "MIT", "no licence stated"))


def test_draws_are_nested_stratified_and_share_their_test_students():
    pool = Pool.of(load_cohort("simulated"))
    small, large = pool.draw(25, 3), pool.draw(200, 3)
    assert (len(small.train), len(large.train), len(small.test)) == (25, 200, 134)
    assert set(small.train) < set(large.train)
    assert small.test.tolist() == large.test.tolist()
    assert not set(large.train) & set(large.test)
    assert pool.at_risk[large.train].mean() == pytest.approx(pool.at_risk.mean(), abs=0.005)


def test_a_pool_that_is_sampled_too_small_blames_pool_size():
    with pytest.raises(InputError, match="pool_size must be above 10"):
        Pool.of(load_cohort("simulated"), 10)


def test_a_borrowed_model_never_sees_the_unit_and_is_tested_on_the_same_students():
    cohort = borrowing.with_units(load_cohort("simulated"))
    lent, own, *_ = borrowing.borrowing_problems(cohort, [25], draws=2, most_units=1, borrowed=200)
    for theirs, ours in zip(lent.splits, own.splits, strict=True):
        pd.testing.assert_frame_equal(lent.X.iloc[theirs.test], own.X.iloc[ours.test])
        assert not set(lent.X["Class"].iloc[theirs.train]) & set(own.X["Class"])


def test_random_effects_cover_the_mean_and_a_new_school():
    random, held = np.random.default_rng(0), []
    for _ in range(300):
        errors = pd.Series(random.uniform(0.005, 0.03, 20))
        mean, new = evidence.random_effects(random.normal(0.02, 0.02, 20) + errors * random.normal(size=20), errors)
        held.append([mean.low < 0.02 < mean.high, new.low < random.normal(0.02, 0.02) < new.high])
    assert (np.mean(held, axis=0) > 0.9).all()


def test_a_sources_interval_covers_the_gain_on_other_students():
    def holds(random):
        gain = random.normal(0.02, 1, 300)  # each student's part in it
        scores = pd.DataFrame(
            {"auc": [gain[random.permutation(300)[:100]].mean() for _ in range(10)], "split": range(10)}
        )
        both = pd.concat([scores.assign(model="a"), scores.assign(model="b", auc=0.0)]).assign(n_test=100)
        [row] = paired(evidence.from_pools(both), "auc", "b").itertuples()
        return row.low < 0.02 < row.high

    assert 0.9 < np.mean([holds(np.random.default_rng(seed)) for seed in range(150)]) < 0.995


def test_the_critical_difference_is_nemenyis():
    means = pd.DataFrame(np.random.default_rng(0).normal([0, 0.3, 0.8, 1.5, 2.5], 1, (20, 5)), columns=list("abcde"))
    rank, critical = means.rank(axis=1).mean().to_numpy(), evidence.critical_gap(sources=20, models=5)
    np.testing.assert_array_equal(np.abs(rank[:, None] - rank) > critical, posthoc_nemenyi_friedman(means) < 0.05)


def test_ridge_on_ranks_ranks_risk_from_grades_or_labels():
    problem = Pool.of(load_cohort("simulated")).problem(200, 1)
    run = evaluate(problem, [Model("Grades", RankRidge(), uses_grade=True), Model("Labels", RankRidge())])
    assert run.scores["auc"].min() > 0.9


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_own_models_are_cached_by_their_file_and_a_failure_costs_only_itself(tmp_path, monkeypatch, jobs):
    monkeypatch.setenv("SMALLCOHORT_OUT", str(tmp_path))
    monkeypatch.setenv("SMALLCOHORT_JOBS", jobs)
    (path := tmp_path / "random.py").write_text(OWN)
    (tmp_path / "random.py.note").write_text("out of luck")
    problem = Pool.of(load_cohort("simulated")).problem(50, 2)

    def fits():
        run = evaluate(problem, [MAJORITY, *load_models(path)])
        assert run.scores["model"].tolist() == ["Majority class", "Mine"] * 2
        assert run.failures[0] == ("Broken", "Simulated school", "RuntimeError: out of luck")
        assert run.failures[1][0] == "A regressor"
        return len((tmp_path / "random.py.fits").read_text())

    first = fits()
    assert fits() == first
    path.write_text(OWN + "# changed")
    assert fits() == 2 * first


@pytest.mark.parametrize(
    ("text", "message"), [("x = 1\n1 / 0", "line 2: ZeroDivisionError"), ("MODELS = [3]", "needs a list")]
)
def test_a_bad_model_file_gets_one_line(tmp_path, text, message):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(InputError, match=message):
        load_models(tmp_path / "mine.py")


def test_labels_are_bands_with_those_at_risk_first_and_the_rare_pooled(tmp_path):
    results = ["Pass"] * 30 + ["fail", "Fail"] * 6 + ["Merit"] * 10 + ["Ill"] * 3 + ["Moved"] * 3
    pd.DataFrame({"Mark": np.arange(58) % 7, "Result": results}).to_csv(tmp_path / "a.csv", index=False)
    (path := tmp_path / "a.toml").write_text('file = "a.csv"\noutcome = "Result"\nat_risk = ["Fail"]')
    bands = bands_of(load_cohort(path), 5)
    assert dict(zip(bands.names, np.bincount(bands.codes), strict=True)) == {
        "fail": 12,
        "Merit": 10,
        "Other labels": 6,
        "Pass": 30,
    }
    assert bands.names[0] == "fail"
    path.write_text('file = "a.csv"\noutcome = "Result"')
    assert sorted(case.at_risk.sum() for case in scenarios([load_cohort(path)])) == [6, 10, 12, 30]


def test_latex_has_booktabs_rules_and_escaped_text():
    text = as_latex(pd.DataFrame({"R&D_%": ["50% of $x_1", None], "auc": [0.12345, np.nan]}))
    assert all(part in text for part in (r"\toprule", r"\bottomrule", r"R\&D\_\% & auc", r"50\% of \$x\_1 & 0.123"))
    assert "nan" not in text
