"""A column that means something else this year is left out. A weaker or stronger year keeps its own."""

import course
import numpy as np
import pandas as pd
import pytest

from smallcohort import EarlyWarning
from smallcohort.cli import main

WARNING = EarlyWarning("Final grade", 60)


def sheet(seed, **options):
    year = course.year(seed, **options)
    return course.plain(year).drop(columns=list(course.WORK)[5:]).assign(Absences=year.absences)


PAST = sheet(0, size=150)


def this_year(size=80, seed=1, **options):
    return sheet(seed, size=size, finished=False, **options).drop(columns="Final grade")


@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.parametrize("stronger", [-1.5, 0, 1.5])
def test_a_weaker_or_stronger_year_keeps_its_columns(stronger, seed):
    years = WARNING.prepare(PAST, this_year(seed=seed, stronger=stronger))
    assert (list(years.left_out), years.cautions) == (["Student ID"], [])


@pytest.mark.parametrize(("stronger", "least", "most"), [(-1.5, 19, 20), (1.5, 0, 3)])
def test_expected_hits_follow_this_years_risks(stronger, least, most):
    result = EarlyWarning("Final grade", 60, capacity=20).assess(PAST, this_year(stronger=stronger))
    [line] = [line for line in result.summary["capacity"] if line["chosen"]]
    listed = result.risk.loc[result.risk["flagged"], "risk"].sum()
    assert least <= line["reached"] == round(listed) == 20 - line["false_alarms"] <= most
    assert line["recall"] == pytest.approx(listed / result.risk["risk"].sum(), abs=1e-4)
    for each in result.summary["capacity"]:
        assert all(0 <= each[f"{x}_low"] <= each[x] <= each[f"{x}_high"] <= 1 for x in ("precision", "recall"))


@pytest.mark.parametrize(("factor", "size"), [(5, 1), (2, 3), (2, 80), (0.2, 12), (0.5, 30), (0.5, 80)])
def test_another_scale_is_left_out(factor, size):
    current = this_year(size)
    assert "scale" in WARNING.prepare(PAST, current.assign(Midterm=current["Midterm"] * factor)).left_out["Midterm"]


@pytest.mark.parametrize("name", ["Absences", "Logins", "Days missed"])
def test_a_count_over_part_of_the_year_is_left_out(name):
    current = this_year()
    current["Absences"] = np.random.default_rng(0).binomial(current["Absences"], 0.4)
    assert name in WARNING.prepare(*(table.rename(columns={"Absences": name}) for table in (PAST, current))).left_out


@pytest.mark.parametrize(("values", "reason"), [(np.nan, "not all marked"), (0, "still zero")])
def test_work_that_is_only_partly_marked_is_left_out(values, reason):
    current = this_year()
    current.loc[25:, "Lab 2"] = values
    assert reason in WARNING.prepare(PAST, current).left_out["Lab 2"]


def test_two_subjects_whose_averages_change_places_are_left_alone():
    past = PAST.assign(Algebra=PAST["Midterm"] + 38, Geometry=PAST["Essay 1"] + 43)
    current = this_year()
    current = current.assign(Algebra=current["Midterm"] + 30, Geometry=current["Essay 1"] + 51)
    years = WARNING.prepare(past, current)
    pd.testing.assert_frame_equal(years.current[["Algebra", "Geometry"]], current[["Algebra", "Geometry"]])


def test_a_repeated_header_must_be_repeated_in_both_years():
    past = PAST.rename(columns={"Lab 1": "Mark", "Lab 2": "Mark (2)"})
    assert "repeated" in WARNING.prepare(past, this_year().rename(columns={"Lab 1": "Mark"})).left_out["Mark"]


def test_where_the_only_mark_is_plainly_unlike_the_run_stops_until_it_is_vouched_for(tmp_path, capsys):
    PAST[["Student ID", "Midterm", "Final grade"]].to_csv(past := tmp_path / "past.csv", index=False)
    pd.DataFrame({"Student ID": list("abc"), "Midterm": [7, 8, 6]}).to_csv(now := tmp_path / "now.csv", index=False)
    out = ["--out", str(tmp_path / "o")]
    words = ["assess", str(past), "--current", str(now), "--outcome", "Final grade", "--pass-mark", "60", *out]
    assert main(words) == 2
    assert "--unchanged" in capsys.readouterr().err
    assert main([*words, "--unchanged", "midterm"]) == 0
    assert main(["assess", "--cohort", str(tmp_path / "o" / "cohort.toml"), *out]) == 0
    assert capsys.readouterr().out.count("Flagged 3 of 3") == 2


def test_a_risk_does_not_depend_on_who_else_is_in_the_file():
    current = this_year().dropna()
    together = WARNING.assess(PAST, current).risk.set_index("Student ID")["risk"]
    for rows in current[:1], current[5:9], current[::-1]:
        alone = WARNING.assess(PAST, rows).risk.set_index("Student ID")["risk"]
        np.testing.assert_allclose(alone, together[alone.index], atol=1e-6)


def test_a_mark_that_moved_with_a_rescaled_one_goes_with_it():
    current = this_year(3).assign(**{"Lab 1": [4, 5, 6], "Lab 2": [3, 5, 11]})
    assert "moved as 'Lab 1'" in WARNING.prepare(PAST, current).left_out["Lab 2"]


def test_a_tally_of_work_handed_in_is_left_out():
    years = course.year(0), course.year(1, finished=False)
    tables = (course.plain(year).assign(Done=year.marks.notna().sum(axis=1)) for year in years)
    assert "Done" in WARNING.prepare(*tables).left_out
