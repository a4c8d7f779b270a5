"""`smallcohort assess` as a whole: what it writes, where, and what it leaves alone."""

import json
import shutil
import subprocess

import pandas as pd
import pytest

from smallcohort.assess import command
from smallcohort.cli import main
from smallcohort.data.builtin import school
from smallcohort.errors import InputError

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
OPTIONS = {"outcome": "Final grade", "pass_mark": "10"}


def git(folder, *words):
    return subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True, text=True).stdout


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not {".cache", ".git"} & set(path.parts))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A git checkout in which the command has run once, with its inputs inside --out."""
    root = tmp_path_factory.mktemp("checkout")
    git(root, "init")
    (out := root / "réport 9").mkdir()
    school.students(size=120).to_excel(out / "last year.xlsx", index=False)
    school.later_students(size=40).drop(columns="Final grade").to_csv(out / "this year.csv", index=False, sep=";")
    (out / "cohort.toml").write_text("# my own edits")
    before = contents(out)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        files = ["réport 9/last year.xlsx", "--current", "réport 9/this year.csv", "--out", "réport 9"]
        roles = ["--outcome", "final grade", "--pass-mark", "10", "--id", "Student ID", "--group", "Sex"]
        assert main(["assess", *files, *roles, "--capacity", "8"]) == 0
    return out, before


def test_it_writes_the_report(checkout):
    out, _ = checkout
    risks, summary = pd.read_csv(out / "risk.csv"), json.loads((out / "summary.json").read_text(encoding="utf-8"))
    assert risks["Student ID"].tolist() == school.later_students(size=40)["Student ID"].tolist()
    assert risks["flagged"].sum() == summary["flagged"] == 8
    assert (summary["students"], summary["trustworthy"]) == (120, True)
    assert "8 of 40 students" in (out / "report.html").read_text(encoding="utf-8")
    assert (out / "cohort.toml").read_text(encoding="utf-8").startswith("format = 1")


def test_everything_is_under_out_and_untracked(checkout):
    out, _ = checkout
    assert {path.name for path in out.parent.iterdir()} == {".git", out.name}
    assert git(out.parent, "status", "--porcelain", "--untracked-files=all") == ""


def test_inputs_and_edited_files_are_not_lost(checkout):
    out, before = checkout
    after = contents(out)
    assert all(after[name] == before[name] for name in ("last year.xlsx", "this year.csv"))
    assert after["cohort-kept-1.toml"] == b"# my own edits"


def test_a_failed_run_gives_one_line_and_leaves_the_report_whole(checkout, capfd):
    out, _ = checkout
    before = contents(out)
    words = ["assess", str(out / "last year.xlsx"), "--outcome", "Final grad", "--pass-mark", "10", "--out", str(out)]
    assert main(words) == 2
    message = "smallcohort: last year.xlsx has no column 'Final grad'. Did you mean 'Final grade'?\n"
    assert capfd.readouterr().err == message
    assert contents(out) == before


def test_a_crash_after_writing_leaves_the_report_whole(checkout, monkeypatch):
    def crash(notebook, parameters, folder, environment):
        (folder / parameters["report_folder"] / "risk.csv").write_text("half")
        raise KeyboardInterrupt

    out, _ = checkout
    before = contents(out)
    monkeypatch.setattr(command.runner, "run_notebook", crash)
    with pytest.raises(KeyboardInterrupt):
        command.assess(out / "last year.xlsx", **OPTIONS, out=out)
    assert contents(out) == before
    assert not list((out / ".cache").glob("report-*"))


@pytest.mark.parametrize("name", ["risk.csv", "results/09_early_warning/marks.csv"])
def test_an_input_in_the_place_of_an_output_is_refused(tmp_path, name):
    (past := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    past.write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="would overwrite the input"):
        command.assess(past, **OPTIONS, out=tmp_path)
    assert contents(tmp_path) == {name: b"a,b\n1,2\n"}


def test_a_folder_with_tracked_files_is_refused(tmp_path):
    (tmp_path / "marks.csv").write_text("a,b\n1,2\n")
    git(tmp_path, "init")
    git(tmp_path, "add", "marks.csv")
    with pytest.raises(InputError, match="git tracks files"):
        command.assess(tmp_path / "marks.csv", **OPTIONS, out=tmp_path)
    assert list(contents(tmp_path)) == ["marks.csv"]
