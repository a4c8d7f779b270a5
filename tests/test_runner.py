import os
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest

from smallcohort import cli, runner, study
from smallcohort.data import sources
from smallcohort.data.builtin.school import students
from smallcohort.errors import InputError

FIGURE = """
import pandas as pd, sys
from smallcohort.evaluation.parallel import compute
from smallcohort.plots import charts
from smallcohort.study import Study
study = Study("01_tiny", cohorts)
study.brief()
squares = compute(pow, [(number, 2) for number in range(splits)])
print("a warning", file=sys.stderr)
table = pd.DataFrame({"x": squares, "y": "$" + code + "^{$"})
study.figure("squares", charts.bars, table, x="x", y="y", title="Squares")
study.answer(f"{code!r} <b> {sys.prefix == prefix}")
"""
SLOW = """
import time
from pathlib import Path
from smallcohort.evaluation.parallel import compute
def work(number, folder):
    (Path(folder) / f"started-{number}-{time.time_ns()}").touch()
    while number >= 2 and not (Path(folder) / "go").exists():
        time.sleep(0.05)
compute(work, [(number, code) for number in range(4)])
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project with one notebook, whose cells the test writes."""
    monkeypatch.setattr(runner, "PROJECT", tmp_path)
    (tmp_path / "notebooks").mkdir()

    def write(*cells, code="007"):
        values = f'cohorts = ["simulated"]\nsplits = 2\ncode = {code!r}\nprefix = {sys.prefix!r}'
        parameters = nbformat.v4.new_code_cell(values, metadata={"tags": ["parameters"]})
        notebook = nbformat.v4.new_notebook(cells=[parameters, *map(nbformat.v4.new_code_cell, cells)])
        notebook.metadata.kernelspec = {"name": "no-such-kernel", "display_name": "Gone", "language": "python"}
        nbformat.write(notebook, path := tmp_path / "notebooks" / "01_tiny.ipynb")
        return path

    return write


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("[nrf]*/**/*.*")}


def test_a_second_run_and_a_redraw_change_no_byte_and_a_failure_changes_nothing(project, tmp_path, capsys):
    source, out = project(FIGURE), tmp_path / "out"
    assert cli.main(["run", "--out", str(out), "--jobs", "1"]) == 0
    first = snapshot(out)
    saved = (out / "notebooks" / source.name).read_text()
    assert "**In brief.** '007' &lt;b&gt; True" in saved
    assert "Squares (simulated data)" in saved
    assert not any(word in saved for word in ('"stderr"', "start_time", "Computing", str(out)))
    assert "a warning" in capsys.readouterr().err

    assert cli.main(["run", "1", "--out", str(out), "--jobs", "2"]) == 0
    (out / "figures" / "01_tiny" / "squares.png").unlink()
    assert cli.main(["figures", "--out", str(out)]) == 0
    assert snapshot(out) == first

    project(FIGURE.replace("Squares", "Changed"), "1 / 0")
    assert cli.main(["run", "--out", str(out)]) == 1
    assert "01_tiny failed in cell [3]: ZeroDivisionError" in capsys.readouterr().err
    assert snapshot(out) == first


def test_parameters_keep_their_type_and_a_mistyped_one_is_refused(project, tmp_path):
    source = project('assert code == "0042"')
    runner.run_notebook(source, {"code": "0042"}, tmp_path / "out", {})
    with pytest.raises(InputError, match="Did you mean 'splits'"):
        runner.run_notebook(source, {"split": 3}, tmp_path / "out", {})


def test_a_users_cohort_is_skipped_where_unsuitable_and_kept_from_git(project, tmp_path, capsys):
    project('from smallcohort.study import Study\nStudy("01_tiny", cohorts).require("earlier_grades")')
    students(60).to_csv(tmp_path / "marks.csv", index=False)
    (cohort := tmp_path / "mine.toml").write_text('file = "marks.csv"\noutcome = "Final grade"')
    for command in (["init", "-q"], ["add", "notebooks"]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True)
    assert cli.main(["run", "--cohort", str(cohort), "--out", str(tmp_path / "out")]) == 0
    assert "01_tiny: skipped. mine lacks earlier grades.\n" in capsys.readouterr().out
    assert b"out/" not in subprocess.check_output(["git", "status", "--short"], cwd=tmp_path)
    for tracked in (tmp_path, tmp_path / "notebooks"):
        assert cli.main(["run", "--cohort", str(cohort), "--out", str(tracked)]) == 2


def test_a_users_cohort_is_refused_in_the_projects_own_notebooks(tmp_path, monkeypatch):
    students(60).to_csv(tmp_path / "marks.csv", index=False)
    (tmp_path / "mine.toml").write_text('file = "marks.csv"\noutcome = "Final grade"')
    monkeypatch.chdir(study.PROJECT / "notebooks")
    assert study.Study("01_tiny", ["simulated"]).folder == study.PROJECT
    with pytest.raises(InputError, match="git tracks"):
        study.Study("01_tiny", [tmp_path / "mine.toml"])


def test_absent_public_data_stops_the_run_before_any_notebook(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sources, "local_copy", lambda name: None)
    monkeypatch.setattr(sources, "_download", lambda origin: f"{list(origin.checksums)} from {origin.url}")
    assert cli.main(["run", "--out", str(tmp_path / "out")]) == 2
    assert "student-mat.csv" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_leaves_no_process_and_resumes(project, tmp_path, stop):
    project(SLOW, code=str(tmp_path))
    script = (
        "import pathlib, signal, sys; from smallcohort import cli, runner; runner.PROJECT = pathlib.Path.cwd(); "
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(cli.main())"
    )
    command = [sys.executable, "-c", script, "run", "--out", "out", "--jobs", "2"]
    running = psutil.Popen(command, cwd=tmp_path)
    wait_until(lambda: len(list(tmp_path.glob("out/.cache/??/[0-9a-f]*"))) == 2 and any(tmp_path.glob("started-3-*")))
    family = running.children(recursive=True)
    assert len(family) >= 3  # the kernel and two workers
    running.send_signal(getattr(signal, stop))
    assert running.wait(60) == (130 if stop == "SIGINT" else -9)

    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not any(map(alive, family)))
    assert not (tmp_path / "out" / "notebooks" / "01_tiny.ipynb").exists()
    (tmp_path / "go").touch()
    subprocess.run(command, cwd=tmp_path, check=True)
    assert [len(list(tmp_path.glob(f"started-{number}-*"))) for number in range(4)] == [1, 1, 2, 2]


def test_help_imports_nothing_heavy():
    script = "import sys, smallcohort.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
