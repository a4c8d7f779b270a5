import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer

from smallcohort import load_cohort, loaded
from smallcohort.compute import parallel
from smallcohort.compute.keys import Keys
from smallcohort.evaluation.loop import evaluate
from smallcohort.evaluation.scenarios import scenarios
from smallcohort.models import benchmark_paper as paper
from smallcohort.models.own import load_models

WRAPPER = """
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
class Mine(ClassifierMixin, BaseEstimator):
    inner = {inner}
    def fit(self, X, y):
        self.fitted_ = clone(self.inner).fit(X[["Term 2 grade"]], y)
        return self
    def predict_proba(self, X):
        return self.fitted_.predict_proba(X[["Term 2 grade"]])
"""


@pytest.fixture
def computed(tmp_path, monkeypatch):
    """Turns the cache on, and lists the tasks that really run."""
    monkeypatch.setenv("SMALLCOHORT_OUT", str(tmp_path))
    calls, call = [], parallel._call
    monkeypatch.setattr(parallel, "_call", lambda key, *rest: (calls.append(key), call(key, *rest))[1])
    return calls


def problem(splits=2):
    return scenarios([load_cohort("simulated", size=80)])[0].problem(splits)


def test_a_second_run_and_a_new_name_compute_nothing_and_more_splits_only_the_new(computed):
    first = evaluate(problem(), [paper.LASSO])
    again = evaluate(problem(), [replace(paper.LASSO, name="Renamed")])
    assert len(computed) == 2
    assert first.timings["search_seconds"].equals(again.timings["search_seconds"])
    evaluate(problem(3), [paper.LASSO])
    assert len(computed) == 3


def test_a_changed_file_or_grid_misses(computed, tmp_path):
    table = load_cohort("simulated", size=80).table
    (tmp_path / "c.toml").write_text('file = "c.csv"\noutcome = "Final grade"\npass_mark = 10')

    def run(model):
        table.to_csv(tmp_path / "c.csv", index=False)
        evaluate(scenarios([load_cohort(tmp_path / "c.toml")])[0].problem(1), [model])
        return len(computed)

    assert [run(paper.LASSO), run(paper.LASSO)] == [1, 1]
    table.loc[3, "Sex"] = {"male": "female", "female": "male"}[table.loc[3, "Sex"]]
    assert run(paper.LASSO) == 2
    assert run(replace(paper.LASSO, grid={"penalty": [0.1, 0.2]})) == 3


def test_an_estimator_defined_in_a_notebook_is_never_stale(computed, monkeypatch):
    def auc(inner):
        exec(WRAPPER.format(inner=inner), cell := {"__name__": "__main__"})
        monkeypatch.setattr(sys.modules["__main__"], "Mine", cell["Mine"], raising=False)
        return evaluate(problem(1), [cell["Mine"]()]).scores["auc"].item()

    assert auc("LogisticRegression()") > 0.8
    assert auc("DummyClassifier()") == 0.5


def test_code_of_unknown_content_has_no_key_however_it_is_wrapped():
    for code in [problem, lambda: 1, partial(problem, 1), cache(problem), FunctionTransformer(problem)]:
        assert Keys()(code) is None
    for code in [np.log1p, partial(pow, 2), FunctionTransformer(np.log1p), LogisticRegression().fit, paper.ESPA]:
        assert Keys()(code) is not None


