import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from smallcohort.errors import InputError
from smallcohort.models.forest import ForestClassifier, ForestRegressor
from smallcohort.models.forest import kernels as forest_kernels
from smallcohort.models.forest import trees as forest_trees


@pytest.fixture(scope="module")
def numbers():
    return make_friedman1(250, 8, noise=1.0, random_state=0)


@pytest.fixture(scope="module")
def classes():
    return make_classification(250, 8, n_informative=4, n_redundant=0, n_classes=3, shuffle=False, random_state=0)


def bootstrap_counts(forest, tree, n_rows):
    counts = np.empty(n_rows, np.int64)
    forest_kernels.bootstrap(forest.trees_.seeds[tree], forest.trees_.draws, forest.trees_.units, counts)
    return counts


def walk(trees, tree, x):
    """A leaf's value, from the documented node arrays alone."""
    nodes, at = trees.nodes(tree), 0
    while (column := trees.feature[nodes][at]) >= 0:
        at = (trees.left if x[column] <= trees.threshold[nodes][at] else trees.right)[nodes][at]
    return trees.value[nodes][at]


@parametrize_with_checks([ForestClassifier(10), ForestRegressor(10)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("leaf", "depth"), [(1, None), (4, None), (12, 3)])
def test_a_regression_tree_is_scikit_learns_on_the_same_sample(numbers, leaf, depth):
    X, y = numbers
    forest = ForestRegressor(1, min_samples_leaf=leaf, max_depth=depth, random_state=0).fit(X, y)
    counts = bootstrap_counts(forest, 0, len(y))
    tree = DecisionTreeRegressor(min_samples_leaf=leaf, max_depth=depth, random_state=0).fit(X, y, counts)
    np.testing.assert_allclose(forest.predict(X[counts > 0]), tree.predict(X[counts > 0]))
    assert len(forest.trees_.feature) == tree.tree_.node_count


def test_a_classification_tree_has_scikit_learns_thresholds_and_importances(classes):
    X, y = classes
    forest = ForestClassifier(1, max_depth=3, min_samples_leaf=10, max_features=None, random_state=0).fit(X, y)
    tree = DecisionTreeClassifier(max_depth=3, min_samples_leaf=10).fit(X, y, bootstrap_counts(forest, 0, len(y)))
    fresh = np.random.default_rng(0).normal(size=(2000, 8))
    np.testing.assert_allclose(forest.predict_proba(fresh), tree.predict_proba(fresh))
    np.testing.assert_allclose(forest.feature_importances_, tree.feature_importances_)


def test_whole_forest_agrees_with_scikit_learns(classes):
    X, y = classes
    ours = ForestClassifier(2000, min_samples_leaf=3, random_state=0).fit(X, y)
    theirs = RandomForestClassifier(300, min_samples_leaf=3, oob_score=True, random_state=0).fit(X, y)
    assert np.abs(ours.predict_proba(X) - theirs.predict_proba(X)).mean() < 0.02
    assert np.abs(ours.oob_response(X) - theirs.oob_decision_function_).mean() < 0.03
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.02)


def test_binning_many_values_loses_little_even_in_a_long_tail():
    x = np.random.default_rng(0).lognormal(0, 2, size=(4000, 1))
    ours = ForestRegressor(20, random_state=0).fit(x, x[:, 0])
    theirs = RandomForestRegressor(20, random_state=0).fit(x, x[:, 0])
    assert ours.score(x, x[:, 0]) > theirs.score(x, x[:, 0]) - 0.03


def test_out_of_bag_uses_only_trees_that_did_not_draw_the_row(numbers):
    X, y = numbers
    forest = ForestRegressor(30, max_samples=0.5, max_depth=4, random_state=0).fit(X, y)
    counts = np.array([bootstrap_counts(forest, tree, len(y)) for tree in range(30)])
    assert (counts.sum(axis=1) == 125).all()
    expected = [np.mean([walk(forest.trees_, t, X[i]) for t in np.flatnonzero(counts[:, i] == 0)]) for i in range(10)]
    np.testing.assert_allclose(forest.oob_response(X)[:10], expected)
    with pytest.raises(InputError, match="same order"):
        forest.oob_response(X[::-1])


def test_a_students_rows_leave_the_bag_together():
    random = np.random.default_rng(0)
    students = random.permutation(np.repeat(np.arange(100), 4))
    X, y = random.normal(size=(100, 3))[students], random.normal(size=100)[students]
    leaky = ForestRegressor(50, random_state=0).fit(X, y)
    grouped = ForestRegressor(50, random_state=0).fit(X, y, groups=[f"s{student}" for student in students])
    assert np.corrcoef(leaky.oob_response(X), y)[0, 1] > 0.9
    assert abs(np.corrcoef(grouped.oob_response(X), y)[0, 1]) < 0.3
    assert (grouped.trees_.weight[grouped.trees_.starts[:-1]] == 400).all()


def test_permutation_importance_finds_the_signal_and_centres_noise_on_zero(classes):
    X, y = classes
    forest = ForestClassifier(300, random_state=0).fit(X, y)
    importance = forest.oob_permutation_importance(X, y)
    assert importance[:4].min() > 0.5
    assert np.abs(importance[4:]).max() < 0.3
    signal, noise = forest.oob_permutation_importance(X, y, sources=[0] * 4 + [1] * 4)
    assert signal > importance.max()
    assert abs(noise) < 0.3


def test_the_grid_gives_exactly_what_separate_fits_give(classes):
    X, y = classes
    settings = [{"n_estimators": n, "min_samples_leaf": leaf} for n in (16, 4) for leaf in (1, 9)]
    settings += [{"max_features": 1}, {"max_features": 1.0}]
    forest = ForestClassifier(8, random_state=0)
    for setting, response in zip(settings, forest.predict_grid(settings, X[:200], y[:200], X[200:]), strict=True):
        alone = clone(forest).set_params(**setting).fit(X[:200], y[:200])
        np.testing.assert_array_equal(response, alone.predict_proba(X[200:]))


def test_growing_in_batches_changes_nothing(numbers, monkeypatch):
    X, y = numbers
    whole = ForestRegressor(7, random_state=0).fit(X, y).predict(X)
    monkeypatch.setattr(forest_trees, "NODES_PER_BATCH", 1000)
    np.testing.assert_array_equal(ForestRegressor(7, random_state=0).fit(X, y).predict(X), whole)


def test_neighbouring_floats_and_a_distant_target_are_split_exactly():
    X = np.repeat([np.nextafter(1.0, 0), 1.0], 20)[:, None]
    y = 1e12 + np.repeat([0.0, 1.0], 20)
    np.testing.assert_allclose(ForestRegressor(5, random_state=0).fit(X, y).predict(X) - 1e12, y - 1e12, atol=1e-3)


@pytest.mark.parametrize(
    "setting", [{"n_estimators": 0}, {"min_samples_leaf": 0}, {"max_depth": -1}, {"max_features": 1.5}]
)
def test_a_bad_setting_is_named(numbers, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        ForestRegressor(**setting).fit(*numbers)
