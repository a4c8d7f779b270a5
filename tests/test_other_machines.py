"""What can be simulated of Windows, of Macs and of read-only installs."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numba
import pandas as pd
import pytest

from smallcohort import cli, optional
from smallcohort.compute.cache import Cache
from smallcohort.data.builtin import school
from smallcohort.errors import MissingLibrary
from smallcohort.optional import compiled, loading


@pytest.fixture
def assess(tmp_path):
    past = school.students(60)[["Student ID", "Term 2 grade", "Study hours", "Final grade"]]
    past.to_csv(tmp_path / "past.csv", index=False)
    return ["assess", str(tmp_path / "past.csv"), "--outcome", "Final grade", "--pass-mark", "10", "--out"]


def without(tmp_path, *libraries):
    """An environment in which these cannot be imported, in kernels and workers too."""
    for name in libraries:
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    return os.environ | {"PYTHONPATH": str(tmp_path)}


def smallcohort(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "smallcohort", *arguments], capture_output=True, check=True, **options)


def test_assess_gives_the_same_risks_with_no_numba_jax_or_xgboost_on_a_windows_console(assess, tmp_path):
    bare = without(tmp_path, "numba", "jax", "xgboost") | {"PYTHONIOENCODING": "cp1252"}
    said = smallcohort(*assess, tmp_path / "Łódź", env=bare)
    assert b"?\xf3d?" in said.stdout
    assert said.stderr.startswith(b"numba is missing") and len(said.stderr.splitlines()) == 1
    assert cli.main([*assess, str(tmp_path / "usual")]) == 0
    plain, usual = (pd.read_csv(tmp_path / name / "risk.csv")["risk"] for name in ("Łódź", "usual"))
    assert plain.to_numpy() == pytest.approx(usual.to_numpy(), abs=1e-5)


@pytest.mark.parametrize(("notebook", "library"), [("08_cohort_transfer", "jax"), ("14_when_learning_pays", "numba")])
def test_a_notebook_whose_library_is_missing_says_so_and_the_rest_run(tmp_path, notebook, library):
    options = "--demo", "--splits", "2", "--out", tmp_path / "out"
    said = smallcohort("run", notebook[:2], "10", *options, env=without(tmp_path, library), text=True).stdout
    assert f"{notebook}: skipped. This needs {library}" in said
    assert "10_findings: done" in said


def test_a_mac_without_libomp_is_told_what_to_install():
    from xgboost.core import XGBoostError

    with pytest.raises(MissingLibrary, match="brew install libomp"), loading("xgboost"):
        raise XGBoostError("XGBoost Library (libxgboost.dylib) could not be loaded.")


def test_code_compiles_where_no_cache_can_be_written():
    exec(compile("def double(x): return 2 * x", "/nowhere/module.py", "exec"), names := {"__name__": __name__})
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(names["double"])
    double = compiled()(names["double"])
    assert (double(21), len(double.signatures)) == (42, 1)


def test_nothing_is_replaced_while_excel_holds_a_file(assess, tmp_path, monkeypatch, capsys):
    out = tmp_path / "out"
    assert cli.main([*assess, str(out)]) == 0
    before, real_open = {path: path.read_bytes() for path in out.glob("*.*") if path.is_file()}, Path.open

    def locked_open(path, mode="r", *others, **options):
        if path.name == "history.csv" and "+" in mode:
            raise PermissionError(13, "Permission denied")
        return real_open(path, mode, *others, **options)

    monkeypatch.setattr(Path, "open", locked_open)
    assert cli.main([*assess, str(out), "--capacity", "3"]) == 2
    assert "history.csv is open in another program" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in before} == before


def refuse(*_, **__):
    raise PermissionError(13, "Access is denied")


def test_a_notebooks_results_stay_whole_while_excel_holds_one(tmp_path, monkeypatch, capsys):
    command = ["run", "10", "--demo", "--out", str(tmp_path)]
    assert cli.main(command) == 0
    (held := tmp_path / "results" / "10_findings" / "mine.csv").write_text("a\n1\n")
    before, real_open = sorted(tmp_path.glob("results/**/*")), Path.open
    monkeypatch.setattr(Path, "open", lambda path, *a, **k: (refuse if path == held else real_open)(path, *a, **k))
    assert cli.main(command) == 2
    assert "mine.csv is open in another program" in capsys.readouterr().err
    assert sorted(tmp_path.glob("results/**/*")) == before


def test_two_notebooks_may_store_one_result_where_an_open_file_cannot_be_replaced(tmp_path, monkeypatch):
    cache = Cache(tmp_path)
    cache["abc"] = 1
    monkeypatch.setattr(Path, "replace", refuse)
    cache["abc"] = 1
    assert cache["abc"] == 1
    with pytest.raises(PermissionError):
        cache["abd"] = 2


def test_redirected_latex_is_utf_8_under_a_windows_code_page(tmp_path):
    (table := tmp_path / "table.csv").write_text("school,auc\nŁódź,0.8\n", encoding="utf-8")
    assert "Łódź" in smallcohort("latex", table, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout.decode()


def test_windows_is_told_of_the_runtime_that_xgboost_needs(monkeypatch):
    monkeypatch.setattr(optional, "sys", SimpleNamespace(platform="win32"))
    with pytest.raises(MissingLibrary, match="Redistributable"), loading("xgboost"):
        raise OSError("vcomp140.dll not found")
