from math import comb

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
from smallcohort.explain.shapley import shap_values
from smallcohort.explain.surrogate import lime_surrogate
from smallcohort.models.boosting import CatBoostClassifier, CatBoostRegressor, XGBoostClassifier, XGBoostRegressor
from smallcohort.models.dense import DenseClassifier
from smallcohort.models.espa import ESPAClassifier
from smallcohort.models.forest import ForestClassifier, ForestRegressor
from smallcohort.models.voting import WeightedVotingRegressor
from smallcohort.models.voting.members import regressors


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
    """Exact values from the model's outputs alone, by Shapley's formula."""
    table, width = CodedTable(pd.concat([rows, background])), rows.shape[1]
    own, others = np.split(table.codes, [len(rows)])
    members = (np.arange(2**width)[:, None] >> np.arange(width)) & 1 == 1
    mixed = np.where(members[:, None], own[:, None, None], others)
    worth = model_output(model, table.decode(mixed.reshape(-1, width))).reshape(mixed.shape[:3]).mean(axis=2)
    chance = np.array([1 / (width * comb(width - 1, size)) for size in range(width)])[members.sum(1)[:, None] - members]
    return worth @ np.where(members, chance, -chance)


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
    "unscaled quadratic SVR": encoded(SVR(kernel="poly", degree=2, coef0=1), scale=None),
    "unscaled radial classifier": encoded(SVC(), scale=None),
    "radial SVR with gamma auto": encoded(SVR(gamma="auto"), scale=None),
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


@pytest.mark.parametrize("name", CLOSED_FORM)
def test_exact_methods_equal_enumeration(name, monkeypatch):
    table, grade = school()
    if any(word in name for word in ("orest", "tree", "Bagging", "XGBoost", "vote")):
        table["Job"] = table["Job"].where(table["Job"] == "shop", "other")  # a tree explains dummies one by one
    model, rows, background = fit(name, table, grade), table[:12], table[100:110]
    monkeypatch.delattr(shapley, "black_box_values")  # so a fall back cannot pass for an exact method
    found = shap_values(model, rows, background)
    np.testing.assert_allclose(found.values, by_enumeration(model, rows, background), atol=5e-5)
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), model_output(model, rows), atol=1e-4)


def test_a_forests_dummies_are_added_up_and_its_whole_background_counts():
    table, grade = school()
    model = fit("Random forest", table, grade)
    found = shap_values(model, table[:3], table)  # shap would keep 100 of the 150
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), model.predict(table[:3]), atol=1e-4)
    np.testing.assert_allclose(found.values, by_enumeration(model, table[:3], table), atol=0.05)


def test_values_too_close_for_32_bits_are_still_right():
    table = pd.DataFrame({"stamp": 1e9 + np.arange(40.0), "mark": np.arange(40.0) % 7})
    model = ForestRegressor(5, random_state=0).fit(table, table["stamp"] % 5 + table["mark"])
    np.testing.assert_allclose(
        shap_values(model, table[:5], table).values, by_enumeration(model, table[:5], table), atol=1e-5
    )


@pytest.mark.parametrize("name", ["kNN", "eSPA+ classifier"])
def test_few_columns_are_exact_even_where_one_does_not_vary(name):
    table, grade = school()
    model, same = fit(name, table, grade), table.assign(Hours=5.0)
    expected = by_enumeration(model, same[:4], same[50:56])
    np.testing.assert_allclose(shap_values(model, same[:4], same[50:56]).values, expected, atol=1e-9)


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
    few, many = (np.abs(shap_values(model, rows, background, orders=n).values - exact).mean().mean() for n in (1, 800))
    assert many < few / 4 and many < 0.01 * np.abs(exact).mean()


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


def test_shap_plots_take_any_explanation_and_numpys_generator_is_left_alone():
    import shap
    from matplotlib import pyplot

    table, grade = school(extra=6)
    model, before = fit("kNN", table, grade), np.random.get_state()[1].copy()  # noqa: NPY002
    found = shap_values(model, table[:20], table[50:55], orders=1).to_shap()
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
    for one in (found[0], lime_surrogate(model, table[:1], table, samples=200).to_shap()[0]):
        axes = shap.plots.waterfall(one, max_display=11, show=False).figure.axes[0]
        assert f"{table['Sex'][0]} = Sex" in [label.get_text() for label in axes.get_yticklabels()]
        pyplot.close("all")
    for draw, argument in (shap.plots.beeswarm, found), (shap.plots.bar, found), (shap.plots.scatter, found[:, "Job"]):
        draw(argument, show=False)
        assert pyplot.gcf().axes[0].has_data()
        pyplot.close("all")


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
    assert first.output == pytest.approx(model.predict(student)[0])
    assert first.weights.idxmax() == "Job" and first.weights["Job"] > 8 and first.weights.drop("Job").abs().max() < 1
