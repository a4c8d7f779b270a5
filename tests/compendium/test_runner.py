import os
import signal
import subprocess
import sys
import time

import nbformat
import numpy as np
import pandas as pd
import psutil
import pytest
import seaborn
from lab import run_cells
from matplotlib import pyplot
from matplotlib.figure import Figure

from smallcohort import cli, loaded, study
from smallcohort.compendium import runner
from smallcohort.compendium.figures import redraw
from smallcohort.data import sources
from smallcohort.data.builtin.school import students
from smallcohort.errors import InputError
from smallcohort.models.own import load_models
from smallcohort.plots import charts
from smallcohort.settings import Settings

FIGURE = """
import pandas as pd, sys
from smallcohort.compute.parallel import compute
from smallcohort.plots import charts
from smallcohort.study import Study
study = Study("01_tiny", cohorts, model_file)
study.brief()
squares = compute(pow, [(number, 2) for number in range(splits)])
print("a warning", file=sys.stderr)
table = pd.DataFrame({"x": squares, "y": "$" + code + "^{$"})
study.figure("squares", charts.bars, table, x="x", y="y", title="Squares")
study.answer(f"{code!r} <b> {sys.prefix == prefix}")
"""
SLOW = """
from smallcohort.compute.parallel import compute
from smallcohort.models.own import load_models
from pathlib import Path
[model] = load_models(Path(code) / "slow.py")
compute(model.estimator, [(number, code) for number in range(4)])
"""
SLOW_WORK = """
import time
from pathlib import Path
from smallcohort.models.model import Model
def work(number, folder):
    (Path(folder) / f"started-{number}-{time.time_ns()}").touch()
    while number >= 2 and not (Path(folder) / "go").exists():
        time.sleep(0.05)
MODELS = [Model("Slow", work)]
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project with one notebook, whose cells the test writes."""
    monkeypatch.setattr(runner, "PROJECT", tmp_path)
    (tmp_path / "notebooks").mkdir()

    def write(*cells, code="007"):
        values = f'cohorts = ["simulated"]\nsplits = 2\nmodel_file = None\ncode = {code!r}\nprefix = {sys.prefix!r}'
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


def test_parameters_keep_their_type(project, tmp_path):
    source = project('assert code == "0042"')
    runner.run_notebook(source, {"code": "0042"}, Settings(tmp_path / "out", None))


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
    with pytest.raises(InputError, match="git tracks"):
        study.Study("01_tiny", [tmp_path / "mine.toml"])


def test_absent_public_data_stops_the_run_before_any_notebook(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sources, "local_copy", lambda name: None)
    monkeypatch.setattr(sources, "_try_download", lambda url, names: "no connection")
    assert cli.main(["run", "--out", str(tmp_path / "out")]) == 2
    assert "student-mat.csv" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
def test_a_stopped_run_leaves_no_process_and_resumes(project, tmp_path, stop):
    project(SLOW, code=str(tmp_path))
    (tmp_path / "slow.py").write_text(SLOW_WORK)
    script = (
        "import pathlib, sys; from smallcohort import cli; from smallcohort.compendium import runner; "
        "runner.PROJECT = pathlib.Path.cwd(); "
        "sys.exit(cli.main())"
    )
    command = [sys.executable, "-c", script, "run", "--out", "out", "--jobs", "2"]
    running = psutil.Popen(command, cwd=tmp_path)
    wait_until(lambda: len(list(tmp_path.glob("out/.cache/??/[0-9a-f]*"))) == 2 and any(tmp_path.glob("started-3-*")))
    second = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (second.returncode, "Another run is writing" in second.stderr) == (2, True)
    family = running.children(recursive=True)
    assert len(family) >= 3  # the kernel and two workers
    running.send_signal(getattr(signal, stop))
    assert running.wait(60) == (130 if stop == "SIGTERM" else -9)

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


def test_only_the_full_protocol_writes_the_published_results(project, tmp_path, capsys):
    source = project(FIGURE)
    assert cli.main(["run"]) == 0
    published = snapshot(tmp_path)
    assert cli.main(["run", "--splits", "3"]) == 0
    assert cli.main(["run", "--splits", "3", "--out", str(tmp_path)]) == 2
    assert snapshot(tmp_path) == published

    source.write_text(source.read_text().replace("splits = 2", "splits = 4"))
    edited = snapshot(tmp_path)
    run_cells(nbformat.read(source, 4).cells, tmp_path)
    assert cli.main(["run"]) == 0
    assert "has splits = 4, and the protocol 2, so this run goes to" in capsys.readouterr().out
    assert snapshot(tmp_path) == edited
    for place in ("build/trial", "build/scratch"):
        assert len((tmp_path / place / "results" / "01_tiny" / "squares.csv").read_text().splitlines()) == 5

    assert cli.main(["run", "--new-protocol"]) == 0
    assert len((tmp_path / "results" / "01_tiny" / "squares.csv").read_text().splitlines()) == 5


