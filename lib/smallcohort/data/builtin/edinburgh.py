"""Edinburgh's mathematics entry test, joined to first-year course marks (Kinnear and colleagues).

Entrants of 2013 to 2016 sat items A1 to A20, and those of 2017 to 2020 items B1 to B20. Seventeen items are in both.
"""

from collections.abc import Iterable

import pandas as pd

from smallcohort.data.sources import public_file

ID, OLD, NEW = "Student", range(2013, 2017), range(2017, 2021)
FULL_MARKS = 5
# The file gives each item's kind of thinking. These topics are model-labelled, from its description of the item.
TOPICS = {
    "Calculus": "slope|tangent|gradient|stationary|rule|integral|area",
    "Trigonometry and vectors": "^trig (?!chain)|vector",
    "Algebra and functions": "",
}


def old_test() -> pd.DataFrame:
    return _entrants(OLD)[[ID, "Year", "Entry test", "Linear algebra"]]


def new_test() -> pd.DataFrame:
    return _entrants(NEW)[[ID, "Year", "Entry test", "Linear algebra"]]


def old_answers() -> pd.DataFrame:
    return _correct(_entrants(OLD))


def new_answers() -> pd.DataFrame:
    return _correct(_entrants(NEW))


def skill_map() -> pd.DataFrame:
    items = _items().melt(["MATH_group", "description"], value_name="Item").dropna()
    topics = [(items["description"].str.contains(words), topic) for topic, words in TOPICS.items()]
    kinds = {"A": "routine procedures", "B": "new situations", "C": "reasoning"}
    skills = {"Topic": items["description"].case_when(topics), "Thinking": items["MATH_group"].map(kinds)}
    return items[["Item"]].assign(**skills).reset_index(drop=True)


def all_years() -> pd.DataFrame:
    """All eight year groups, with their marks on the items that both tests share."""
    shared = _items().dropna()
    tests = [
        _entrants(years).rename(columns=shared.set_index(version)["description"].str.capitalize())
        for version, years in {"pre": OLD, "post": NEW}.items()
    ]
    return pd.concat(tests, join="inner", ignore_index=True).drop(columns="Calculus")


def calculus() -> pd.DataFrame:
    """For the second semester's course. The spring of 2020 was marked differently, and 2021's marks are not given."""
    columns = [ID, "Year", "Entry test", "Linear algebra", "Calculus"]
    return pd.concat([_entrants(OLD)[columns], _entrants(range(2017, 2019))[columns]], ignore_index=True)


def _items() -> pd.DataFrame:
    return pd.read_csv(public_file("schools/edin-items.csv"))


def _correct(entrants: pd.DataFrame) -> pd.DataFrame:
    """An item counts as correct with full marks, since the paper's answers are right or wrong."""
    return entrants[[ID]].join((entrants.filter(regex=r"^[AB]\d+$") == FULL_MARKS).astype(int))


def _entrants(years: Iterable[int]) -> pd.DataFrame:
    """Those who sat the test and have a mark in linear algebra. A student who repeats counts in the first year."""
    joined = pd.concat(_test(year).merge(_marks(year), on=ID).assign(Year=str(year)) for year in years)
    return joined.dropna(subset="Linear algebra").drop_duplicates(ID).reset_index(drop=True)


def _test(year: int) -> pd.DataFrame:
    sat = pd.read_csv(public_file(f"schools/{'edin-test' if year < 2018 else 'fac-sep'}-{year}.csv"), na_values="-")
    if year in OLD:
        sat = sat[sat["X"].isna() & sat["Total"].notna()]
    else:  # the first finished attempt, if that was before the course's examination in December
        sat = sat[sat["State"] == "Finished"]
        completed = pd.to_datetime(sat["Completed"], format="%d %B %Y %I:%M %p")
        sat = sat.loc[completed[completed < f"{year}-12-01"].sort_values(kind="stable").index]
    items = sat.filter(regex=r"^Q\d").fillna(0)
    items.columns = [f"{'A' if year in OLD else 'B'}{number}" for number in range(1, 21)]
    return items.assign(**{ID: sat["AnonID"], "Entry test": items.sum(axis=1)}).drop_duplicates(ID)


def _marks(year: int) -> pd.DataFrame:
    """Two studies published the marks, each under its own pseudonyms."""
    if year < 2018:
        marks = pd.read_csv(public_file("schools/edin-results.csv"))
        marks = marks.loc[marks["year"].str.startswith(str(year)), ["AnonID", "spec_ILA", "spec_CAP"]]
    else:
        marks = pd.read_csv(public_file("schools/fac-students.csv"))
        marks = marks.loc[marks["cohort"] // 100 == year % 100, ["anon_id", "ILA", "CAP"]]
    return marks.set_axis([ID, "Linear algebra", "Calculus"], axis=1)
