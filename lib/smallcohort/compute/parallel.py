"""Run tasks on one core, all cores or a cluster, skipping those that the cache holds."""

import gc
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky import process_executor
from threadpoolctl import threadpool_limits

from smallcohort import OBJECTS_BETWEEN_COLLECTIONS
from smallcohort.compute.cache import open_cache
from smallcohort.compute.fingerprint import Fingerprinter, live_state
from smallcohort.compute.progress import Progress, reporting_compilation

_SECONDS_BETWEEN_NOTEBOOKS = 2
States = tuple[tuple[str, str], ...]


class _OtherState(Exception):
    """A worker imports modules afresh, and so lacks what a notebook has set in one."""


def compute(function: Callable[..., Any], tasks: Iterable[Sequence[Any]], label: str = "Computing") -> list[Any]:
    """`function(*task)` for each task, in order. Each result is stored as it arrives, so a stopped run resumes.

    Results are cached under the output folder; without one (see `paths.output_folder`) nothing is stored. Nor is
    anything once the code has been edited under a running kernel, where a key might not describe the code that runs.
    """
    fingerprint = Fingerprinter()
    keyed = [(fingerprint((function, tuple(task))), task) for task in tasks]
    stored, results = open_cache(), {}
    for key, _ in keyed:
        with suppress(KeyError):
            results[key] = stored[key]
    pending = {key: task for key, task in keyed if key not in results}

    def run(backend: Callable[[int], AbstractContextManager[Any]], states: States) -> None:
        while waiting := [key for key in pending if key not in results]:
            keys = _at_this_share(waiting)
            calls = (delayed(_call)(key, function, pending[key], states, progress.flag) for key in keys)
            with backend(len(waiting)):
                for key, result in Parallel(return_as="generator_unordered")(calls):
                    stored[key] = results[key] = result
                    progress.advance()

    with Progress(label, len(pending), reused=len(results)) as progress:
        try:
            run(_backend, tuple(fingerprint.states.items()))
        except _OtherState as changed:
            progress.label += f" on one core, as {changed} was changed here"
            run(lambda _: _workers(1), ())
    return [results[key] for key, _ in keyed]


def compute_one(function: Callable[..., Any], *arguments: Any) -> Any:
    """One cached call."""
    return compute(function, [arguments])[0]


def on_this_machine(function: Callable[..., Any], tasks: Sequence[Sequence[Any]], jobs: int) -> list[Any]:
    """`function(*task)` for each task, in up to `jobs` threads, with nothing stored and nothing sent to a cluster."""
    with _workers(1), ThreadPoolExecutor(min(jobs, _cores())) as pool:
        return list(pool.map(lambda task: function(*task), tasks))


def in_workers(function: Callable[..., Any], tasks: Sequence[Sequence[Any]]) -> list[Any]:
    """The same in a process for each core, for work that holds Python's lock."""
    with _workers(_cores()):
        return Parallel()(delayed(function)(*task) for task in tasks)


def _cores() -> int:
    """The cores for this process. Notebooks that run side by side share them."""
    return max(1, int(os.environ.get("SMALLCOHORT_JOBS") or cpu_count()) // _notebooks())


def _notebooks() -> int:
    """How many are running, each with a folder on the stage."""
    stage = os.environ.get("SMALLCOHORT_STAGE")
    return max(1, len(list(Path(stage).parent.glob("*")))) if stage else 1


def _at_this_share(keys: list[str]) -> Iterator[str]:
    """The keys, until a notebook beside this one ends and none follows. The rest can then have its cores too."""
    beside = _notebooks()
    for key in keys:
        yield key
        if _notebooks() < beside:
            changed = Path(os.environ["SMALLCOHORT_STAGE"]).parent.stat().st_mtime
            if time.time() - changed > _SECONDS_BETWEEN_NOTEBOOKS:
                return


def _backend(tasks: int) -> AbstractContextManager[Any]:
    if scheduler := os.environ.get("SMALLCOHORT_SCHEDULER"):
        from smallcohort.compute.cluster import connect

        return connect(scheduler)
    return _workers(_cores() if tasks > 1 else 1)


def _workers(jobs: int) -> AbstractContextManager[Any]:
    if jobs == 1:
        return threadpool_limits(1)  # one thread everywhere, so that sums round the same way for any number of jobs
    # No memory mapping: it would copy a user's data into a shared temporary folder.
    options = {"inner_max_num_threads": 1, "max_nbytes": None, "initializer": _start_worker, "initargs": (os.getpid(),)}
    return parallel_config("loky", n_jobs=jobs, **options)


def _call(key: str, function: Callable[..., Any], task: Sequence[Any], states: States, flag: str) -> tuple[str, Any]:
    _check(states)
    with reporting_compilation(flag):
        return key, function(*task)


@cache
def _check(states: States) -> None:
    for module, state in states:
        with suppress(ImportError):
            if live_state(module) == state:
                continue
        raise _OtherState(module)


def _start_worker(parent_id: int) -> None:
    # loky restarts a worker that grows by 300 MB, taking it for a leak. Importing JAX does that.
    process_executor._MAX_MEMORY_LEAK_SIZE = 2 * 10**9
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    exit_with(parent_id)


def exit_with(parent_id: int) -> None:
    """End this process when another ends, even if that one is killed and cannot tell us."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
