"""`smallcohort assess` as a whole: what it writes, where, and what it leaves alone."""

import errno
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock

from smallcohort import EarlyWarning, read_table
from smallcohort.cli import main
from smallcohort.data.builtin import school
from smallcohort.errors import InputError
from smallcohort.warning import command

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


def test_a_full_disk_leaves_the_report_whole(checkout, monkeypatch):
    def write(path, content, real=Path.write_bytes):
        real(path, content[:9])
        if "summary" in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")

    out, _ = checkout
    before = contents(out)
    monkeypatch.setattr(Path, "write_bytes", write)
    with pytest.raises(OSError, match="No space"):
        command.assess(out / "last year.xlsx", **OPTIONS, current=out / "this year.csv", out=out)
    assert contents(out) == before


def test_a_damaged_record_and_a_killed_runs_leftovers_do_no_harm(checkout, tmp_path):
    out = Path(shutil.copytree(checkout[0], tmp_path / "copy"))
    (out / ".cache" / "written.txt").write_bytes(b"\xff\xfe\x00")
    (out / ".risk.csv.0123456789.partial").write_text("students")
    old = (out / "risk.csv").read_bytes()
    command.assess(out / "last year.xlsx", **OPTIONS, current=out / "this year.csv", capacity=3, out=out)
    assert "3 of 40" in (out / "report.html").read_text("utf-8")
    assert (out / "risk-kept-1.csv").read_bytes() == old
    assert not list(out.glob(".*.partial"))


def test_a_folder_that_another_run_holds_is_refused(checkout):
    out, _ = checkout
    with FileLock(out / ".cache" / "lock"):
        words = [sys.executable, "-m", "smallcohort", "assess", out / "last year.xlsx", "--out", out]
        second = subprocess.run(
            [*words, "--outcome", "Final grade", "--pass-mark", "10"], capture_output=True, text=True
        )
    assert (second.returncode, "Another run is writing" in second.stderr) == (2, True)


def test_python_gives_the_commands_report_with_no_kernel(checkout, tmp_path):
    out, _ = checkout
    warning = EarlyWarning(outcome="Final grade", pass_mark=10, id="Student ID", group="Sex", capacity=8)
    result = warning.assess(read_table(out / "last year.xlsx"), current=read_table(out / "this year.csv"))
    result.write(str(tmp_path))
    assert contents(tmp_path) == {name: contents(out)[name] for name in contents(tmp_path)}
    assert result.summary == json.loads((out / "summary.json").read_text("utf-8"))
    pd.testing.assert_frame_equal(result.risk, pd.read_csv(out / "risk.csv", keep_default_na=False), check_dtype=False)
    script = "import sys, smallcohort.warning.command; sys.exit('papermill' in sys.modules or 'IPython' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_summary_format_1_keeps_every_key_and_type(checkout):
    def holds(new, old):
        if isinstance(old, dict):
            return all(key in new and holds(new[key], value) for key, value in old.items())
        if isinstance(old, list):
            return isinstance(new, list) and (not new or not old or holds(new[0], old[0]))
        return type(new) is type(old)

    stored = json.loads((Path(__file__).parents[1] / "files" / "summary_format_1.json").read_text("utf-8"))
    summary = json.loads((checkout[0] / "summary.json").read_text("utf-8"))
    assert summary["format"] == stored["format"] == 1
    assert holds(summary, stored)


def test_an_input_in_the_place_of_an_output_is_refused(tmp_path):
    (past := tmp_path / "risk.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="would overwrite the input"):
        command.assess(past, **OPTIONS, out=tmp_path)
    assert contents(tmp_path) == {"risk.csv": b"a,b\n1,2\n"}


def test_a_folder_with_tracked_files_is_refused(tmp_path):
    (tmp_path / "marks.csv").write_text("a,b\n1,2\n")
    git(tmp_path, "init")
    git(tmp_path, "add", "marks.csv")
    with pytest.raises(InputError, match="git tracks files"):
        command.assess(tmp_path / "marks.csv", **OPTIONS, out=tmp_path)
    assert list(contents(tmp_path)) == ["marks.csv"]


def test_a_header_that_a_guessed_code_page_garbles_is_refused_with_that_cause(tmp_path, capfd):
    rows = "".join(f"{row * 7 % 17};{row * 3 % 20}\n" for row in range(60))
    (tmp_path / "past.csv").write_bytes(f"Test;Ocena końcowa\n{rows}".encode("cp1250"))
    words = ["assess", str(tmp_path / "past.csv"), "--outcome", "Ocena końcowa", "--pass-mark", "10"]
    assert main([*words, "--out", str(tmp_path / "out")]) == 2
    assert "for want of an --encoding" in capfd.readouterr().err
    assert main([*words, "--encoding", "cp1250", "--out", str(tmp_path / "out")]) == 0
