from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from boruta import BorutaPy
from lab import defined_in
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from smallcohort import BorutaSelector
from smallcohort.data.cohort import load_cohort
from smallcohort.errors import Unsuitable
from smallcohort.models.model import Model
from smallcohort.studies.boruta import learning
from smallcohort.studies.boruta.ordinary import OrdinaryBoruta
from smallcohort.studies.boruta.selection import Banded, select_in_folds


@pytest.fixture(scope="module")
def data():
    return Banded.of(load_cohort("simulated", size=150), k=3, n_splits=3)


def test_a_small_cohort_gets_stated_adjustments_and_a_tiny_one_a_refusal():
    small = Banded.of(load_cohort("simulated", size=16), k=10, n_splits=10)
    assert np.bincount(small.y).min() >= 5
    assert len(small.splits) == 10
    assert "merged" in small.notes[0]
    assert f"there are {np.bincount(small.y).min()} folds" in small.notes[1]
    with pytest.raises(Unsuitable, match="8 students"):
        Banded.of(load_cohort("simulated", size=8), k=10, n_splits=10)


def test_selection_in_a_fold_ignores_its_test_rows(data):
    first = replace(data, splits=data.splits[:1])
    y, selector = first.y.copy(), BorutaSelector(10, min_features=1)
    y[first.splits[0].test] = 0
    altered = replace(first, bands=replace(first.bands, codes=y))
    assert select_in_folds(first, selector)[0].history().equals(select_in_folds(altered, selector)[0].history())


def test_training_and_test_accuracy_are_kept_apart(data):
    memoriser = Model("1-NN", KNeighborsClassifier(1))
    scores, predictions = learning.train_and_test(data.problems("all"), [memoriser])
    assert (scores["train"] == 1).all()
    assert scores["test"].max() < 0.7
    assert sorted(predictions["row"]) == list(range(150))


def test_a_share_of_the_training_rows_keeps_every_band(data):
    problem = data.problems("all")[0]
    tiny, half = (learning.with_share_of_training(problem, share).splits[0].train for share in (0.01, 0.5))
    assert sorted(data.y[tiny]) == [0, 1, 2, 3]
    assert set(tiny) < set(half) < set(problem.splits[0].train)


def test_overlap_is_the_mean_jaccard_index():
    runs = [SimpleNamespace(confirmed_=list(names), tentative_=[]) for names in ("ab", "bc", "")]
    expected = {"confirmed": 4 / 3, "tentative": 0, "runs with none": 1, "overlap": 1 / 9}
    assert defined_in("05", "stability")(runs) == pytest.approx(expected)


def test_ordinary_boruta_finds_what_it_does_with_scikit_learns_forest_and_nothing_in_noise():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(300, 8)), columns=list("abcdefgh"))
    y = (X["a"] + X["b"] > 0).astype(int)
    plain = BorutaPy(RandomForestClassifier(max_depth=5), 10, random_state=0).fit(X.to_numpy(), y.to_numpy())
    assert OrdinaryBoruta(random_state=0).fit(X, y).confirmed_ == list(X.columns[plain.support_]) == ["a", "b"]
    empty = OrdinaryBoruta(random_state=0).fit(X.iloc[:, 2:], y)
    assert (empty.confirmed_, len(empty.get_feature_names_out())) == ([], 1)
