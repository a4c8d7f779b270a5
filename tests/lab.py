"""Running a notebook as JupyterLab does: in its own folder, under a stock kernel, without the runner."""

import ast
import os
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from smallcohort.compendium.execution import channel
from smallcohort.compendium.runner import DEMO, find_notebooks


def opened(number, **parameters):
    """A notebook, with the demo's parameters and then these typed at the end of its parameters cell."""
    notebook = nbformat.read(find_notebooks([number])[0], 4)
    [cell] = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    cell.source += "".join(f"\n{name} = {value!r}" for name, value in (DEMO | {"splits": 2} | parameters).items())
    return notebook


def defined_in(number, name):
    """A function that a notebook defines, beside that notebook's imports and parameters."""
    imports, parameters, *cells = [cell.source for cell in opened(number).cells if cell.cell_type == "code"]
    nodes = [node for cell in cells for node in ast.parse(cell).body if isinstance(node, ast.FunctionDef)]
    exec("\n".join([imports, parameters, *map(ast.unparse, nodes)]), names := {})
    return names[name]


def run_cells(cells, folder, **variables):
    """The code cells, run in order from `folder/notebooks`, with their outputs."""
    (folder / "notebooks").mkdir(parents=True, exist_ok=True)
    cells = [nbformat.v4.new_code_cell(cell) if isinstance(cell, str) else deepcopy(cell) for cell in cells]
    notebook = nbformat.v4.new_notebook()
    notebook.cells = [cell for cell in cells if cell.cell_type == "code"]
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    with TemporaryDirectory() as sockets:
        manager = AsyncKernelManager(**channel(Path(sockets)), kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        client = NotebookClient(notebook, manager, resources={"metadata": {"path": str(folder / "notebooks")}})
        return client.execute(env=os.environ | threads | variables, cleanup_kc=True).cells


def shown(cell):
    """What a cell displays, without its progress lines."""
    found = [output.get("data") or output.get("text") for output in cell.outputs]
    return [each for each in found if each and not (list(each) == ["text/plain"] and " reused, " in each["text/plain"])]


def prose(cells):
    return " ".join(output.get("data", {}).get("text/markdown", "") for cell in cells for output in cell.outputs)
