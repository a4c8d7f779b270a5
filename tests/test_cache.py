import importlib
import os
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import smallcohort
from smallcohort import load_cohort
from smallcohort.evaluation import fingerprint, parallel
from smallcohort.evaluation.fingerprint import Fingerprinter
from smallcohort.evaluation.loop import evaluate
from smallcohort.evaluation.scenarios import scenarios
from smallcohort.models import benchmark_paper as paper
from smallcohort.models.model import Model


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
    monkeypatch.setattr(fingerprint, "_sources_read", set())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    source = "from sklearn.dummy import DummyClassifier\nimport own_helper\nclass Own(DummyClassifier): pass\n"

    def run(model_source, helper_source, restart=True):
        (tmp_path / "own_model.py").write_text(model_source)
        (tmp_path / "own_helper.py").write_text(helper_source)
        importlib.invalidate_caches()
        if restart:
            monkeypatch.setattr(smallcohort, "LOADED_AT", time.time())
            fingerprint.module_digest.cache_clear()
            fingerprint._describe.cache_clear()
        evaluate(problem(1), [Model("Own", importlib.import_module("own_model").Own())])
        return len(computed)

    assert [run(source, ""), run(source, ""), run(source + "x = 1", ""), run(source, "y = 2")] == [1, 1, 2, 3]
    time.sleep(0.05)  # file times are coarser than the clock
    assert [run(source, "y = 3", restart=False), run(source, "y = 3"), run(source, "y = 3")] == [4, 5, 5]


def test_our_own_modules_count_through_their_imports_and_plots_do_not():
    def reached(module):
        found, pending = set(), [module]
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += fingerprint._describe(name)[1]
        return found

    assert {"smallcohort.models.espa_kernels", "numba"} <= reached("smallcohort.models.espa")
    assert not any("plots" in name for name in reached("smallcohort.evaluation.loop"))
    assert "scikit_learn-" in fingerprint._describe("sklearn.svm")[0]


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
