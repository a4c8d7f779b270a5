import numpy as np
import pandas as pd
import pytest
from lab import defined_in
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from smallcohort import load_cohort
from smallcohort.data.builtin import oulad, school
from smallcohort.data.encoding import TableEncoder
from smallcohort.data.items import read_items
from smallcohort.data.skills import SkillEncoder
from smallcohort.errors import InputError, Unsuitable
from smallcohort.evaluation.loop import Evaluation, Trial, evaluate
from smallcohort.evaluation.search import Fit
from smallcohort.models.model import Model
from smallcohort.models.undersampled_forest import UndersampledForest
from smallcohort.studies.transfer import forms, later_scores
from smallcohort.studies.transfer.control import shuffled_map_aucs
from smallcohort.studies.transfer.groups import with_options, year_groups
from smallcohort.studies.transfer.later_scores import bootstrap_scores, percentile_intervals, score_draws

SIZE = 60
COLUMNS = [school.ID, "Sex", "Absences", "Study hours", "Term 2 grade", school.FINAL]
LOGISTIC = Model("Logistic", LogisticRegression(), prepare=TableEncoder(scale="standard"))
HEAD = """file = "first.csv"
later = "later.csv"
outcome = "Final grade"
pass_mark = 10
id = "Student ID"
earlier_grades = ["Term 2 grade"]
[items]
map = "map.csv"
correct = ["Correct"]
wrong = ["Wrong", "Omitted"]
"""
APART = 'answers = "first-answers.csv"\nlater_answers = "later-answers.csv"\n'


def own_cohort(folder, items=APART, edit=lambda answers: answers, head=HEAD):
    """The simulated school as a user's files: a few columns and three items, with the answers shuffled."""
    school.skill_map().to_csv(folder / "map.csv", index=False)
    years = {"first": (school.students, school.answers), "later": (school.later_students, school.later_answers)}
    for year, (students, answers) in years.items():
        table, sheet = students(SIZE)[COLUMNS], edit(answers(SIZE).iloc[:, :4].sample(frac=1, random_state=0))
        sheet.to_csv(folder / f"{year}-answers.csv", sep=";", index=False)
        (table if "answers" in items else table.merge(sheet)).to_csv(folder / f"{year}.csv", index=False)
    (folder / "cohort.toml").write_text(head + items)
    return load_cohort(folder / "cohort.toml")


@pytest.mark.parametrize("items", [APART, ""], ids=["own file", "same file"])
def test_a_users_files_give_each_student_their_rates_in_place_of_items_and_grades(tmp_path, items):
    found = year_groups(own_cohort(tmp_path, items))
    encoder = SkillEncoder(school.skill_map(), ["Correct"], ["Wrong", "Omitted"])
    first, later = school.answers(SIZE)[["D1", "D2", "D3"]], school.later_answers(SIZE)[["E1", "E2", "E3"]]
    rates = pd.concat([encoder.fit_transform(first), encoder.transform(later)], ignore_index=True)
    background = pd.concat([school.students(SIZE), school.later_students(SIZE)], ignore_index=True)
    pd.testing.assert_frame_equal(found.X, rates.join(background[["Sex", "Absences", "Study hours"]]))


def test_a_student_without_answers_has_blank_rates(tmp_path):
    found = year_groups(own_cohort(tmp_path, edit=lambda answers: answers.iloc[3:]))
    assert found.X[found.rates].isna().all(axis=1).sum() == 6


def with_a_stray_code(answers):
    numbers = answers.replace({"Correct": "1", "Wrong": "0", "Omitted": "0"})
    numbers.iloc[0, 1] = "abs"
    return numbers


@pytest.mark.parametrize("items", [APART, ""], ids=["own file", "same file"])
def test_a_stray_code_among_numbers_is_named_and_not_taken_for_a_blank(tmp_path, items):
    cohort = own_cohort(tmp_path, items, with_a_stray_code, head=HEAD.partition("correct")[0])
    with pytest.raises(InputError, match="'D1' has the unknown answer code 'abs'"):
        year_groups(cohort)


