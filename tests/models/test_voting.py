from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from smallcohort import WeightedVotingRegressor, load_cohort
from smallcohort.data.encoding import TableEncoder
from smallcohort.errors import InputError
from smallcohort.models.voting.members import regressors
from smallcohort.models.voting.weights import choose_weights
from smallcohort.studies.voting.selection import CorrelationSelector

QUICK = [(name, make_pipeline(TableEncoder(), model)) for name, model in [("a", Ridge()), ("b", DummyRegressor())]]
PLAIN = [("linear", LinearRegression()), ("nearest", KNeighborsRegressor(1))]


@parametrize_with_checks([WeightedVotingRegressor(PLAIN, cv=2)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture
def gradebook():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "Quiz [20]": random.integers(0, 21, 100).astype(float),
            "Tutor <set>": random.choice(["Ames", "Børg", "None"], 100),
            2024: pd.Series(random.choice(["yes", "no"], 100)).mask(random.random(100) < 0.2),
            "Essay": np.where(random.random(100) < 0.2, np.nan, random.normal(size=100)),
            "Empty": np.nan,
        }
    )
    return table, 40 + table["Quiz [20]"] + 8 * (table["Tutor <set>"] == "Børg") + random.normal(0, 0.5, 100)


def test_default_vote_learns_from_text_and_blanks(gradebook):
    table, grade = gradebook
    vote = WeightedVotingRegressor(cv=3).fit(table[:70], grade[:70])
    assert vote.score(table[70:], grade[70:]) > 0.98
    assert list(vote.weights_.index) == list(vote.cv_rmse_.index[:5]) and len(vote.cv_rmse_) == 10
    assert vote.weights_.sum() == pytest.approx(1) and (vote.weights_ >= 0).all()
    np.testing.assert_allclose(vote.predict(table.iloc[:, ::-1]), vote.predict(table))


@pytest.mark.parametrize("name", regressors("ordinal"))
def test_every_member_takes_text_blanks_and_unseen_categories(name, gradebook):
    table, grade = gradebook
    member = regressors("ordinal")[name].fit(table[:70], grade[:70])
    assert member.score(table[70:], grade[70:]) > 0.25
    assert np.isfinite(member.predict(table.assign(**{"Tutor <set>": "New"}))).all()


@pytest.mark.parametrize("seed", range(5))
def test_least_squares_weights_are_the_best_possible(seed):
    random = np.random.default_rng(seed)
    errors = pd.DataFrame(random.normal(size=(60, 5)) @ random.normal(size=(5, 5)) + random.normal(size=(60, 1)))
    weights = choose_weights(errors).sort_index()
    constraint = {"type": "eq", "fun": lambda w: w.sum() - 1}
    best = minimize(
        lambda w: ((errors @ w) ** 2).mean(), [0.2] * 5, bounds=[(0, 1)] * 5, constraints=constraint, tol=1e-12
    )
    np.testing.assert_allclose(weights, best.x, atol=1e-4)
    np.testing.assert_allclose(choose_weights(errors * 1e-9).sort_index(), weights, atol=1e-9)


def test_grid_search_equals_trying_every_weighting():
    errors = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)) * [1, 9, 2, 3], columns=list("abcd"))
    best = min(product(range(1, 8), repeat=3), key=lambda w: np.square(errors[list("acd")] @ w / sum(w)).sum())
    assert choose_weights(errors, 3, "grid").to_dict() == pytest.approx(
        dict(zip("acd", best / np.sum(best), strict=True))
    )


def test_members_are_judged_on_unseen_students():
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 3))
    y = X[:, 0] + random.normal(size=60)
    assert WeightedVotingRegressor(PLAIN).fit(X, y).weights_["linear"] > 0.7
    twice = np.tile(np.arange(60), 2)
    assert WeightedVotingRegressor(PLAIN, cv=10).fit(X[twice], y[twice]).weights_["linear"] < 0.5
    assert WeightedVotingRegressor(PLAIN, cv=10).fit(X[twice], y[twice], groups=twice).weights_["linear"] > 0.7


@pytest.mark.parametrize("search", ["grid", "nnls"])
def test_no_weighting_refits_a_member(search, gradebook, monkeypatch):
    sizes, fit = [], Ridge.fit
    monkeypatch.setattr(Ridge, "fit", lambda self, X, y: sizes.append(len(X)) or fit(self, X, y))
    WeightedVotingRegressor(QUICK, search=search, cv=4).fit(*gradebook)
    assert sizes == [75, 75, 75, 75, 100]


@pytest.mark.filterwarnings("error")
def test_a_class_with_more_columns_than_students_fits_quietly():
    school = load_cohort("simulated", size=50)
    vote = WeightedVotingRegressor(cv=2).fit(school.features, school.grade)
    assert vote.cv_rmse_.iloc[0] < 0.8 * school.grade.std()


def test_a_constant_outcome_is_predicted(gradebook):
    np.testing.assert_allclose(WeightedVotingRegressor(cv=2).fit(gradebook[0], [7] * 100).predict(gradebook[0]), 7)


@pytest.mark.parametrize(
    ("settings", "rows", "first", "message"),
    [
        ({}, 9, 1.0, "at least 10 students"),
        ({}, 50_001, 1.0, "at most 50,000 rows"),
        ({}, 20, np.nan, "1 are blank"),
        ({}, 20, "absent", "1 are blank"),
        ({"search": "best"}, 20, 1.0, "'nnls' or 'grid'"),
        ({"search": "grid", "n_best": 8}, 20, 1.0, "at most 7 members"),
        ({"n_best": 0}, 20, 1.0, "n_best"),
        ({"estimators": [Ridge()]}, 20, 1.0, "pairs"),
        ({"estimators": [("a", Ridge()), ("a", Ridge())]}, 20, 1.0, "name of its own"),
    ],
)
def test_refusals(settings, rows, first, message):
    with pytest.raises(InputError, match=message):
        WeightedVotingRegressor(**settings).fit(np.ones((rows, 2)), [first, *range(rows - 1)])


def test_selector_keeps_strong_correlations_of_either_sign(gradebook):
    table, grade = gradebook
    assert list(CorrelationSelector().fit_transform(table, -grade)) == ["Quiz [20]"]
    assert list(CorrelationSelector(threshold=1).fit_transform(table, grade)) == ["Quiz [20]"]
    assert list(CorrelationSelector().fit_transform(table, table["Essay"].fillna(0) * 6 + grade)) == [
        "Quiz [20]",
        "Essay",
    ]


def test_a_table_that_is_too_wide_is_refused_at_once():
    with pytest.raises(InputError, match="at most 500 columns, not 1,500"):
        WeightedVotingRegressor().fit(np.zeros((400, 1500)), np.arange(400))
