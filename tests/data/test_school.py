import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from smallcohort.data.builtin import school
from smallcohort.errors import InputError


@pytest.mark.parametrize("term_grades", [True, False])
def test_a_regression_on_many_students_recovers_the_stated_effects(term_grades):
    table = school.students(size=40_000, seed=1).dropna()
    stated = school.true_effects(term_grades)
    blocks = {name: pd.get_dummies(table[[name]], drop_first=True).to_numpy(float) for name in stated.index}
    fit = LinearRegression().fit(np.hstack(list(blocks.values())), table[school.FINAL])
    weights = np.split(fit.coef_, np.cumsum([block.shape[1] for block in blocks.values()])[:-1])
    measured = [np.std(block @ weight) for block, weight in zip(blocks.values(), weights, strict=True)]
    np.testing.assert_allclose(measured, stated, atol=0.065)


def test_the_same_columns_are_noise_with_and_without_term_grades():
    direct, total = school.true_effects(True), school.true_effects(False)
    assert list(direct.index[direct == 0]) == list(total.index[total == 0])
    assert direct["Class"] == 0


def test_the_seed_alone_decides_the_students():
    pd.testing.assert_frame_equal(school.students(50, seed=3), school.students(50, seed=3))
    assert not school.students(50, seed=3).equals(school.students(50, seed=4))


def test_year_groups_share_skills_but_no_student_class_or_item():
    first, later = school.students(), school.later_students()
    assert set(first[school.ID]).isdisjoint(later[school.ID])
    assert set(first["Class"]).isdisjoint(later["Class"])
    assert set(school.answers().columns) & set(school.later_answers().columns) == {school.ID}
    skills = school.skill_map().set_index("Item")
    for answers in school.answers(), school.later_answers():
        assert skills.loc[answers.columns[1:]].nunique().tolist() == [4, 8, 3]


def test_the_project_depends_on_the_stated_courses_alone():
    grades = school.transcript(size=10_000).pivot(index=school.ID, columns="Course", values="Grade")
    complete = grades.dropna()
    assert 0.7 < len(complete) / len(grades) < 0.9
    fit = LinearRegression().fit(complete[school.COURSES], complete[school.PROJECT])
    np.testing.assert_allclose(fit.coef_, [school.PROJECT_WEIGHTS.get(name, 0) for name in school.COURSES], atol=0.03)


@pytest.mark.parametrize("size", [0, 2.5, "400"])
def test_an_impossible_size_is_refused(size):
    with pytest.raises(InputError, match="size"):
        school.students(size)
