import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from smallcohort.data.encoding import TableEncoder
from smallcohort.errors import InputError
from smallcohort.models.boruta import BorutaSelector
from smallcohort.models.boruta.shadows import ShadowForest
from smallcohort.models.forest import ForestClassifier
from smallcohort.models.forest.trees import UNGROUPED


def quick(**settings):
    return BorutaSelector(**{"n_estimators": 60, "max_iter": 30, "random_state": 0} | settings)


def school(seed=0, rows=200):
    """A grade driven by a number with blanks, by two of six jobs, and by whether a quiz was sat at all."""
    random = np.random.default_rng(seed)
    hours, job, sat = random.normal(size=rows), random.choice(list("abcdef"), rows), random.random(rows) < 0.7
    table = pd.DataFrame(
        {
            "name": [f"Student {row}" for row in range(rows)],
            "hours": np.where(random.random(rows) < 0.05, np.nan, hours),
            "job": pd.Series(job).mask(random.random(rows) < 0.05),
            "quiz": np.where(sat, 1.0, np.nan),
            "height": random.normal(size=rows),
            "pet": random.random(rows) < 0.5,
            "empty": np.nan,
            "year": 2024,
        }
    )
    return table, hours + 2 * np.isin(job, ["b", "e"]) + 2 * sat + random.normal(0, 0.5, rows)


@pytest.fixture(scope="module")
def fitted():
    return quick().fit(*school())


@pytest.mark.filterwarnings("ignore:Nothing found")
@parametrize_with_checks([BorutaSelector(10, max_iter=10)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_finds_planted_features_among_text_and_blanks(fitted):
    assert fitted.confirmed_ == ["hours", "job", "quiz"]
    assert sorted(fitted.confirmed_ + fitted.tentative_ + fitted.rejected_) == sorted(school()[0])
    assert {"empty", "year"} <= set(fitted.rejected_)
    np.testing.assert_array_equal(fitted.ranking_ == 1, fitted.get_support())
    assert sorted(set(fitted.ranking_)) == list(range(1, fitted.ranking_.max() + 1))


def test_classes_given_as_text_select_the_same():
    X, y = school()
    assert quick().fit(X, np.where(y > np.median(y), "high", "low")).confirmed_ == ["hours", "job", "quiz"]


def test_transform_keeps_text_and_blanks(fitted):
    X, _ = school(seed=1)
    pd.testing.assert_frame_equal(fitted.transform(X), X[["hours", "job", "quiz"]])
    with pytest.raises(ValueError, match="feature names"):
        fitted.transform(X.iloc[:, ::-1])


def test_the_history_agrees_with_the_hits_and_the_summary(fitted):
    bar = fitted.shadow_history_["Best shadow"].clip(lower=0)
    np.testing.assert_array_equal(fitted.importance_history_.gt(bar, axis=0).sum(), fitted.hits_)
    summary, history = fitted.summary().set_index("feature"), fitted.history().groupby("feature")["importance"]
    assert summary["rank"].is_monotonic_increasing
    np.testing.assert_allclose(history.median()[summary.index], summary["importance"])
    assert history.count()["Best shadow"] == fitted.n_iter_


def test_pure_noise_selects_nothing_in_nearly_all_seeds():
    tables = [np.random.default_rng(seed).normal(size=(100, 11)) for seed in range(20)]
    selectors = [quick(random_state=seed).fit(table[:, 1:], table[:, 0] > 0) for seed, table in enumerate(tables)]
    assert sum(selector.get_support().any() for selector in selectors) <= 2


def test_nothing_found_is_said_and_a_pipeline_can_go_on():
    X, y = school()
    X, y = X[["height", "pet", "name"]], y > np.median(y)
    with pytest.warns(UserWarning, match="Nothing found"):
        assert quick().fit_transform(X, y).shape == (200, 0)
    pipeline = make_pipeline(quick(min_features=1), TableEncoder(), ForestClassifier(5)).fit(X, y)
    assert pipeline[0].confirmed_ == []
    assert pipeline[1].n_features_in_ == 1


def test_many_valued_noise_gets_no_edge_over_two_valued_noise():
    medians = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        X = pd.DataFrame({"real": random.normal(size=150), "coin": random.integers(2, size=150)})
        X = X.assign(number=random.random(150), code=random.integers(40, size=150).astype(str))
        selector = quick(max_iter=7, random_state=seed).fit(X, X["real"] + random.normal(size=150) > 0)
        medians.append(selector.importance_history_.median())
    mean = pd.DataFrame(medians).mean()
    assert mean["real"] > 1
    assert mean[["coin", "number", "code"]].abs().max() < 0.12


def test_chance_importance_spreads_no_wider_for_many_values_than_for_two():
    scores = []
    for seed in range(25):
        random = np.random.RandomState(seed)
        X = random.normal(size=(200, 24))
        X[:, 12:] = X[:, 12:] > 0
        forest = ShadowForest(pd.DataFrame(X), np.eye(2)[random.randint(2, size=200)], UNGROUPED, 5, random)
        scores.append(forest.importances(forest.every, forest.none, 300))
    many, two = np.split(np.array(scores), 2, axis=1)
    assert many.std() < 1.05 * two.std()


def test_repeated_students_do_not_turn_noise_into_signal():
    random = np.random.default_rng(0)
    students = np.repeat(np.arange(50), 5)
    X, y = random.normal(size=(50, 6))[students], random.normal(size=50)[students]
    assert quick().fit(X, y).get_support().any()
    assert not quick().fit(X, y, groups=students).get_support().any()


@pytest.mark.parametrize(
    ("outcome", "message"),
    [(np.ones(200), "one class"), (np.r_[np.nan, np.arange(199)], "blank"), (np.arange(9), "200 rows")],
)
def test_an_unusable_outcome_is_refused(outcome, message):
    with pytest.raises(InputError, match=message):
        quick().fit(school()[0], outcome)
