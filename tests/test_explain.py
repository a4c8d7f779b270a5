from functools import partial
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, VotingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

from smallcohort.data.encoding import TableEncoder
from smallcohort.errors import InputError
from smallcohort.explain import shapley
from smallcohort.explain.coding import CodedTable, model_output
from smallcohort.explain.game import Game
from smallcohort.explain.sampling import enumerated, sampled
from smallcohort.explain.shapley import shap_values
from smallcohort.explain.surrogate import lime_surrogate
from smallcohort.models.boosting import CatBoostClassifier, CatBoostRegressor, XGBoostClassifier, XGBoostRegressor
from smallcohort.models.dense import DenseClassifier
from smallcohort.models.espa import ESPAClassifier
from smallcohort.models.forest import ForestClassifier, ForestRegressor
from smallcohort.models.voting import WeightedVotingRegressor
from smallcohort.models.voting_members import regressors


def school(size=150, extra=0):
    """Text, blanks, an awkward header, and an interaction of three columns."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "Job": pd.Series(random.choice(["farm", "shop", "office", "None"], size)).mask(random.random(size) < 0.1),
            "Quiz [20]": np.where(random.random(size) < 0.1, np.nan, random.integers(0, 21, size)),
            "Hours": random.normal(5, 2, size),
            "Club": random.random(size) < 0.5,
            "Sex": random.choice(["F", "M"], size),
        }
        | {f"Noise {number}": random.integers(0, 3, size) for number in range(extra)}
    )
    shop = table["Job"] == "shop"
    grade = 50 + table["Quiz [20]"].fillna(10) + 3 * shop + table["Hours"] * (1 + shop * table["Club"])
    return table, grade + random.normal(size=size)


def encoded(estimator, **options):
    return make_pipeline(TableEncoder(**{"scale": "standard"} | options), estimator)


def by_enumeration(model, rows, background):
    """Exact values from the model's outputs alone."""
    table = CodedTable(pd.concat([rows, background]))
    game = Game(*np.split(table.codes, [len(rows)]), np.arange(rows.shape[1]), rows.shape[1])
    return enumerated(lambda codes: model_output(model, table.decode(codes)), game)


MEMBERS = regressors("onehot")
VOTERS = [(name, MEMBERS[name]) for name in ("Ridge", "SVR", "XGBoost")]
CLOSED_FORM = {name: member for name, member in MEMBERS.items() if name not in ("kNN", "AdaBoost")} | {
    "XGBoost with blanks": XGBoostRegressor(n_estimators=20),
    "tree with blanks": encoded(DecisionTreeRegressor(random_state=0), impute=None),
    "linear SVR": encoded(SVR(kernel="linear")),
    "fixed vote": VotingRegressor([*VOTERS, ("gone", "drop")], weights=[7, 1, 2, 5]),
    "learned vote": WeightedVotingRegressor(VOTERS, search="grid", cv=2),
    "forest classifier": encoded(ForestClassifier(20, random_state=0)),
    "scikit-learn forest classifier": encoded(RandomForestClassifier(5, random_state=0)),
    "quadratic classifier": encoded(SVC(kernel="poly", degree=2, gamma=0.5, coef0=2)),
    "radial classifier": encoded(SVC()),
}
BLACK_BOX = {
    "kNN": MEMBERS["kNN"],
    "AdaBoost": MEMBERS["AdaBoost"],
    "logistic classifier": encoded(LogisticRegression()),
    "network classifier": encoded(DenseClassifier((8, 4), random_state=0)),
    "tanh network classifier": encoded(DenseClassifier((4,), activation="tanh", random_state=0)),
    "eSPA+ classifier": ESPAClassifier(eps_entropy=0.1, eps_class=0.01, random_state=0),
    "cubic classifier": encoded(SVC(kernel="poly")),
    "XGBoost classifier": XGBoostClassifier(n_estimators=10),
    "CatBoost classifier": CatBoostClassifier(n_estimators=10),
}


def fit(name, table, grade):
    return (CLOSED_FORM | BLACK_BOX)[name].fit(table, grade > grade.median() if "classifier" in name else grade)


def test_enumeration_is_the_mean_gain_over_all_orders():
    def output(X):
        return X[:, 0] * X[:, 1] * X[:, 3] + np.maximum(X[:, 2], X[:, 0])

    row, start, owners = np.array([[2.0, 3, 5, 7]]), np.array([[1.0, -1, 0, 2]]), np.array([0, 1, 1, 2])
    expected = np.zeros(3)
    for order in permutations(range(3)):
        worth = [output(np.where(np.isin(owners, order[:size]), row, start))[0] for size in range(4)]
        expected[list(order)] += np.diff(worth) / 6
    np.testing.assert_allclose(enumerated(output, Game(row, start, owners, 3))[0], expected)


@pytest.mark.parametrize("name", CLOSED_FORM)
def test_closed_forms_equal_enumeration(name, monkeypatch):
    table, grade = school()
    model, rows, background = fit(name, table, grade), table[:12], table[100:110]
    monkeypatch.delattr(shapley, "enumerated")  # so a fall back to enumeration cannot pass for a closed form
    found = shap_values(model, rows, background)
    np.testing.assert_allclose(found.values, by_enumeration(model, rows, background), atol=5e-5)
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), model_output(model, rows), atol=1e-4)


@pytest.mark.parametrize("name", BLACK_BOX)
@pytest.mark.parametrize("extra", [0, 6])
def test_values_without_a_closed_form_add_up(name, extra):
    table, grade = school(extra=extra)
    model, rows = fit(name, table, grade), table[3:9]
    found = shap_values(model, rows, table[5:12], orders=2)
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), model_output(model, rows), atol=1e-6)
    assert found.values.index.equals(rows.index) and found.values.columns.equals(table.columns)


