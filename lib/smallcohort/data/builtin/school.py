"""The simulated school: seeded tables of any size, drawn from a model whose effects are known.

Background columns are independent of each other. Each adds points to the first term grade, and a share of those
points again to the second term grade and to the final grade. An unobserved ability drives the test answers and the
term grades, and reaches the final grade only through the term grades. So the final grade is additive in the columns
both with the term grades and without them, and `true_effects` is exact in both cases but for clipping to 0-20.

Every table takes the same `size` and `seed`, and tables with equal arguments describe the same students.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot

import numpy as np
import pandas as pd
from scipy.special import expit

from smallcohort.errors import InputError

ID, FIRST_TERM, SECOND_TERM, FINAL = "Student ID", "Term 1 grade", "Term 2 grade", "Final grade"


@dataclass(frozen=True)
class Column:
    """A background column: its values, how common each is, and the grade points that each adds in the first term."""

    values: Sequence[object]
    weights: Sequence[float]
    points: Sequence[float] | None = None  # None for pure noise
    blank_share: float = 0.0

    @property
    def shares(self) -> np.ndarray:
        return np.asarray(self.weights) / np.sum(self.weights)

    @property
    def centred_points(self) -> np.ndarray:
        points = np.zeros(len(self.values)) if self.points is None else np.asarray(self.points)
        return points - self.shares @ points

    @property
    def spread(self) -> float:
        """Standard deviation of the points that the column adds."""
        return float(np.sqrt(self.shares @ self.centred_points**2))


def _count(values: range, weights: Sequence[float], slope: float, blank_share: float = 0.0) -> Column:
    return Column(values, weights, [slope * value for value in values], blank_share)


JOBS = ["At home", "Health", "Office", "Teacher", "Trade"]
NO_YES = ["no", "yes"]
CLASS = "Class"
BACKGROUND = {
    "Sex": Column(["female", "male"], [1, 1], [0.4, 0]),
    "Age": _count(range(15, 19), [3, 4, 2, 1], -0.2),
    "Home area": Column(["rural", "urban"], [3, 7], [0, 0.35]),
    "Birth month": Column(range(1, 13), [1] * 12),
    "Parents' education": _count(range(5), [1, 3, 4, 3, 3], 0.5, blank_share=0.02),
    "Mother's job": Column(JOBS, [2, 1, 3, 1, 3], [-0.5, 0.6, 0, 0.9, -0.2]),
    "Father's job": Column(JOBS, [1, 1, 3, 1, 4], [-0.3, 0.3, 0, 0.5, -0.1], blank_share=0.02),
    "Internet at home": Column(NO_YES, [2, 8], [0, 0.5]),
    "Has a pet": Column(NO_YES, [1, 1]),
    "Study hours": _count(range(1, 11), [2, 4, 6, 6, 5, 4, 3, 2, 1, 1], 0.33),
    "Absences": _count(range(25), [0.82**days for days in range(25)], -0.16),
    "Homework done": _count(range(1, 6), [1, 2, 4, 5, 3], 0.45),
    "Evenings out": _count(range(5), [2, 4, 4, 2, 1], -0.25, blank_share=0.02),
    "Plans higher education": Column(NO_YES, [2, 8], [0, 1.1]),
    "Favourite colour": Column(["blue", "green", "red", "yellow"], [4, 3, 2, 1]),
    "Past failures": _count(range(4), [76, 14, 6, 4], -1.1),
    "Extra tutoring": Column(NO_YES, [7, 3], [0, 0.5]),
    "Travel minutes": Column(range(5, 61), [1] * 56),
    "Lunch sitting": Column(["early", "late"], [1, 1]),
    CLASS: Column([f"{number:02}" for number in range(1, 25)], [1] * 24),
}

MEAN_GRADE = 11.3
# The weights of each grade's equation. "background" multiplies the sum of the columns' points.
FIRST = {"ability": 1.9, "noise": 0.9}
SECOND = {"first": 0.55, "background": 0.4, "ability": 0.85, "noise": 0.9}
LAST = {"first": 0.2, "second": 0.6, "background": 0.4, "noise": 1.1}

AREAS = ["Numbers", "Space and figures", "Data and forecasts", "Relations and functions"]
PROCESSES = ["Concepts", "Procedures", "Representing", "Problems", "Measuring", "Reasoning", "Modelling", "Shapes"]
MACRO_PROCESSES = ["Formulating", "Interpreting", "Employing"]
# Ability is a general trait plus one area's own, so skill rates hold a little more than the total score.
GENERAL_WEIGHT, AREA_WEIGHTS = 0.8, np.array([0.6, 0.0, 0.0, 0.0])
ITEMS_PER_TEST = 40

PROJECT = "Final project"
COURSES = ["Algebra", "Biology", "History", "Literature", "Research methods", "Statistics"]
PROJECT_WEIGHTS = {"Research methods": 0.5, "Statistics": 0.35}


@dataclass(frozen=True)
class _YearGroup:
    table: pd.DataFrame
    skill: np.ndarray  # (students, areas), on the logit scale of the test items


def students(size: int = 400, seed: int = 0) -> pd.DataFrame:
    """The first year group: id, background, two term grades and the final grade, one row a student."""
    return _year_group(size, seed, year=0).table


def later_students(size: int = 400, seed: int = 0) -> pd.DataFrame:
    """The next year group: other students, in classes with other names, under the same effects."""
    return _year_group(size, seed, year=1).table


def true_effects(term_grades: bool = True) -> pd.Series:
    """For each feature, the standard deviation of what it adds to the final grade, in grade points.

    With `term_grades` these are direct effects, with the term grades held fixed. Without, they are total effects,
    including what passes through the term grades. In both, zero marks exactly the columns of pure noise.
    """
    spread = pd.Series({name: column.spread for name, column in BACKGROUND.items()}, name="effect")
    background_in_second = SECOND["first"] + SECOND["background"]
    if not term_grades:
        return spread * (LAST["background"] + LAST["first"] + LAST["second"] * background_in_second)

    background, rounding = hypot(*spread), np.sqrt(1 / 12)
    first_noise = hypot(FIRST["noise"], rounding)
    ability_in_second = SECOND["first"] * FIRST["ability"] + SECOND["ability"]
    second_noise = hypot(SECOND["first"] * first_noise, SECOND["noise"], rounding)
    first = hypot(background, FIRST["ability"], first_noise)
    second = hypot(background_in_second * background, ability_in_second, second_noise)
    effects = spread * LAST["background"]
    effects[FIRST_TERM] = LAST["first"] * first
    effects[SECOND_TERM] = LAST["second"] * second
    return effects


def answers(size: int = 400, seed: int = 0) -> pd.DataFrame:
    """The first year group's answers to an early test: Correct, Wrong, Omitted, or blank if not presented."""
    return _answers(size, seed, year=0)