def test_a_second_run_keeps_an_edited_notebook_and_does_not_run_the_copy(project, tmp_path, capsys):
    source, out = project("pass"), tmp_path / "out"
    (tmp_path / "notebooks" / "01_tiny-Copy1.ipynb").write_text("not run")
    assert cli.main(["run", "--out", str(out)]) == 0
    (out / "notebooks" / source.name).write_text("my own work")
    assert cli.main(["run", "--out", str(out)]) == cli.main(["run", "--out", str(out)]) == 0
    assert sorted(path.name for path in (out / "notebooks").iterdir()) == ["01_tiny-kept-1.ipynb", "01_tiny.ipynb"]
    assert (out / "notebooks" / "01_tiny-kept-1.ipynb").read_text() == "my own work"
    assert capsys.readouterr().out.count("kept as notebooks/01_tiny-kept-1.ipynb") == 1


def test_a_notebook_saved_during_its_run_is_kept(project, tmp_path):
    project("open(code, 'a').write(' ')", code=str(tmp_path / "notebooks" / "01_tiny.ipynb"))
    assert cli.main(["run"]) == 0
    assert (tmp_path / "notebooks" / "01_tiny-kept-1.ipynb").read_text().endswith(" ")


@pytest.mark.parametrize(
    "draw",
    [
        lambda table: table.plot.barh("y", "x"),
        lambda table: pyplot.plot(table["x"]),
        lambda table: seaborn.relplot(table, x="x", y="y"),
        lambda table, title: pyplot.subplots()[1].bar(table["y"], table["x"], label=title),
    ],
)
def test_a_figure_takes_the_readers_own_function(draw, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SMALLCOHORT_OUT", str(tmp_path))
    study.Study("01_own").figure("mine", draw, pd.DataFrame({"x": [1, 3], "y": ["a", "b"]}))
    scratch = tmp_path / study.SCRATCH
    assert np.ptp(pyplot.imread(scratch / "figures" / "01_own" / "mine.png")[..., :3], axis=2).max() > 0.3  # colour
    assert not pyplot.get_fignums()
    assert redraw(scratch / "results" / "01_own" / "mine.json") is None


def test_own_models_never_rewrite_the_published_results(project, tmp_path, capsys):
    project(FIGURE, 'study.save("own", pd.DataFrame({"name": [each.name for each in study.own_models]}))')
    assert cli.main(["run"]) == 0
    published = snapshot(tmp_path)
    lines = "from smallcohort.models.model import Model", "MODELS = [Model('Mine', None)]"
    (tmp_path / "mine.py").write_text("\n".join(lines))
    assert cli.main(["run", "--model", str(tmp_path / "mine.py"), "--new-protocol"]) == 0
    assert cli.main(["run", "--model", str(tmp_path / "mine.py"), "--out", str(tmp_path)]) == 2
    assert snapshot(tmp_path) == published
    assert (tmp_path / "build" / "trial" / "results" / "01_tiny" / "own.csv").read_text() == "name\nMine\n"


def test_each_notebook_takes_its_own_kind_of_model_and_the_wrong_kind_gets_one_line(tmp_path, capsys):
    imports = "from sklearn import feature_selection, linear_model\nfrom smallcohort.models.model import Model\n"
    models = "MODELS = [Model('Line', linear_model.Lasso()), Model('Best', feature_selection.SelectKBest())]"
    (path := tmp_path / "mine.py").write_text(imports + models)
    assert [each.name[:2] for each in runner._checked_models(path, runner.find_notebooks())] == ["04", "05"]
    assert "03 takes a classifier" in capsys.readouterr().out
    assert [model.name for model in load_models(path, "feature selector")] == ["Best"]
    with pytest.raises(InputError, match="needs a classifier"):
        load_models(path)
    assert cli.main(["run", "02", "--model", str(path), "--out", str(tmp_path / "out")]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "only a feature selector and a regressor, and notebook 02 takes a classifier" in line


def test_a_cohort_that_cannot_be_downloaded_is_named_and_the_rest_goes_on(tmp_path, monkeypatch):
    monkeypatch.setenv("SMALLCOHORT_OUT", str(tmp_path))
    monkeypatch.setattr(sources, "local_copy", lambda name: None if "auckland" in name else tmp_path)
    monkeypatch.setattr(sources, "_try_download", lambda url, names: "no connection")
    monkeypatch.setattr(study, "say", (said := []).append)
    assert [cohort.name for cohort in study.Study("11_x", ["auckland", "simulated"]).cohorts] == ["Simulated school"]
    assert "could not be downloaded: Auckland summer school" in said[0]
    assert [path.name[:2] for path in runner._short_of_data(runner.find_notebooks())] == ["11", "13", "14", "15"]


def test_a_figure_is_drawn_again_only_when_something_about_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("SMALLCOHORT_OUT", str(tmp_path))
    drawn, real_save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda *given, **options: drawn.append(real_save(*given, **options)))

    def times_drawn(value=1, title="Bars"):
        study.Study("01_own").figure(
            "a", charts.bars, pd.DataFrame({"x": [value], "y": ["a"]}), x="x", y="y", title=title
        )
        return len(drawn)

    assert [times_drawn(), times_drawn(), times_drawn(2), times_drawn(title="Other")] == [1, 1, 2, 3]
    monkeypatch.setattr(loaded.SHOWING, "digest", "restyled")
    assert times_drawn() == 4