def test_a_radial_kernel_copes_with_a_far_outlier():
    table, grade = school()
    model, rows = fit("SVR", table, grade), table[:2].assign(Hours=[1e4, 5])
    np.testing.assert_allclose(shap_values(model, rows, rows).values, by_enumeration(model, rows, rows), atol=1e-9)


def test_catboost_with_many_categories_adds_up():
    table, grade = school()
    table["Class"] = [f"class {number % 25}" for number in range(len(table))]
    model = CatBoostRegressor(n_estimators=20).fit(table, grade + np.arange(len(table)) % 25)
    found = shap_values(model, table[:3], table[5:9])
    np.testing.assert_allclose(found.values, by_enumeration(model, table[:3], table[5:9]), atol=1e-6)


def test_sampled_values_approach_exact_ones():
    table, grade = school(extra=4)
    model, rows, background = fit("logistic classifier", table, grade), table[:5], table[100:108]
    exact = by_enumeration(model, rows, background)
    few, many = (np.abs(shap_values(model, rows, background, orders=n).values - exact).mean().mean() for n in (1, 100))
    assert many < few / 4 and many < 0.01 * np.abs(exact).mean()


@pytest.mark.parametrize(
    "estimator",
    [DenseClassifier((8, 4), random_state=0)]
    + [ESPAClassifier(30, eps_entropy=eps, eps_class=1e-6, random_state=0) for eps in (1e-8, 1e-4, 1e-3, 0.1)],
)
def test_shortcuts_give_the_values_of_a_black_box(estimator):
    table, grade = school(extra=6)
    model, rows, background = encoded(estimator).fit(table, grade > grade.median()), table[:20], table[100:108]
    box = SimpleNamespace(predict=partial(model_output, model), __sklearn_tags__=LinearRegression().__sklearn_tags__)
    expected = shap_values(box, rows, background, orders=2).values
    np.testing.assert_allclose(shap_values(model, rows, background, orders=2).values, expected, atol=1e-9)
    assert expected.abs().max(axis=None) > 0.01


def test_one_order_is_exact_for_pairwise_interactions():
    random = np.random.default_rng(0)
    points, curvature = random.integers(0, 3, (9, 7)).astype(float), random.normal(size=(7, 7))
    game = Game(points[:5], points[4:], np.array([3, 0, 1, 1, 2, 3, 4]), 5)

    def output(X):
        return (X @ curvature * X).sum(axis=1)

    np.testing.assert_allclose(sampled(output, game, orders=1, seed=0), enumerated(output, game), atol=1e-10)


def test_a_student_gets_the_same_values_alone_or_among_others():
    table, grade = school(extra=6)
    model = fit("kNN", table, grade)
    alone, together = (shap_values(model, rows, table[50:55]).values.loc[3] for rows in (table[3:4], table[:8]))
    np.testing.assert_allclose(alone, together)
    assert not shap_values(model, table[:1], table[:1]).values.any(axis=None)


def test_a_text_column_gets_one_signed_value_in_any_column_order():
    table = pd.DataFrame({"set": list("abc") * 4, "mark": np.arange(12.0)})
    model = encoded(LinearRegression()).fit(table, table["set"].map({"a": 0, "b": 3, "c": 9}))
    for columns in (["set", "mark"], ["mark", "set"]):
        found = shap_values(model, table[columns][:3], table[columns])
        np.testing.assert_allclose(found.values["set"], [-4, -1, 5])
        assert found.base == pytest.approx(4) and found.importance["mark"] == pytest.approx(0, abs=1e-9)


def test_agrees_with_the_shap_library():
    import shap

    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 6)))
    model = ForestRegressor(10, random_state=0).fit(table, table[0] * table[1] + table[2])
    expected = shap.KernelExplainer(model.predict, table[:9].to_numpy()).shap_values(
        table[20:24].to_numpy(), silent=True
    )
    np.testing.assert_allclose(shap_values(model, table[20:24], table[:9]).values, expected, atol=1e-8)


def test_spread_rows_take_evenly_spaced_ranks():
    table = pd.DataFrame({"grade": np.random.default_rng(0).permutation(100)})
    assert list(shapley.spread_rows(table, table["grade"], 5)["grade"]) == [10, 30, 50, 70, 90]
    assert len(shapley.spread_rows(table, table["grade"], 500).drop_duplicates()) == 100


def test_refusals():
    table, grade = school()
    model = fit("Ridge", table, grade)
    with pytest.raises(InputError, match="same columns"):
        shap_values(model, table[:2], table.iloc[:, ::-1])
    with pytest.raises(InputError, match="at least one row"):
        shap_values(model, table[:2], table[:0])
    with pytest.raises(InputError, match="two classes"):
        shap_values(encoded(ForestClassifier(2)).fit(table, np.arange(len(table)) % 3), table[:2], table)
    with pytest.raises(InputError, match="one row at a time"):
        lime_surrogate(model, table[:2], table)


def test_lime_repeats_itself_and_names_categories_and_blanks():
    table, _ = school()
    model = encoded(LinearRegression()).fit(table, 10.0 * (table["Job"] == "shop"))
    student = table[:1].assign(**{"Job": "shop", "Quiz [20]": np.nan})

    first, other, again = (lime_surrogate(model, student, table, samples=500, random_state=seed) for seed in (0, 1, 0))

    assert first.weights.equals(again.weights) and not first.weights.equals(other.weights)
    assert list(first.conditions[:2]) == ["Job=shop", "Quiz [20]=blank"]
    assert first.output == pytest.approx(model.predict(student)[0])
    assert first.weights.idxmax() == "Job" and first.weights["Job"] > 8 and first.weights.drop("Job").abs().max() < 1
