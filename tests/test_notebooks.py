"""The notebooks: as committed, and as a reader runs and changes them."""

import re
from types import SimpleNamespace

import nbformat
import pytest
from lab import opened, prose, run_cells, shown

from smallcohort.compendium import runner
from smallcohort.compute.fingerprint import Fingerprinter
from smallcohort.models import benchmark_paper
from smallcohort.paths import PROJECT

every_notebook = pytest.mark.parametrize("path", runner.find_notebooks(), ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def assert_clean(cells):
    assert not any(
        output.output_type == "error" or output.get("name") == "stderr" for cell in cells for output in cell.outputs
    )
    assert "**In brief.**" in prose(cells)
    assert not re.search(r"\bnan\b", prose(cells))


@every_notebook
def test_each_is_committed_as_the_full_protocol_ran_it(path):
    cells = code_cells(nbformat.read(path, 4))
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert_clean(cells)
    assert (PROJECT / "results" / path.stem / runner.PROTOCOL).exists()
    assert runner._departure([path], None, False) == ""
    assert max(cell.source.count("\n") for cell in cells[1:]) < 15


@every_notebook
def test_each_runs_in_jupyterlab_writes_only_scratch_and_any_cell_can_run_again(path, tmp_path, tmp_path_factory):
    cells = code_cells(opened(path.stem))
    cache = str(tmp_path_factory.getbasetemp() / "cache")  # shared, so that notebooks reuse each other's searches
    # Backwards, so that each cell meets all that the later ones did. The first three only set up.
    ran = run_cells([*cells, *cells[:2:-1]], tmp_path, SMALLCOHORT_CACHE=cache)
    first, again = ran[: len(cells)], ran[len(cells) :]
    assert_clean(first)
    for cell, repeat in zip(first[:2:-1], again, strict=True):
        assert shown(repeat) == shown(cell), cell.source
    assert not re.search("Portuguese|Mathematics", prose(first).split("| Claim |")[0])
    assert "build/scratch" in prose(first)
    assert {each.name for each in tmp_path.iterdir()} == {"notebooks", "build"}
    drawn = list((tmp_path / "build" / "scratch" / "figures" / path.stem).glob("*.png"))
    assert bool(drawn) == (path.stem != "10_findings")  # which draws the others' results, and here has none
    assert (tmp_path / "build" / "scratch" / ".gitignore").read_text() == "*\n"


def test_02_spells_out_the_models_that_03_and_06_import():
    names = {"study": SimpleNamespace(own_models=[])}
    cells = [cell.source for cell in code_cells(opened("02"))]
    for source in [cells[0], *(each for each in cells if "= Model(" in each or each.startswith("added"))]:
        exec(re.sub(r"(?m)^study\..*", "", source), names)
    expected = [*benchmark_paper.PAPER_MODELS, benchmark_paper.XGBOOST, benchmark_paper.CATBOOST]
    assert Fingerprinter()(names["papers"] + names["added"]) == Fingerprinter()(expected)
