"""The folder for a manuscript, built from saved results."""

import json
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from smallcohort import load_cohort
from smallcohort.compendium.figures import save_figure
from smallcohort.compendium.manuscript import tables, write_manuscript
from smallcohort.data.builtin.school import students
from smallcohort.data.export import write_csv
from smallcohort.evaluation import summarise
from smallcohort.plots import charts

SCORES = pd.DataFrame({"scenario": "9_B", "model": "R&D", "split": range(6), "n_train": 60, "n_test": 20})
SCORES = SCORES.assign(auc=np.linspace(0.7, 0.8, 6), recall_at_risk=0.5, f1_at_risk=0.25)


@pytest.fixture
def cohort_file(tmp_path):
    clubs = ["Chess"] * 40 + ["Choir"] * 38 + ["Falconry"] * 2
    students(80).assign(Club=clubs).to_csv(tmp_path / "marks.csv", index=False)
    roles = 'name = "100% real"\nfile = "marks.csv"\noutcome = "Final grade"\npass_mark = 10\nid = "Student ID"'
    (path := tmp_path / "mine.toml").write_text(roles)
    results = tmp_path / "results" / "02_small_data_benchmark"
    write_csv(SCORES, results / "sound_scores.csv")
    save_figure(results / "auc.json", charts.boxes, SCORES, {"x": "auc", "y": "model", "title": "95% sure"})
    (results / "parameters.json").write_text(json.dumps({"cohorts": [str(path)]}))
    return path


def test_it_holds_the_runs_numbers_with_text_escaped_and_no_student(cohort_file, tmp_path):
    write_manuscript(tmp_path, cohort_file)
    texts = {path.name: path.read_text("utf-8") for path in tmp_path.glob("manuscript/*") if path.suffix != ".pdf"}
    mean, low, high, _ = summarise(SCORES, "auc").iloc[0]
    assert f"R\\&D & {mean:.3f} ({low:.3f} to {high:.3f}) & 0.500 & 0.250" in texts["at_risk.tex"]
    assert "80 students of 100\\% real" in texts["methods.tex"]
    assert "6 splits, which on average trained on 60 rows and tested on 20" in texts["methods.txt"]
    assert "{02_auc.pdf}\n\\caption{95\\% sure.}" in texts["manuscript.tex"]
    assert (tmp_path / "manuscript" / "02_auc.pdf").read_bytes().startswith(b"%PDF")
    assert not any(secret in "".join(texts.values()) for secret in ["Falconry", *students(80)["Student ID"]])


def test_the_students_are_summarised_and_small_counts_withheld(cohort_file):
    cohort = load_cohort(cohort_file)
    table = tables.students(cohort).set_index("Variable")
    failing = cohort.grade[cohort.at_risk]
    assert table.loc["Final grade", f"At risk (n = {len(failing)})"] == f"{failing.mean():.2f} ({failing.std():.2f})"
    assert table.loc["Club: Chess", "All (n = 80)"] == "40 (50%)"
    assert set(table.loc["Club: rarer values"]) == set(table.loc["Club: Choir"]) == {"–"}  # 80 - 40 - 38 would tell


def test_a_groups_small_count_cannot_be_had_from_the_other_value(cohort_file, tmp_path):
    marks = pd.read_csv(tmp_path / "marks.csv")
    boarders = marks.groupby(marks["Final grade"] < 10).cumcount() < np.where(marks["Final grade"] < 10, 2, 20)
    marks.assign(Boards=np.where(boarders, "yes", "no")).to_csv(tmp_path / "marks.csv", index=False)
    table = tables.students(load_cohort(cohort_file)).set_index("Variable")
    assert table.loc[["Boards: yes", "Boards: no"]].to_numpy().tolist() == [
        ["22 (28%)", "–", "–"],
        ["58 (72%)", "–", "–"],
    ]


def test_a_few_blanks_cannot_be_had_from_the_values(cohort_file, tmp_path):
    marks = pd.read_csv(tmp_path / "marks.csv")
    marks.assign(Boards=["yes"] * 30 + ["no"] * 48 + [None] * 2).to_csv(tmp_path / "marks.csv", index=False)
    table = tables.students(load_cohort(cohort_file)).set_index("Variable")["All (n = 80)"]
    assert table[["Boards: no", "Boards: yes", "Boards: missing"]].tolist() == ["48 (60%)", "–", "–"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_it_compiles_whatever_marks_the_headers_hold(cohort_file, tmp_path):
    headers = {"Absences": "[days] ≥ 1 & 5% #_$^~\\", "Study hours": "*Études, řádné " + "and long " * 12}
    pd.read_csv(tmp_path / "marks.csv").rename(columns=headers).to_csv(tmp_path / "marks.csv", index=False)
    next(tmp_path.glob("results/*/parameters.json")).touch()
    write_manuscript(tmp_path, cohort_file)
    command = ["pdflatex", "-halt-on-error", "manuscript"]
    log = subprocess.run(command, cwd=tmp_path / "manuscript", capture_output=True, check=True).stdout
    assert b"at_risk.tex" in log and b"Overfull" not in log


def test_results_from_before_the_table_changed_are_left_out_and_edits_kept(cohort_file, tmp_path):
    write_manuscript(tmp_path, cohort_file)
    (tmp_path / "manuscript" / "methods.tex").write_text("My words")
    os.utime(next(tmp_path.glob("results/*/parameters.json")), (0, 0))
    assert "methods-kept-1.tex" in write_manuscript(tmp_path, cohort_file)
    assert not [*tmp_path.glob("manuscript/at_risk.*"), *tmp_path.glob("manuscript/*.pdf")]
    assert "splits" not in (tmp_path / "manuscript" / "methods.txt").read_text()
