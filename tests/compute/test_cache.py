import importlib
import os
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numba import njit
from numba.extending import overload

import smallcohort
from smallcohort import load_cohort
from smallcohort.compute import parallel, sources
from smallcohort.compute.fingerprint import Fingerprinter, live_state
from smallcohort.compute.progress import Progress, reporting_compilation
from smallcohort.evaluation.loop import evaluate
from smallcohort.evaluation.scenarios import scenarios
from smallcohort.models import benchmark_paper as paper
from smallcohort.models.model import Model
from smallcohort.models.risk import model as risk_model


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


def test_a_change_in_a_models_source_or_in_what_it_imports_misses(computed, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sources, "_sources_read", set())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    source = "from sklearn.dummy import DummyClassifier\nimport own_helper\nclass Own(DummyClassifier): pass\n"

    def run(model_source, helper_source, restart=True):
        (tmp_path / "own_model.py").write_text(model_source)
        (tmp_path / "own_helper.py").write_text(helper_source)
        importlib.invalidate_caches()
        if restart:
            monkeypatch.setattr(smallcohort, "LOADED_AT", time.time())
            sources.reached.cache_clear()
            sources._describe.cache_clear()
        evaluate(problem(1), [Model("Own", importlib.import_module("own_model").Own())])
        return len(computed)

    assert [run(source, ""), run(source, ""), run(source + "x = 1", ""), run(source, "y = 2")] == [1, 1, 2, 3]
    time.sleep(0.05)  # file times are coarser than the clock
    assert [run(source, "y = 3", restart=False), run(source, "y = 3"), run(source, "y = 3")] == [4, 5, 5]


def test_our_own_modules_count_through_their_imports_and_plots_do_not():
    assert {"smallcohort.models.espa.kernels", "numba"} <= set(sources.reached("smallcohort.models.espa"))
    assert not any("plots" in name for name in sources.reached("smallcohort.evaluation.loop"))
    assert "scikit_learn-" in sources._describe("sklearn.svm")[0]


def test_a_function_defined_in_a_notebook_counts_by_its_code_and_what_it_reads():
    def digest(source):
        exec(source, cell := {"__name__": "__main__"})
        return Fingerprinter()(cell["f"])

    source = "k = 1\ndef g(x): return x + k\ndef f(x): return g(x) * 2"
    variants = [source, source.replace("k = 1", "k = 3"), source.replace("+", "-"), source.replace("2", "4")]
    assert digest("\n\n" + source) == digest(source)
    assert len(set(map(digest, variants))) == 4


def test_values_that_look_alike_differ():
    table = pd.DataFrame({"a": ["x", None], "b": [1, 2]})
    values = [1, 1.0, True, "1", (1,), [1], np.array([1]), np.array([1.0]), np.array([[1]]), table, table[["b", "a"]]]
    values += [table.fillna("nan"), table.astype({"a": "category"}), table.set_axis([1, 0]), ["a", "b"], ["a;b"]]
    assert len({Fingerprinter()(value) for value in values}) == len(values)
    assert Fingerprinter()(table) == Fingerprinter()(table.copy())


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


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_constant_set_in_a_notebook_takes_effect_and_is_not_mixed_up_with_the_sources(tmp_path, monkeypatch, jobs):
    monkeypatch.setenv("SMALLCOHORT_JOBS", jobs)

    def risks():
        return evaluate(problem(), [paper.risk_model(True)]).predictions["score"]

    with monkeypatch.context() as patch:
        patch.setenv("SMALLCOHORT_JOBS", "1")
        patch.setattr(risk_model, "FOLDS", 2)
        uncached = risks()
    monkeypatch.setenv("SMALLCOHORT_OUT", str(tmp_path))
    usual = risks()
    with monkeypatch.context() as patch:
        patch.setattr(risk_model, "FOLDS", 2)
        assert risks().equals(uncached)
    assert risks().equals(usual) and not usual.equals(uncached)


def test_a_replaced_function_or_method_misses(monkeypatch):
    digests = [Fingerprinter()(paper.risk_model(True))]
    for owner, name in (risk_model, "_calibrate"), (risk_model.RiskModel, "predict"):
        monkeypatch.setattr(owner, name, lambda *arguments: None)
        digests.append(Fingerprinter()(paper.risk_model(True)))
    monkeypatch.undo()
    assert len(set(digests)) == 3 and Fingerprinter()(paper.risk_model(True)) == digests[0]


def test_a_workers_modules_equal_ours_unless_one_was_changed(monkeypatch):
    monkeypatch.setenv("SMALLCOHORT_JOBS", "2")
    assert os.getpid() not in parallel.compute(lambda *_: os.getpid(), [(smallcohort, 1), (smallcohort, 2)])


@pytest.mark.parametrize("line", ["from smallcohort import RiskModel", "import smallcohort"])
def test_a_public_name_is_followed_to_its_source(line, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sources, "_sources_read", set())
    (tmp_path / f"own_{len(line)}.py").write_text(line)
    assert "smallcohort.models.risk.terms" in sources.reached(f"own_{len(line)}")
    exec(f"def f():\n    {line}", cell := {"__name__": "__main__"})
    (fingerprint := Fingerprinter())(cell["f"])
    assert "smallcohort.models.risk.terms" in fingerprint.states


def test_the_time_left_ignores_compiling_and_warming_up():
    progress = Progress("Searching", 1000, reused=40)
    assert progress.line(0, False).endswith("0/1000, 40 reused, starting")
    progress.done = 5
    assert "compiling" in progress.line(60, True)
    for second in range(61, 71):
        progress.done += 10
        line = progress.line(second, False)
    assert line.endswith("105/1000, 40 reused, 01:29 left")


def test_a_worker_says_when_it_is_compiling(tmp_path):
    seen = []

    def probe(value): ...

    @overload(probe)
    def note(value):  # numba calls this while it compiles
        seen.append(any(tmp_path.iterdir()))
        return lambda value: None

    with reporting_compilation(str(tmp_path)):
        njit(lambda: probe(1))()
    assert seen and all(seen) and not any(tmp_path.iterdir())


def test_a_random_draw_does_not_change_a_module_that_imports_a_distribution(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "with_norm.py").write_text("from scipy.stats import norm")
    before = live_state("with_norm")
    sys.modules["with_norm"].norm.rvs()
    assert live_state("with_norm") == before


def test_the_tasks_that_are_left_take_the_cores_of_a_notebook_that_ends(tmp_path, monkeypatch):
    for name in "own", "other":
        (tmp_path / name).mkdir()
    monkeypatch.setenv("SMALLCOHORT_STAGE", str(tmp_path / "own"))
    monkeypatch.setenv("SMALLCOHORT_JOBS", "2")
    asked, workers, call = [], parallel._workers, parallel._call

    def ending_the_other(key, function, task, *rest):
        if task == (-2,):
            (tmp_path / "other").rmdir()  # another may be about to start
        if task == (-4,):
            os.utime(tmp_path, (0, 0))
        return call(key, function, task, *rest)

    monkeypatch.setattr(parallel, "_call", ending_the_other)
    monkeypatch.setattr(parallel, "_workers", lambda jobs: (asked.append(jobs), workers(1))[1])
    assert parallel.compute(abs, [(-number,) for number in range(9)]) == list(range(9))
    assert asked == [1, 2]
