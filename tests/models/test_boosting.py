import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from smallcohort.models.boosting import CatBoostClassifier, CatBoostRegressor, XGBoostClassifier, XGBoostRegressor

BOOSTERS = [CatBoostClassifier, CatBoostRegressor, XGBoostClassifier, XGBoostRegressor]


@parametrize_with_checks([kind(n_estimators=8, max_depth=3, learning_rate=0.5) for kind in BOOSTERS])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", BOOSTERS)
def test_awkward_table_with_gaps_in_the_labels(kind, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "Quiz [20]": np.where(random.random(120) < 0.2, np.nan, random.normal(size=120)),
            "Tutor <set>": random.choice(["Ames", "Børg", "None"], 120),
            2024: pd.Series(random.choice(["yes", "no"], 120)).mask(random.random(120) < 0.2),
        }
    )
    y = table["Tutor <set>"].map({"Ames": 7, "Børg": 2, "None": 9})

    model = clone(kind(n_estimators=30, learning_rate=0.5)).fit(table, y)

    np.testing.assert_allclose(model.predict(table), y, atol=0.25)
    unseen = model.predict(table.assign(**{"Tutor <set>": "New"}))
    assert set(unseen) <= {2, 7, 9} if is_classifier(model) else ((unseen > 1) & (unseen < 10)).all()
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


def test_catboost_sees_text_as_categories():
    table = pd.DataFrame({"mark": np.arange(30.0), "set": list("abc") * 10})
    model = CatBoostRegressor(n_estimators=2).fit(table, table["mark"])
    assert model.booster_.get_cat_feature_indices() == [1]


@pytest.mark.parametrize("kind", BOOSTERS)
def test_nothing_to_learn(kind):
    varied, constant = np.arange(10.0)[:, None], np.ones((10, 1))
    assert (kind().fit(varied, [3] * 10).predict(varied) == 3).all()
    expected = 3 if is_classifier(kind()) else 2.6
    np.testing.assert_allclose(kind().fit(constant, [3] * 8 + [1] * 2).predict(varied), expected)
