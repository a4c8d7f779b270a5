import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from smallcohort.errors import InputError
from smallcohort.models.balanced import restore_prevalence
from smallcohort.models.token_networks import EmbeddingNetwork, FTTransformer
from smallcohort.models.token_networks import layers as token_layers
from smallcohort.models.token_networks import training as token_training
from smallcohort.models.undersampled_forest import UndersampledForest
from smallcohort.studies.transfer.cleaning import FeatureCleaner
from smallcohort.studies.transfer.rules import forest_rules

MODELS = [
    UndersampledForest(max_depth=5, random_state=0),
    EmbeddingNetwork(learning_rate=0.01, random_state=0),
    FTTransformer(width=8, learning_rate=0.01, random_state=0),
]


def planted(rows, seed):
    """Risk is high only in the north with a low score: an interaction of a text column and a number."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "area": random.choice(["north", "south", "west"], rows),
            "noise": random.normal(size=rows),
            "score": random.integers(20, size=rows),
            "colour": random.choice(["red", "blue"], rows),
        }
    )
    chance = np.where((X["area"] == "north") & (X["score"] <= 9), 0.9, 0.05)
    return X, (random.random(rows) < chance).astype(int), chance


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: type(model).__name__)
def fitted(request):
    return clone(request.param).fit(*planted(3000, 0)[:2])


def test_a_planted_interaction_is_learnt(fitted):
    X, y, chance = planted(3000, 1)
    assert roc_auc_score(y, fitted.predict_proba(X)[:, 1]) > roc_auc_score(y, chance) - 0.03


def test_balancing_inflates_the_risk_and_the_correction_undoes_it(fitted):
    X, _, chance = planted(3000, 1)
    assert fitted.predict_proba(X)[:, 1].mean() > chance.mean() + 0.08
    assert fitted.predict_risk(X).mean() == pytest.approx(chance.mean(), abs=0.03)


def test_unseen_categories_and_blanks_get_a_middling_or_low_risk(fitted):
    X = planted(200, 1)[0].assign(score=2)
    north, south, unseen = (fitted.predict_risk(X.assign(area=area)).mean() for area in ("north", "south", "moon"))
    assert south - 0.05 < unseen < north - 0.1
    assert np.isfinite(fitted.predict_risk(X.assign(area=None, score=np.nan))).all()


def test_a_students_risk_depends_on_the_seed_and_not_on_the_other_rows(fitted):
    X = planted(300, 1)[0]
    again = clone(fitted).fit(*planted(3000, 0)[:2])
    np.testing.assert_allclose(again.predict_proba(X.iloc[[257]])[0], fitted.predict_proba(X)[257], atol=1e-6)


def test_attention_goes_to_the_columns_that_matter_in_the_tables_order():
    X, y, _ = planted(3000, 0)
    attention = clone(MODELS[2]).fit(X, y).attention(X)
    np.testing.assert_allclose(attention.sum(axis=1), 1)
    assert set(X.columns[attention.mean(axis=0).argsort()[-2:]]) == {"area", "score"}


def test_a_block_that_updates_only_the_class_token_gives_what_the_full_block_does():
    import jax

    random = np.random.default_rng(0)
    tokens = random.normal(size=(3, 5, 8)).astype(np.float32)
    both = jax.jit(lambda block: (block(tokens, 1)[0][:, 0], block(tokens, 5)[0][:, 0]))
    np.testing.assert_allclose(*both(token_layers.Block(8, 2, random)), atol=1e-5)


def test_training_on_noise_stops_early_and_keeps_the_best_network(monkeypatch):
    checked = []
    log_odds = token_training.log_odds
    monkeypatch.setattr(token_training, "log_odds", lambda *given: checked.append(given) or log_odds(*given))
    X, y, _ = planted(200, 0)
    model = clone(MODELS[1]).fit(X, np.random.default_rng(5).permutation(y))
    assert len(model.validation_losses_) < model.max_checks
    network, rows = checked[np.argmin(model.validation_losses_)]
    assert model.network_ is network
    assert len(rows.numbers) == 40


def test_every_batch_is_half_of_each_class():
    target = (np.arange(100) < 7).astype(int)
    assert (target[token_training.balanced_batches(target, 9, 32, np.random.default_rng(0))].sum(axis=1) == 16).all()


def test_the_correction_is_bayes_rule():
    np.testing.assert_allclose(restore_prevalence(np.array([0, 0.5, 0.8, 1]), 0.2), [0, 0.2, 0.5, 1])


def test_a_rule_is_found_and_scored_on_the_later_cohort_as_printed():
    X, later = planted(3000, 0)[0], planted(1000, 1)
    y = ((X["area"] == "north") & (X["score"] <= 9)).to_numpy(int)
    rules = forest_rules(clone(MODELS[0]).fit(X, y), X, y, later[0], later[1], count=3)
    assert rules["rule"].tolist() == ["score ≤ 9 and area is north"]
    covered = later[2] == 0.9
    assert rules.loc[0, ["covered", "at_risk"]].tolist() == [covered.sum(), later[1][covered].sum()]


@pytest.mark.parametrize(
    "model",
    [UndersampledForest(n_estimators=10), EmbeddingNetwork(width=16, learning_rate=0.02, max_checks=2)],
    ids=lambda model: type(model).__name__,
)
def test_estimator_checks(model):
    check_estimator(model, on_skip=None)


def test_the_transformer_keeps_the_estimator_interface():
    """It shares all its handling of input with the embedding network, which takes the checks of odd input."""
    check_estimator(FTTransformer(width=4, blocks=1, max_checks=1), legacy=False)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (EmbeddingNetwork(), [1, 0, 0, 0], "only 1 sample"),
        (UndersampledForest(), [0, 1, 2, 2], "3 class"),
        (FTTransformer(width=9), [0, 0, 1, 1], "multiple of heads"),
    ],
)
def test_impossible_fits_are_refused(model, y, message):
    with pytest.raises(InputError, match=message):
        model.fit(planted(4, 0)[0], y)


def test_cleaning_drops_each_kind_of_column_and_learns_from_training_rows_alone():
    X = planted(100, 0)[0]
    X["sparse"] = X["noise"].where(X.index < 30)
    X["year"], X["class"] = 2024, [f"c{row % 25}" for row in X.index]
    X["double"], X["is red"] = 2 * X["score"], (X["colour"] == "red").astype(int)
    cleaner = FeatureCleaner().fit(X)
    assert cleaner.dropped_.to_dict() == {
        "sparse": "mostly missing (70%)",
        "year": "specific to the cohort (one value)",
        "class": "specific to the cohort (a code with 25 values)",
        "double": "highly correlated (R² 1.00 with score)",
        "is red": "highly correlated (R² 1.00 with colour)",
    }
    assert list(cleaner.transform(X.assign(noise=np.nan))) == ["area", "noise", "score", "colour"]