def later_answers(size: int = 400, seed: int = 0) -> pd.DataFrame:
    """The next year group's answers, to a test that shares no item with the first."""
    return _answers(size, seed, year=1)


def skill_map(size: int = 400, seed: int = 0) -> pd.DataFrame:
    """The area, process and macro-process of each item of both tests. The same for every `size`."""
    items = pd.concat([_items(seed, year) for year in (0, 1)], ignore_index=True)
    return items[["Item", "Area", "Process", "Macro-process"]]


def transcript(size: int = 400, seed: int = 0) -> pd.DataFrame:
    """The first year group's grades, one row a course taken: id, Course, Instructor, Grade (0-20).

    The final project depends on the courses in `PROJECT_WEIGHTS` and on no other. About one student in eight has
    left with courses untaken, a few grades are blank, and the project's instructor is mostly not recorded.
    """
    table = students(size, seed)
    rng = np.random.default_rng([seed, 0, 3])
    standing = table[SECOND_TERM].to_numpy()[:, None] - MEAN_GRADE
    shape = (size, len(COURSES))
    instructor = rng.integers(2, size=(size, len(COURSES) + 1))
    leniency = np.where(instructor[:, :-1] == 1, 0.7, -0.7)
    grades = _grade(0.7 * standing + leniency + rng.normal(0.7, 1.9, shape))
    weights = np.array([PROJECT_WEIGHTS.get(course, 0.0) for course in COURSES])
    project = _grade((grades - MEAN_GRADE) @ weights + rng.normal(0, 1.3, size))

    courses = [*COURSES, PROJECT]
    position = np.tile(np.arange(len(courses)), size)
    instructors = [f"Instructor {number:02}" for number in range(1, 2 * len(courses) + 1)]
    records = pd.DataFrame(
        {
            ID: table[ID].array.repeat(len(courses)),
            "Course": _take(courses, position),
            "Instructor": _take(instructors, 2 * position + instructor.ravel()),
            "Grade": np.column_stack([grades, project]).ravel().astype(float),
        }
    )
    records.loc[rng.random(len(records)) < 0.01, "Grade"] = np.nan
    records.loc[(position == len(COURSES)) & (rng.random(len(records)) < 0.8), "Instructor"] = np.nan
    taken = np.where(rng.random(size) < 0.12, rng.integers(2, len(courses), size), len(courses))
    return records[position < taken.repeat(len(courses))].reset_index(drop=True)