def test_a_model_file_counts_with_its_neighbours(computed, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    listing = "from smallcohort.models.model import Model\nMODELS = [Model('Mine', Mine())]"
    (tmp_path / "mine.py").write_text("from parts.choice import INNER" + WRAPPER.format(inner="INNER") + listing)
    (tmp_path / "parts").mkdir()

    def models(module, name):
        (tmp_path / "parts" / "choice.py").write_text(f"from sklearn.{module} import {name}\nINNER = {name}()")
        return load_models(tmp_path / "mine.py")

    def auc(models):
        return evaluate(problem(1), models).scores["auc"].item()

    first = models("linear_model", "LogisticRegression")
    assert auc(first) == auc(models("linear_model", "LogisticRegression")) > 0.8
    assert len(computed) == 1
    second = models("dummy", "DummyClassifier")
    assert auc(first) > 0.8  # and is not stored under the new file's key
    assert auc(second) == 0.5


def test_only_computing_code_counts_and_a_file_replaced_under_a_kernel_stores_nothing(tmp_path):
    package = shutil.copytree(Path(loaded.__file__).parent, tmp_path / "smallcohort", ignore=lambda *_: ["__pycache__"])
    (package / "answer.py").write_text("def answer(): return 1")
    (tmp_path / "other.txt").write_text("def answer(): return 22")
    os.utime(tmp_path / "other.txt", (0, 0))

    def run(meanwhile=""):
        script = f"""import shutil, smallcohort.answer as module; from smallcohort.compute import compute_one
{meanwhile}
print(compute_one(module.answer))"""
        environment = os.environ | {"SMALLCOHORT_OUT": str(tmp_path)}
        printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
        return int(printed), len(list(tmp_path.glob(".cache/*/*")))

    assert run() == (1, 1)
    (package / "plots" / "style.py").write_text("WIDTH = 7")
    assert run() == (1, 1)
    assert run("shutil.copy2('other.txt', module.__file__)") == (1, 1)
    assert run() == (22, 2)


def test_another_version_of_a_library_misses(monkeypatch):
    before, upgraded = Keys()(pow, 2), [*loaded.LIBRARIES, "numpy-99.dist-info"]
    monkeypatch.setattr(loaded, "installed", lambda: upgraded)
    assert Keys()(pow, 2) is None  # installed under a running kernel
    monkeypatch.setattr(loaded, "LIBRARIES", upgraded)
    assert Keys()(pow, 2) not in (before, None)


def test_values_that_look_alike_differ():
    table = pd.DataFrame({"a": ["x", None], "b": [1, 2]})
    values = [1, 1.0, True, "1", (1,), [1], np.array([1]), np.array([1.0]), np.array([[1]]), table, table[["b", "a"]]]
    values += [table.fillna("nan"), table.astype({"a": "category"}), table.set_axis([1, 0]), ["a", "b"], ["a;b"]]
    values += [table["a"], table["a"].fillna("y"), np.random.default_rng(0).random, np.random.default_rng(1).random]
    keys = {Keys()(value) for value in values}
    assert len(keys - {None}) == len(values)
    assert Keys()(table) == Keys()(table.copy()) == Keys()(table.assign(c=1).drop(columns="c"))


@pytest.mark.parametrize(
    "damage", [lambda stored: stored[:-9], lambda stored: b"", lambda stored: stored[:-4] + b"abc."]
)
def test_a_corrupt_entry_is_computed_again(computed, tmp_path, damage):
    assert parallel.compute_one(pow, 2.0, 10) == 1024
    [entry] = (tmp_path / ".cache").glob("*/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [parallel.compute_one(pow, 2.0, 10), parallel.compute_one(pow, 2.0, 10)] == [1024, 1024]
    assert len(computed) == 2


def test_results_do_not_depend_on_the_number_of_jobs(monkeypatch):
    alone = evaluate(problem(), paper.PAPER_MODELS).predictions
    monkeypatch.setenv("SMALLCOHORT_JOBS", "2")
    assert os.getpid() not in parallel.compute(lambda _: os.getpid(), [(1,), (2,)])
    pd.testing.assert_frame_equal(evaluate(problem(), paper.PAPER_MODELS).predictions, alone, check_exact=True)


def test_a_library_that_is_upgraded_during_a_run_stores_nothing(computed, tmp_path, monkeypatch):
    call, upgraded = parallel._call, [*loaded.LIBRARIES, "numpy-99.dist-info"]

    def upgrade_then_call(*task):
        monkeypatch.setattr(loaded, "installed", lambda: upgraded)
        return call(*task)

    monkeypatch.setattr(parallel, "_call", upgrade_then_call)
    assert parallel.compute_one(pow, 2, 3) == 8
    assert not list(tmp_path.glob(".cache/*/*"))


def test_an_unreadable_folder_on_the_path_and_an_editors_lock_do_not_stop_the_import(tmp_path):
    package = shutil.copytree(Path(loaded.__file__).parent, tmp_path / "smallcohort", ignore=lambda *_: ["__pycache__"])
    if os.name == "posix":
        (package / ".#cli.py").symlink_to("nobody@nowhere")
    (tmp_path / "closed").mkdir()
    script = """import sys
def refuse(event, arguments):
    if event == "os.scandir" and str(arguments[0]).endswith("closed"):
        raise PermissionError(13, "Permission denied")
sys.addaudithook(refuse)
sys.path.append("closed")
import smallcohort
print(smallcohort.__file__)"""
    assert Path(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)).parent == package


def test_work_goes_on_in_a_program_that_has_started_a_kernel_and_is_not_one(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", object())
    monkeypatch.delitem(sys.modules, "IPython", raising=False)
    assert parallel.compute(abs, [[-2]]) == [2]
