"""The notebooks: as committed, and as a reader runs and changes them."""

import ast
import re

import nbformat
import pytest
from lab import opened, prose, run_cells, shown

from smallcohort.compendium import runner
from smallcohort.errors import InputError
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


@every_notebook
def test_each_runs_in_jupyterlab_then_each_cell_again_then_the_code_it_offers(path, tmp_path, tmp_path_factory):
    notebook = opened(path.stem)
    cells = code_cells(notebook)
    offered = [code for cell in notebook.cells for code in re.findall(r"(?s)```python\n(.*?)```", cell.source)]
    (cache := tmp_path_factory.getbasetemp() / "cache").mkdir(exist_ok=True)
    (tmp_path / ".cache").symlink_to(cache)  # shared, as by `make lab`, so that notebooks reuse each other's searches
    # Backwards, so that each cell meets all that the later ones did. The first three only set up.
    ran = run_cells([*cells, *cells[:2:-1], *offered], tmp_path)
    first, again = ran[: len(cells)], ran[len(cells) : len(ran) - len(offered)]
    assert_clean(first)
    for cell, repeat in zip(first[:2:-1], again, strict=True):
        assert shown(repeat) == shown(cell), cell.source
    assert not re.search("Portuguese|Mathematics", prose(first).split("| Claim |")[0])
    assert "build/scratch" in prose(first)
    assert {each.name for each in tmp_path.iterdir()} == {"notebooks", "build", ".cache"}
    drawn = list((tmp_path / "build" / "scratch" / "figures" / path.stem).glob("*.png"))
    assert bool(drawn) == (path.stem != "10_findings")  # which draws the others' results, and here has none
    assert (tmp_path / "build" / "scratch" / ".gitignore").read_text() == "*\n"


@every_notebook
def test_each_refuses_a_number_that_is_none_by_its_name(path, tmp_path, monkeypatch):
    monkeypatch.setenv("SMALLCOHORT_OUT", str(tmp_path))
    imports, parameters, set_up = [cell.source for cell in code_cells(opened(path.stem))[:3]]
    exec(f"{imports}\n{parameters}", names := {})
    numbers = [name for name, value in runner.parameters_of(path).items() if type(value) in (int, float)]
    assert numbers
    for name in numbers:
        with pytest.raises(InputError, match=name):
            exec(set_up, names | {name: "ten"})


@every_notebook
def test_no_cell_packs_its_lines(path):
    def is_text(node):
        return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)

    for cell in code_cells(nbformat.read(path, 4)):
        for node in ast.walk(ast.parse(cell.source)):
            assert not isinstance(node, ast.NamedExpr | ast.AugAssign), cell.source
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
                assert not is_text(node.left) and not is_text(node.right), cell.source