@pytest.mark.parametrize(
    ("items", "edit", "message"),
    [
        (APART, lambda answers: answers.assign(Q99="Correct"), "no skill for 'Q99'"),
        ("", lambda answers: answers.assign(Q99="Correct"), "'Q99' holds answer codes"),
        (APART, lambda answers: pd.concat([answers, answers.iloc[:1]]), "more than one row for 1 student"),
        (APART, lambda answers: answers.assign(**{school.ID: range(SIZE)}), "No 'Student ID' in first-answers.csv"),
        ('answers = "first-answers.csv"', lambda answers: answers, "needs `later_answers`"),
        ("ignor = []", lambda answers: answers, "Did you mean 'ignore'"),
    ],
)
def test_a_fault_in_the_items_is_named(tmp_path, items, edit, message):
    with pytest.raises(InputError, match=message):
        year_groups(own_cohort(tmp_path, items, edit))


def test_the_later_group_has_no_say_in_cleaning_or_tuning(tmp_path):
    before = year_groups(own_cohort(tmp_path))
    later = school.later_students(SIZE)[COLUMNS].drop(columns="Sex")
    later.assign(**{"Absences": np.nan, "Study hours": later[school.FINAL]}).to_csv(tmp_path / "later.csv", index=False)
    after = year_groups(load_cohort(tmp_path / "cohort.toml"))
    assert set(before.X) - set(after.X) == {"Sex"}
    assert after.dropped["Sex"] == "in one year group only"
    assert sorted(np.concatenate(after.split.inner[0])) == list(range(SIZE))
    assert defined_in("08", "shifts_in")(after).set_index("feature").loc["Absences", "distance"] == pytest.approx(1)


def test_too_few_students_at_risk_are_refused():
    with pytest.raises(Unsuitable, match="smaller class"):
        year_groups(load_cohort("simulated", size=8))


def test_forms_share_no_item_and_halve_each_area():
    first, second = forms.deal_items(read_items(load_cohort("simulated")), np.random.default_rng(0))
    assert len(set(first) | set(second)) == len(first) + len(second) == 40
    assert set(school.skill_map().set_index("Item").loc[first, "Area"].value_counts()) == {5}


def test_random_forms_find_the_planted_gain_of_skill_rates():
    scores = forms.form_scores(load_cohort("simulated", size=2000), LOGISTIC, deals=6)
    auc = scores.groupby(["features", "test"])["auc"].mean()
    assert auc[forms.RATES, forms.SAME] > auc[forms.RATES, forms.OTHER] > 0.7
    assert auc[forms.RATES, forms.WHOLE] > auc[forms.TOTAL, forms.WHOLE]
    assert auc[forms.TOTAL, forms.SAME] == pytest.approx(auc[forms.TOTAL, forms.OTHER])


def test_shuffled_skill_maps_lose_the_planted_gain_and_keep_the_total():
    aucs = shuffled_map_aucs(year_groups(load_cohort("simulated", size=4000)), LOGISTIC, shuffles=10)
    assert aucs[0] > aucs[1:].max() > aucs[1:].min() > 0.65


def test_the_scores_of_draw_zero_are_scikit_learns():
    random = np.random.default_rng(0)
    risk = random.random(300).round(1)
    y = (random.random(300) < risk / 2).astype(int)
    found = bootstrap_scores(y, risk, np.arange(300), draws=1).iloc[0]
    expected = {
        "AUC": metrics.roc_auc_score(y, risk),
        "Brier score": metrics.brier_score_loss(y, risk),
        "Accuracy": metrics.accuracy_score(y, risk > 0.5),
        "Precision, at risk": metrics.precision_score(y, risk > 0.5),
        "Recall, at risk": metrics.recall_score(y, risk > 0.5),
        "Precision, weighted": metrics.precision_score(y, risk > 0.5, average="weighted"),
        "Recall, weighted": metrics.recall_score(y, risk > 0.5, average="weighted"),
    }
    assert found[list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("rows_each", [1, 4])
def test_an_intervals_width_follows_the_students_and_not_their_rows(rows_each):
    y = (np.arange(400) % 2).repeat(rows_each)
    draws = bootstrap_scores(y, np.full(len(y), 0.9), np.arange(400).repeat(rows_each), draws=500).assign(cohort="a")
    interval = percentile_intervals(draws.assign(value=draws["Accuracy"]), ["cohort"]).iloc[0]
    assert interval["high"] - interval["low"] == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.15)


