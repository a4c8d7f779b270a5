"""The simulated school through its year: a roster with invented names, and dated marks, attendance and activity.

Marks follow each student's term grades, attendance their absences, and activity their study hours. Some of the
weakest fade away part of the way through.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from smallcohort.data.builtin import school
from smallcohort.data.builtin.school import CLASS, FINAL, FIRST_TERM, ID, SECOND_TERM

WEEKS = 24
FIRST_NAMES = ["Ada", "Bo", "Chidi", "Dara", "Eli", "Farah", "Gus", "Hana", "Inês", "Jon", "Kai", "Lena", "Mo", "Noor"]
LAST_NAMES = [
    f"{start}{end}"
    for start in ("Ash", "Birch", "Elm", "Fern", "Oak", "Reed")
    for end in ("by", "ford", "ley", "ton", "wick")
]
BACKGROUND = ["Sex", "Age", "Home area", "Parents' education", "Past failures", "Plans higher education"]


def roster(size: int = 400, seed: int = 0, later: bool = False) -> pd.DataFrame:
    """What is known on the first day, and the final grade."""
    table, random = _year(size, seed, later, 0)
    pairs = random.permutation(max(size, len(FIRST_NAMES) * len(LAST_NAMES)))[:size]
    names = [
        f"{FIRST_NAMES[n % len(FIRST_NAMES)]} {LAST_NAMES[n // len(FIRST_NAMES) % len(LAST_NAMES)]}" for n in pairs
    ]
    return table.assign(Name=names)[[ID, "Name", CLASS, *BACKGROUND, FINAL]]


def marks(size: int = 400, seed: int = 0, later: bool = False) -> pd.DataFrame:
    """A quiz out of 20 every two weeks. One that was not handed in has no row."""
    table, random = _year(size, seed, later, 1)
    days = np.arange(11, 7 * WEEKS, 14)
    level = np.outer(table[FIRST_TERM], 1 - days / days[-1]) + np.outer(table[SECOND_TERM], days / days[-1])
    mark = np.rint(level + random.normal(0, 3, level.shape)).clip(0, 20).astype(int)
    done = random.random(level.shape) < expit(0.25 * level) * _presence(table, days)
    student, quiz = np.nonzero(done)
    columns = {"Day": days[quiz], "Assignment": np.char.add("Quiz ", (quiz + 1).astype(str)), "Mark": mark[done]}
    return pd.DataFrame({ID: table[ID].array.take(student), **columns, "Out of": 20})


def attendance(size: int = 400, seed: int = 0, later: bool = False) -> pd.DataFrame:
    """A register on two days a week."""
    table, random = _year(size, seed, later, 2)
    days = np.flatnonzero(np.isin(np.arange(7 * WEEKS) % 7, [0, 3]))
    chance = (1 - table["Absences"].fillna(0).to_numpy()[:, None] / 60) * _presence(table, days)
    status = np.where(random.random(chance.shape) < chance, "present", "absent").ravel()
    return pd.DataFrame({ID: table[ID].array.repeat(len(days)), "Day": np.tile(days, size), "Status": status})


def activity(size: int = 400, seed: int = 0, later: bool = False) -> pd.DataFrame:
    """Visits to the school's learning platform."""
    table, random = _year(size, seed, later, 3)
    days, hours = np.arange(7 * WEEKS), table["Study hours"].fillna(table["Study hours"].median()).to_numpy()
    chance = 0.05 + 0.3 * hours[:, None] / hours.max() * _presence(table, days)
    student, day = np.nonzero(random.random(chance.shape) < chance)
    kinds = random.choice(["Reading", "Exercise", "Forum"], len(day), p=[0.5, 0.4, 0.1])
    return pd.DataFrame({ID: table[ID].array.take(student), "Day": day, "Activity": kinds})


def _year(size: int, seed: int, later: bool, stream: int) -> tuple[pd.DataFrame, np.random.Generator]:
    table = (school.later_students if later else school.students)(size, seed)
    return table, np.random.default_rng([seed, later, 10 + stream])


def _presence(table: pd.DataFrame, days: np.ndarray) -> np.ndarray:
    """(students, days): 1, or a half from the day on which a student fades."""
    random = np.random.default_rng(0)
    fades = random.random(len(table)) < expit(6.5 - table[FINAL].to_numpy())
    return np.where(fades[:, None] & (days > random.integers(7 * WEEKS, size=(len(table), 1))), 0.5, 1.0)


def later_roster(size: int = 400, seed: int = 0) -> pd.DataFrame:
    return roster(size, seed, later=True)


def later_marks(size: int = 400, seed: int = 0) -> pd.DataFrame:
    return marks(size, seed, later=True)


def later_attendance(size: int = 400, seed: int = 0) -> pd.DataFrame:
    return attendance(size, seed, later=True)


def later_activity(size: int = 400, seed: int = 0) -> pd.DataFrame:
    return activity(size, seed, later=True)