def _year_group(size: int, seed: int, year: int) -> _YearGroup:
    if not isinstance(size, int | np.integer) or size < 1:
        raise InputError(f"The simulated school's size must be a whole number of at least 1, not {size!r}.")
    rng = np.random.default_rng([seed, year, 0])
    prefix = "AB"[year]
    numbers = pd.Series(rng.permutation(size) + 1).astype("str")
    table = pd.DataFrame({ID: prefix + numbers.str.zfill(max(4, len(str(size))))})
    background = np.zeros(size)
    for name, column in BACKGROUND.items():
        drawn = rng.choice(len(column.values), size, p=column.shares)
        background += column.centred_points[drawn]
        table[name] = _take(column.values, drawn)
        if column.blank_share:
            table[name] = table[name].mask(rng.random(size) < column.blank_share)
    table[CLASS] = f"Class {prefix}" + table[CLASS]

    general, by_area = rng.normal(size=size), rng.normal(size=(size, len(AREAS)))
    ability = GENERAL_WEIGHT * general + by_area @ AREA_WEIGHTS
    noise = rng.normal(size=(3, size))
    first = _grade(background + FIRST["ability"] * ability + FIRST["noise"] * noise[0])
    carried = SECOND["first"] * (first - MEAN_GRADE) + SECOND["background"] * background
    second = _grade(carried + SECOND["ability"] * ability + SECOND["noise"] * noise[1])
    carried = LAST["first"] * (first - MEAN_GRADE) + LAST["second"] * (second - MEAN_GRADE)
    table[FIRST_TERM], table[SECOND_TERM] = first, second
    table[FINAL] = _grade(carried + LAST["background"] * background + LAST["noise"] * noise[2])
    return _YearGroup(table, skill=0.8 * general[:, None] + 0.6 * by_area + 0.15 * background[:, None])


def _items(seed: int, year: int) -> pd.DataFrame:
    """One test, in which every skill has about equally many items."""
    rng = np.random.default_rng([seed, year, 1])
    items = pd.DataFrame({"Item": [f"{'DE'[year]}{number + 1}" for number in range(ITEMS_PER_TEST)]})
    for level, skills in {"Area": AREAS, "Process": PROCESSES, "Macro-process": MACRO_PROCESSES}.items():
        items[level] = _take(skills, rng.permutation(ITEMS_PER_TEST) % len(skills))
    items["difficulty"] = rng.normal(-0.4, 0.8, ITEMS_PER_TEST)
    items["discrimination"] = rng.uniform(0.7, 1.6, ITEMS_PER_TEST)
    return items


def _answers(size: int, seed: int, year: int) -> pd.DataFrame:
    """Two-parameter logistic answers. One student in ten sits a short booklet without the last five items."""
    group = _year_group(size, seed, year)
    rng = np.random.default_rng([seed, year, 2])
    short_booklet = rng.random(size) < 0.1
    columns = {ID: group.table[ID].array}
    for number, item in enumerate(_items(seed, year).itertuples()):
        chance = expit(item.discrimination * (group.skill[:, AREAS.index(item.Area)] - item.difficulty))
        draw = rng.random(size)
        code = (draw > chance).astype(int) + (draw > 0.9 + 0.1 * chance)
        if number >= ITEMS_PER_TEST - 5:
            code[short_booklet] = -1
        columns[item.Item] = _take(["Correct", "Wrong", "Omitted"], code)
    return pd.DataFrame(columns)


def _grade(points_above_mean: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(MEAN_GRADE + points_above_mean), 0, 20).astype(int)


def _take(values: Sequence[object], positions: np.ndarray) -> pd.api.extensions.ExtensionArray:
    """`values[positions]` as a column, blank where the position is -1."""
    return pd.Series(list(values)).array.take(positions, allow_fill=True)
