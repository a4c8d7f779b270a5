"""Send joblib's tasks to a Dask scheduler. Each task carries its own data, so workers need no shared disk."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from typing import Any

import cloudpickle
from joblib import ParallelBackendBase, parallel_config
from joblib.parallel import AutoBatchingMixin
from threadpoolctl import threadpool_limits

from smallcohort import loaded
from smallcohort.errors import InputError

CONNECT_SECONDS = 3
WORKER_SECONDS = 10
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "jax", "catboost", "shap")


@contextmanager
def connect(address: str) -> Iterator[None]:
    """Within this block, `joblib.Parallel` runs on the workers of the Dask scheduler at `address`."""
    try:
        import dask
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask: pip install 'smallcohort[cluster]'.") from error

    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # failures are raised, once, as errors
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "100GB"}):
        try:
            with ThreadPoolExecutor(1) as aside:  # a notebook's own thread already runs an event loop
                aside.submit(asyncio.run, _greet(address)).result()
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler`, and give the address "
                "that it prints, in the form tcp://HOST:PORT."
            ) from error
        with Client(address, timeout=WORKER_SECONDS, set_as_default=False) as client:
            try:
                client.wait_for_workers(1, timeout=WORKER_SECONDS)
            except TimeoutError as error:
                raise InputError(f"The scheduler has no workers. Start some with `dask worker {address}`.") from error
            with parallel_config(_Backend(client), n_jobs=-1):
                yield


async def _greet(address: str) -> None:
    """A Dask client would wait for ever on a port that accepts a connection and then says nothing."""
    from distributed import Security, comm

    security = Security().get_connection_args("client")
    connection = await asyncio.wait_for(comm.connect(address, **security), CONNECT_SECONDS)
    await connection.close()


class _Backend(AutoBatchingMixin, ParallelBackendBase):
    """joblib's own Dask backend parks large arguments on one worker, and they die with it.

    Here the arguments are part of the task, which the scheduler keeps, so it can give a lost task to another worker.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__()
        self.client = client

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, sum(self.client.nthreads().values()))  # with 1, joblib would run the tasks here

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Any:
        future = self.client.submit(_run, cloudpickle.dumps(func), installation(), pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        try:
            return future.result()
        except CancelledError as error:
            raise InputError("The scheduler went away. Finished work is kept: run again to resume.") from error


def installation() -> dict[str, str]:
    """What a worker must share with the client, whose cache files every result under its own code and versions."""
    code = loaded.COMPUTING.digest[:12] if loaded.COMPUTING.is_current() else "with code that was edited while it ran"
    return {"smallcohort": code} | _versions()


@cache
def _versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _LIBRARIES}


def _run(task: bytes, expected: dict[str, str]) -> Any:
    """On a worker: check the installation, then run a batch of calls on one thread, as a local run does."""
    for name, found in installation().items():
        if found != expected[name]:
            raise InputError(
                f"A worker has {name} {found} and this machine {expected[name]}. "
                "Install the same on both, and restart the worker."
            )
    calls = cloudpickle.loads(task)
    with threadpool_limits(1):
        return calls()
