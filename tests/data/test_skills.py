import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from smallcohort.data.builtin import school
from smallcohort.data.encoding import TableEncoder
from smallcohort.data.skills import SkillEncoder
from smallcohort.errors import InputError

MAP = pd.DataFrame(
    {
        "Item": ["D1", "D2", "D3_a", "E1", "E2"],
        "Area": ["Numbers", "numbers ", "Space", "Space", "Numbers"],
        "Process": ["Recall", "Solve", "Solve", "Recall", "Solve"],
    }
)
ANSWERS = pd.DataFrame({"D1": [1, 1, 0], "D2": [0, np.nan, 0], "D3_a": [1, np.nan, 1]}, index=["x", "y", "z"])


def test_rates_count_only_the_items_presented():
    encoder = SkillEncoder(MAP).fit(ANSWERS)
    expected = {
        "Area: Numbers": [0.5, 1, 0],
        "Area: Space": [1, np.nan, 1],
        "Process: Recall": [1.0, 1, 0],
        "Process: Solve": [0.5, np.nan, 0.5],
    }
    pd.testing.assert_frame_equal(encoder.transform(ANSWERS), pd.DataFrame(expected, index=ANSWERS.index))
    np.testing.assert_allclose(encoder.total_rate(ANSWERS), [2 / 3, 1, 1 / 3])


def test_another_test_gives_the_same_columns():
    rates = SkillEncoder(MAP).fit(ANSWERS).transform(pd.DataFrame({"e2": [1], "E1": [0]}))
    assert rates.iloc[0].to_dict() == {"Area: Numbers": 1, "Area: Space": 0, "Process: Recall": 0, "Process: Solve": 1}


@pytest.mark.parametrize(
    ("right", "wrong", "blank", "codes"),
    [
        (" corretta", "ERRATA", None, {"correct": ["Corretta"], "wrong": "Errata"}),
        ("1", "0.0", " ", {}),
        (True, False, None, {}),
        (1, 0, 9, {"not_presented": ["9"]}),
    ],
)
def test_any_spelling_of_the_codes_gives_the_same_rates(right, wrong, blank, codes):
    respelt = ANSWERS.map(lambda mark: {1: right, 0: wrong}.get(mark, blank))
    expected = SkillEncoder(MAP).fit_transform(ANSWERS)
    pd.testing.assert_frame_equal(SkillEncoder(MAP, **codes).fit_transform(respelt), expected)


def test_a_blank_can_be_declared_wrong():
    assert SkillEncoder(MAP, wrong=[0, ""]).fit_transform(ANSWERS).loc["y", "Area: Numbers"] == 0.5


def test_an_item_on_two_rows_counts_once_for_each_of_its_skills():
    skill_map = pd.DataFrame({"Item": ["a", "a", "a", "b"], "Skill": ["S", "T", "S", "S"]})
    assert SkillEncoder(skill_map).fit_transform(pd.DataFrame({"a": [1], "b": [0]})).iloc[0].tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("encoder", "answers", "message"),
    [
        (SkillEncoder(MAP), ANSWERS.assign(D9=1), "no skill for 'D9'"),
        (SkillEncoder({"D1": "S", "D2": None, "D3_a": "S"}), ANSWERS, "no skill for 'D2'"),
        (SkillEncoder(MAP), ANSWERS.assign(D2=[0, "abs", 1]), "'D2' has the unknown answer code 'abs'"),
        (SkillEncoder(MAP, wrong=[0, "1"]), ANSWERS, "more than one of"),
        (SkillEncoder(MAP), ANSWERS.assign(d1=1), "'d1' has more than one column"),
        (SkillEncoder(MAP[["Item"]]), ANSWERS, "column of skills"),
        (SkillEncoder(MAP), ANSWERS.to_numpy(), "DataFrame"),
    ],
)
def test_bad_input_is_named(encoder, answers, message):
    with pytest.raises(InputError, match=message):
        encoder.fit(answers)


@pytest.mark.parametrize("seed", range(3))
def test_rates_equal_a_plain_mean_in_any_column_order(seed):
    answers = school.answers(60, seed).drop(columns=school.ID).sample(frac=0.7, axis=1, random_state=seed)
    rates = SkillEncoder(school.skill_map(seed=seed), ["Correct"], ["Wrong", "Omitted"]).fit_transform(answers)
    marks = (answers == "Correct").astype(float).where(answers.notna())
    for area, mean in marks.T.groupby(school.skill_map(seed=seed).set_index("Item")["Area"]).mean().iterrows():
        np.testing.assert_allclose(rates[f"Area: {area}"], mean)


def test_a_pipeline_fitted_on_one_test_predicts_from_another():
    encoder = SkillEncoder(school.skill_map(), ["Correct"], ["Wrong", "Omitted"])
    pipeline = clone(make_pipeline(encoder, TableEncoder(), LogisticRegression()))
    pipeline.fit(school.answers(1000).set_index(school.ID), school.students(1000)[school.FINAL] < 10)
    risk = pipeline.predict_proba(school.later_answers(1000).set_index(school.ID))[:, 1]
    assert roc_auc_score(school.later_students(1000)[school.FINAL] < 10, risk) > 0.75


@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "no_attributes_set_in_init",
        "get_params_invariance",
        "set_params",
        "transformers_unfitted",
    ],
)
def test_the_estimator_checks_that_need_no_random_numbers_as_answers(check):
    getattr(estimator_checks, f"check_{check}")("SkillEncoder", SkillEncoder({"D1": "Numbers"}))
