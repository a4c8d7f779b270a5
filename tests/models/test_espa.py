import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from smallcohort import ESPAClassifier
from smallcohort.errors import InputError
from smallcohort.models.espa import kernels as espa_kernels
from smallcohort.models.espa.classifier import Boxes

KNOWN = json.loads((Path(__file__).parents[1] / "files" / "espa_known_answers.json").read_text())


def planted(rows=240, classes=2, features=8):
    X = np.random.default_rng(0).random((rows, features))
    return X, (X[:, 3] * classes).astype(int)


@pytest.mark.parametrize("case", KNOWN["cases"])
def test_matches_the_authors_solver(case):
    X, start = np.array(KNOWN["X"]), case["start"]
    model = ESPAClassifier(eps_entropy=case["eps_entropy"], eps_class=case["eps_class"], scale=False)
    model.fit(X, KNOWN["y"], Boxes(X[start["centroid_rows"]], start["weights"], np.transpose(start["class_given_box"])))
    found = {
        "weights": model.feature_importances_,
        "centroids": model.centroids_,
        "class_given_box": model.class_given_box_,
    }
    for name, expected in case["expected"].items():
        np.testing.assert_allclose(found[name], expected, rtol=0, atol=1e-9)


@parametrize_with_checks([ESPAClassifier(random_state=0)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("features", [3, 30])
def test_boxes_are_assigned_by_the_formula(features):
    random = np.random.default_rng(features)
    X, y = random.random((203, features)), random.integers(3, size=203)
    centroids, weights, penalty = X[:7].copy(), random.dirichlet(np.ones(features)), random.random((7, 3)) / 10
    expected = ((X[:, None] - centroids) ** 2 @ weights + penalty.T[y]).argmin(axis=1)
    columns = np.hstack([X, np.eye(3)[y]]).T.copy()
    np.testing.assert_array_equal(espa_kernels.assign(columns, centroids, weights, penalty), expected)


@pytest.mark.parametrize("classes", [2, 4])
def test_finds_a_planted_feature(classes):
    X, y = planted(classes=classes)
    model = ESPAClassifier(random_state=0).fit(X[:160], y[:160])
    assert model.feature_importances_.argmax() == 3
    assert model.score(X[160:], y[160:]) > 0.85


def test_tiny_entropy_and_a_constant_column_are_safe():
    X, y = planted()
    X[:, 0] = 7
    weights = ESPAClassifier(eps_entropy=1e-8, random_state=0).fit(X, y).feature_importances_
    np.testing.assert_allclose(weights, np.eye(8)[3])


def test_takes_text_and_blanks_and_weighs_original_columns():
    X, y = planted()
    table = pd.DataFrame({"mark": X[:, 3], "Quiz [20]": X[:, 0], "job": np.array(["a", "b", "c", None] * 60)})
    table.loc[:5, "Quiz [20]"] = np.nan
    model = ESPAClassifier(random_state=0).fit(table, np.where(y, "pass", "fail"))
    assert model.feature_importances_.shape == (3,)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert set(model.predict(table.assign(job="new"))) <= {"pass", "fail"}


def test_restarts_differ_and_a_bad_setting_is_named():
    X, y = planted()
    first, second = (ESPAClassifier(restart=restart, random_state=0).fit(X, y) for restart in (0, 1))
    assert first.centroids_.tolist() != second.centroids_.tolist()
    with pytest.raises(InputError, match="eps_entropy must be above 0, not 0"):
        ESPAClassifier(eps_entropy=0).fit(X, y)
    with pytest.raises(InputError, match=r"n_boxes must be a whole number of at least 1, not \[2, 3\]"):
        ESPAClassifier().predict_grid([{"n_boxes": 2}, {"n_boxes": [2, 3]}], X, y, X)
    with pytest.raises(ValueError, match="Invalid parameter 'boxes'"):
        ESPAClassifier().predict_grid([{"boxes": 2}], X, y, X)
