"""What the report says of its list: ranges, the baseline, fairness, and who is counted."""

import course
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from smallcohort import EarlyWarning, load_cohort, read_table
from smallcohort.errors import InputError
from smallcohort.warning.forecast import fairness
from smallcohort.warning.forecast.outlook import outlook
from smallcohort.warning.forecast.single_column import best_column

WARNING = EarlyWarning("Final grade", 60, repeats=1)
PAST, CURRENT = course.plain(course.year(0)), course.plain(course.year(1, size=50, finished=False))


def test_grade_ranges_hold_for_flagged_students_with_sixty_past_ones():
    held = []
    for seed in range(0, 24, 2):
        later = course.year(seed + 1, size=200, finished=False)
        risk = WARNING.assess(course.plain(course.year(seed, size=60)), course.plain(later)).risk
        assert 0 <= risk["grade_low"].min() <= risk["grade_high"].max() <= 100
        held += later.final.between(risk["grade_low"], risk["grade_high"])[risk["flagged"]].tolist()
    assert 0.85 < np.mean(held) < 0.96


def test_the_range_of_hits_does_not_shrink_to_nothing_in_a_large_year():
    [(precision, _)] = outlook(np.full(100_000, 0.5), [50_000], smaller_class=10_000)
    assert precision.value == 0.5 and precision.high - precision.low > 0.3


def test_the_single_column_puts_blanks_where_they_belong():
    random = np.random.default_rng(0)
    ability = random.normal(size=2000)
    at_risk, mark = ability + random.normal(size=2000) < -0.7, np.where(ability < -0.8, np.nan, ability)
    _, score = best_column(pd.DataFrame({"mark": mark}), at_risk, np.arange(1000), np.arange(1000, 2000))
    assert roc_auc_score(at_risk[1000:], score) == pytest.approx(
        roc_auc_score(at_risk[1000:], -np.nan_to_num(mark, nan=-9)[1000:]), abs=0.005
    )


def test_random_groups_seldom_draw_a_warning():
    random = np.random.default_rng(0)
    groups = pd.DataFrame(random.integers(12, size=(400, 150)).astype(str)).add_prefix("Group ")
    found = (
        EarlyWarning("Final grade", 60, group=list(groups))
        .assess(course.plain(course.year(0, size=400)).join(groups))
        .found
    )
    assert np.mean([bool(fairness.gaps(rows)) for _, rows in found.audit.groupby("column")]) < 0.09
    assert not found.gaps


def test_a_student_who_gets_no_risk_is_named_and_codes_are_no_grades(tmp_path):
    past = PAST.astype({"Final grade": object})
    past.loc[:2, "Final grade"] = ["abs", 999, -1]
    past.to_csv(tmp_path / "past.csv", index=False)
    result = WARNING.assess(read_table(tmp_path / "past.csv"))
    assert result.summary["without_outcome"] == PAST["Student ID"][:3].tolist()
    assert PAST["Student ID"][1] in result.summary["cautions"][0]
    assert "999 (1), -1 (1)" in " ".join(result.summary["notes"])


def test_a_code_in_this_years_file_is_a_blank_even_for_one_student():
    assert WARNING.prepare(PAST, CURRENT[:1].assign(Midterm=999)).current["Midterm"].isna().all()


def test_ids_written_as_not_applicable_are_blank(tmp_path):
    past, current = (
        table.assign(**{"Student ID": table["Student ID"].mask(table.index < 9, "n/a")}) for table in (PAST, CURRENT)
    )
    past.to_csv(tmp_path / "past.csv", index=False)
    result = WARNING.assess(read_table(tmp_path / "past.csv", text="Student ID"), current)
    assert (result.summary["students"], result.summary["current_students"]) == (130, 50)
    assert [note.rsplit(" ", 1)[1] for note in result.summary["notes"]] == ["9.", "9."]
    result.write(tmp_path / "out")
    assert load_cohort(tmp_path / "out" / "cohort.toml").student_codes.max() + 1 == 130


@pytest.mark.parametrize("cut", ["2.51E+16", "2,51E+16", 2.51e16])
def test_ids_that_a_spreadsheet_cut_short_are_refused(cut):
    with pytest.raises(InputError, match="cut the ids"):
        WARNING.prepare(PAST, CURRENT.assign(**{"Student ID": cut}))


def test_ids_under_another_header_are_found_or_asked_for():
    assert WARNING.prepare(PAST, CURRENT.rename(columns={"Student ID": "Pupil number"})).ids.equals(
        CURRENT["Student ID"]
    )
    assert "Add their ids" in WARNING.prepare(PAST, CURRENT.drop(columns="Student ID")).cautions[0]


def test_a_wide_table_keeps_its_signal_and_stays_calibrated():
    def widened(table, seed):
        return table.join(
            pd.DataFrame(np.random.default_rng(seed).normal(size=(len(table), 300)).round(2)).add_prefix("N")
        )

    narrow, wide = WARNING.assess(PAST, CURRENT), WARNING.assess(widened(PAST, 0), widened(CURRENT, 1))
    assert wide.summary["brier"] < narrow.summary["brier"] + 0.02
    assert wide.risk["risk"].corr(narrow.risk["risk"]) > 0.95
