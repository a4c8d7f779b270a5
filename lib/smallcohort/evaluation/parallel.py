"""Run tasks on one core, all cores or a cluster, skipping those that the cache holds."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, closing, suppress
from typing import Any

import psutil
from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits

from smallcohort.evaluation.cache import Cache
from smallcohort.evaluation.fingerprint import Fingerprinter, edited_while_running
from smallcohort.evaluation.progress import track
from smallcohort.paths import output_folder


def compute(function: Callable[..., Any], tasks: Iterable[Sequence[Any]], label: str = "Computing") -> list[Any]:
    """`function(*task)` for each task, in order. Each result is stored as it arrives, so a stopped run resumes.

    Results are cached under the output folder; without one (see `paths.output_folder`) nothing is stored. Nor is
    anything once the code has been edited under a running kernel, where a key might not describe the code that runs.
    """
    fingerprint = Fingerprinter()
    keyed = [(fingerprint((function, tuple(task))), task) for task in tasks]
    folder = None if edited_while_running() else output_folder()
    cache: Cache | dict[str, Any] = Cache(folder / ".cache") if folder else {}
    results = {}
    for key, _ in keyed:
        with suppress(KeyError):
            results[key] = cache[key]
    if pending := {key: task for key, task in keyed if key not in results}:
        with _backend(len(pending)), closing(_finished(function, pending)) as finished:
            for key, result in track(finished, len(pending), label):
                cache[key] = results[key] = result
    return [results[key] for key, _ in keyed]


def compute_one(function: Callable[..., Any], *arguments: Any) -> Any:
    """One cached call."""
    return compute(function, [arguments])[0]


def _backend(tasks: int) -> AbstractContextManager[Any]:
    if scheduler := os.environ.get("SMALLCOHORT_SCHEDULER"):
        from smallcohort.evaluation.cluster import connect

        return connect(scheduler)
    jobs = int(os.environ.get("SMALLCOHORT_JOBS") or cpu_count())
    if jobs == 1 or tasks == 1:
        return threadpool_limits(1)  # one thread everywhere, so that sums round the same way for any number of jobs
    # No memory mapping: it would copy a user's data into a shared temporary folder.
    options = {"inner_max_num_threads": 1, "max_nbytes": None, "initializer": exit_with, "initargs": (os.getpid(),)}
    return parallel_config("loky", n_jobs=jobs, **options)


def _finished(function: Callable[..., Any], pending: dict[str, Sequence[Any]]) -> Generator[tuple[str, Any]]:
    calls = (delayed(_call)(key, function, task) for key, task in pending.items())
    yield from Parallel(return_as="generator_unordered")(calls)


def _call(key: str, function: Callable[..., Any], task: Sequence[Any]) -> tuple[str, Any]:
    return key, function(*task)


def exit_with(parent_id: int) -> None:
    """End this process when another ends, even if that one is killed and cannot tell us."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
