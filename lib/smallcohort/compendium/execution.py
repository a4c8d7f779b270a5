"""Execute one notebook with papermill in a fresh kernel of this interpreter, and clean it for saving."""

import logging
import os
import re
import sys
import tempfile
import threading
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from papermill.exceptions import PapermillExecutionError

from smallcohort import OBJECTS_BETWEEN_COLLECTIONS
from smallcohort.errors import InputError, MissingLibrary, NotebookFailed, Unavailable, Unsuitable
from smallcohort.settings import Settings

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_METADATA = {"kernelspec": _KERNEL, "language_info": {"name": "python"}}


def parameters_of(notebook: Path) -> dict[str, Any]:
    """The plain values that a notebook's parameters cell sets."""
    cells = [cell for cell in nbformat.read(notebook, 4).cells if "parameters" in cell.metadata.get("tags", [])]
    values: dict[str, Any] = {}
    for cell in cells:
        try:
            exec(cell.source, {}, values)
        except Exception as error:
            raise InputError(f"The parameters of {notebook.stem} must be plain values: {error}.") from error
    return values


def execute(source: Path, parameters: Mapping[str, Any], settings: Settings, stop: threading.Event | None) -> str:
    """Run a notebook, and return it as text with nothing that varies between runs. Setting `stop` ends the kernel.

    An `InputError` or `Unsuitable` raised in a cell is raised here as such; anything else as `NotebookFailed`.
    """
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="papermill|nbformat|nbclient|jupyter_client")
    warnings.filterwarnings("ignore", "Proactor event loop")  # on Windows, pyzmq announces a way round it that works
    notebook = nbformat.read(source, 4)
    notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", [])]
    notebook.metadata = _METADATA
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = []

    temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # Windows may hold a dying kernel's file
    with temporary as scratch:
        # Only the notebook's code passes through the temporary folder, never its output.
        nbformat.write(nbformat.from_dict(notebook), copy := Path(scratch) / source.name)
        try:
            executed = papermill.execute_notebook(
                str(copy),
                None,
                dict(parameters),
                progress_bar=False,
                kernel_manager_class=_manager(settings.as_environment(), Path(scratch), stop),
                shutdown_kernel="immediate",
            )
        except PapermillExecutionError as error:
            raise _explained(source, error) from None
        except DeadKernelError:
            raise NotebookFailed(f"The kernel of {source.stem} died. If memory ran out, try --jobs 1.") from None
    if any(cell.cell_type == "code" and cell.source and not cell.execution_count for cell in executed.cells):
        raise KeyboardInterrupt  # papermill returns what it has when it is interrupted
    return nbformat.writes(_cleaned(executed)) + "\n"


def channel(folder: Path) -> dict[str, str]:
    """How to talk to a kernel: if possible by sockets in a private folder, since a port can be taken meanwhile."""
    fits = os.name == "posix" and len(bytes(folder)) < 90  # a socket's path is short
    return {"transport": "ipc", "ip": str(folder / "kernel")} if fits else {}


def _manager(variables: Mapping[str, str], scratch: Path, stop: threading.Event | None) -> type:
    class OwnKernel(AsyncKernelManager):
        """Ignores installed kernels, which may belong to another environment."""

        def __init__(self, **options: Any) -> None:
            super().__init__(**options, **channel(scratch), kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
            collecting = f"--IPKernelApp.exec_lines=__import__('gc').set_threshold({OBJECTS_BETWEEN_COLLECTIONS})"
            options["extra_arguments"] = [*options.get("extra_arguments", []), "--log-level=CRITICAL", collecting]
            await super().start_kernel(**options, env={**os.environ, **threads, **variables})
            if stop is not None:
                kernel = self.provisioner.process  # type: ignore[union-attr]
                threading.Thread(target=lambda: stop.wait() and kernel.kill(), daemon=True).start()

    return OwnKernel


def _explained(source: Path, error: PapermillExecutionError) -> Exception:
    for kind in (Unsuitable, Unavailable, MissingLibrary, InputError):
        if error.ename == kind.__name__:
            return kind(error.evalue)
    trace = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))  # without its colours
    return NotebookFailed(f"{trace}\n{source.stem} failed in cell [{error.exec_count}]: {error.ename}: {error.evalue}")


def _cleaned(notebook: Any) -> Any:
    """Drop times, random ids and emptied progress bars. Warnings go to the terminal instead of the page."""
    notebook.metadata = nbformat.from_dict(_METADATA)
    notebook.nbformat_minor = 5
    for position, cell in enumerate(notebook.cells):
        cell.id = f"cell-{position}"
        cell.metadata = nbformat.from_dict({"tags": cell.metadata.tags} if cell.metadata.get("tags") else {})
        kept: list[Any] = []
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr":
                print(output.text, end="", file=sys.stderr)
            elif output.get("name") == "stdout" and kept and kept[-1].get("name") == "stdout":
                kept[-1].text += output.text
            elif output.get("data") != {}:
                kept.append(output)
        if cell.cell_type == "code":
            cell.outputs = kept
    return notebook
