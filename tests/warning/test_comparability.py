"""A column that means something else this year is put right or left out. A weaker or stronger year keeps its own."""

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
    assert (list(years.left_out), years.doubts, years.cautions) == (["Student ID"], {}, [])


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


def test_a_part_count_that_no_header_names_is_put_in_doubt():
    current = this_year()
    current["Absences"] = np.random.default_rng(0).binomial(current["Absences"], 0.4)
    assert "X" in WARNING.prepare(*(table.rename(columns={"Absences": "X"}) for table in (PAST, current))).doubts


@pytest.mark.parametrize(("values", "reason"), [(np.nan, "not all marked"), (0, "still zero")])
def test_work_that_is_only_partly_marked_is_left_out(values, reason):
    current = this_year()
    current.loc[25:, "Lab 2"] = values
    assert reason in WARNING.prepare(PAST, current).left_out["Lab 2"]


@pytest.mark.parametrize("size", [1, 80])
def test_swapped_headers_are_put_right(size):
    current = this_year(size)
    years = WARNING.prepare(PAST, current.rename(columns={"Midterm": "Quiz 1", "Quiz 1": "Midterm"}))
    pd.testing.assert_frame_equal(years.current, WARNING.prepare(PAST, current).current)
    assert "swapped back" in years.cautions[0]


def test_a_repeated_header_is_paired_by_what_its_columns_go_with():
    def headed(table, first, second):
        noise = np.random.default_rng(len(table)).permutation(table["Lab 1"])
        return table.assign(Noise=noise).rename(columns={first: "Mark", second: "Mark (2)"})

    past, current = headed(PAST, "Lab 1", "Noise"), this_year()
    years = WARNING.prepare(past, headed(current, "Noise", "Lab 1"))
    assert years.current["Mark"].equals(current["Lab 1"])
    assert "repeated" in WARNING.prepare(past, current.rename(columns={"Lab 1": "Mark"})).left_out["Mark"]


def test_where_the_list_hangs_on_a_doubt_nobody_is_flagged_and_the_terminal_says_why(tmp_path, capsys):
    PAST[["Student ID", "Midterm", "Final grade"]].to_csv(past := tmp_path / "past.csv", index=False)
    pd.DataFrame({"Student ID": ["a", "b"], "Midterm": [7, 8]}).to_csv(now := tmp_path / "now.csv", index=False)
    words = [
        "assess",
        str(past),
        "--current",
        str(now),
        "--outcome",
        "Final grade",
        "--pass-mark",
        "60",
        "--out",
        str(tmp_path / "o"),
    ]
    assert main(words) == 0
    assert "nobody is flagged.\nCaution: Check 'Midterm'" in capsys.readouterr().out
    assert not pd.read_csv(tmp_path / "o" / "risk.csv")["flagged"].any()
    assert main([*words, "--unchanged", "midterm"]) == 0
    assert "Flagged 2 of 2" in capsys.readouterr().out
    assert main(["assess", "--cohort", str(tmp_path / "o" / "cohort.toml"), "--out", str(tmp_path / "o")]) == 0
    assert "Flagged 2 of 2" in capsys.readouterr().out


def test_a_risk_does_not_depend_on_who_else_is_in_the_file():
    current = this_year().dropna()
    together = WARNING.assess(PAST, current).risk.set_index("Student ID")["risk"]
    for rows in current[:1], current[5:9], current[::-1]:
        alone = WARNING.assess(PAST, rows).risk.set_index("Student ID")["risk"]
        np.testing.assert_allclose(alone, together[alone.index], atol=1e-6)


def test_one_students_halved_mark_is_doubted_beside_their_other_marks():
    student = PAST.drop(columns="Final grade").dropna().nlargest(20, "Essay 1").nlargest(1, "Midterm")
    assert WARNING.prepare(PAST, student).doubts == {}
    assert list(WARNING.prepare(PAST, student.assign(Midterm=student["Midterm"] // 2)).doubts) == ["Midterm"]


@pytest.mark.parametrize("seed", range(1, 6))
def test_another_scale_does_not_pass_for_a_swap(seed):
    current = this_year(12, seed)
    years = WARNING.prepare(PAST, current.assign(Midterm=current["Midterm"] // 2))
    assert "Midterm" in {*years.left_out, *years.doubts}
    assert not any("swapped" in caution for caution in years.cautions)


def test_a_mark_that_moved_with_a_rescaled_one_shares_its_verdict():
    student = this_year(1).assign(**{"Lab 1": 6.5, "Lab 2": 7})
    years = WARNING.prepare(PAST, student)
    assert {"Lab 1", "Lab 2"} <= {*years.left_out, *years.doubts}


def test_a_tally_of_work_handed_in_is_left_out():
    years = course.year(0), course.year(1, finished=False)
    tables = (course.plain(year).assign(X=year.marks.notna().sum(axis=1)) for year in years)
    assert "below last year's lowest" in WARNING.prepare(*tables).left_out["X"]