def test_balanced_and_plain_models_are_put_on_the_same_two_scales():
    run = evaluate(year_groups(load_cohort("simulated", size=2000)), [LOGISTIC, Model("Forest", UndersampledForest())])
    scores = score_draws(run, 0).pivot_table("value", ["metric", "scale"], "model").loc["Predicted minus real share"]
    assert (scores.loc["Balanced"] > scores.loc["Corrected"] + 0.08).all()
    assert (scores.loc["Corrected"].abs() < 0.05).all()


def test_oulad_shows_only_what_was_known_by_the_day():
    course = {"code_module": "AAA", "code_presentation": "2013J"}
    texts = dict.fromkeys(["gender", "age_band", "region", "disability", "highest_education", "final_result"], "x")
    enrolled = pd.DataFrame({**course, "id_student": [1, 2, 3, 4]})
    students = enrolled.assign(**texts, imd_band="10-20", num_of_prev_attempts=0, studied_credits=60)
    registrations = enrolled.assign(date_registration=[-9, -9, -9, 70], date_unregistration=[np.nan, 90, 60, np.nan])
    assessments = pd.DataFrame({**course, "id_assessment": [1, 2, 3], "assessment_type": "TMA", "date": [20, 55, 80]})
    handed_in = {"id_student": [1, 1, 1, 2], "id_assessment": [1, 2, 3, 1], "date_submitted": [22, 55, 80, 61]}
    submissions = pd.DataFrame({**handed_in, "is_banked": 0, "score": [80, 40, 10, 99]})
    [term] = oulad.as_terms(students, registrations, assessments, submissions).values()
    known = oulad.enrolled(term.years(60, by_item=False)[0].table, 60).set_index("Student")
    columns = ["Marks, average of work handed in (%)", "Work handed in, so far", "Work handed in, days since the last"]
    assert known[columns].fillna(-1).T.to_dict("list") == {"1": [80, 2, 5], "2": [-1, 0, 61]}
    assert oulad.LEFT not in known


def test_the_public_cohorts_have_their_documented_shape(public_data):
    pupils = load_cohort("learning-to-learn")
    answers = read_items(pupils).answers
    assert answers.shape == (782, 41)
    assert (answers.sum(axis=1) == pupils.features["Grade 6 score"]).all()
    assert list(pupils.features) == ["School track", "Grade 6 score"]
    dealt = year_groups(pupils)
    assert len(dealt.split.train) == len(dealt.split.test) == 391

    university = load_cohort("oulad")
    assert (set(university.features["Year"]), set(university.later.features["Year"])) == ({2013}, {2014})
    assert len(with_options(university, day=0).features) > len(university.features) > 11_000


def test_a_lead_over_seeds_covers_no_difference_between_equal_models_and_shows_a_real_one():
    problem = year_groups(load_cohort("simulated", size=600)).with_seeds(5)
    actual = problem.y[problem.split.test]

    def lead(random, gap):
        trials = []
        for name, skill in {"a": 0.75 + gap, "b": 0.75}.items():
            ease = random.random(len(actual))  # of each student, for this model
            for seed in range(5):
                risk = np.where(ease < skill + random.normal(0, 0.02), actual, 1 - actual).clip(0.001, 0.999)
                fit = Fit({}, np.column_stack([1 - risk, risk]), 0, 0)
                trials.append(Trial(problem, seed, Model(name, LogisticRegression()), fit))
        return later_scores.lead_over_seeds(Evaluation(tuple(trials)), "a", "b")

    assert np.mean([(found := lead(np.random.default_rng(n), 0)).low < 0 < found.high for n in range(200)]) > 0.92
    assert lead(np.random.default_rng(0), 0.2).low > 0
