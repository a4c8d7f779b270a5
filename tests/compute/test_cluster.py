"""A real scheduler and two real workers, each its own process in its own folder, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from smallcohort.compute import cluster
from smallcohort.compute.parallel import compute
from smallcohort.data.cohort import load_cohort
from smallcohort.data.encoding import TableEncoder
from smallcohort.errors import InputError
from smallcohort.evaluation.loop import Problem, evaluate
from smallcohort.evaluation.splits import holdouts
from smallcohort.models.model import Model

distributed = pytest.importorskip("distributed")


class Processes(ExitStack):
    """Starts `dask` commands, and ends each when the block closes."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.started = folder, []

    def start(self, *arguments):
        home = self.folder / str(len(self.started))
        home.mkdir()
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SMALLCOHORT_")}
        environment["DASK_TEMPORARY_DIRECTORY"] = str(home)
        process = self.enter_context(subprocess.Popen(command, cwd=home, env=environment, stderr=subprocess.DEVNULL))
        self.callback(process.kill)
        self.started.append(process)
        return home

    def scheduler(self):
        announcement = self.start("scheduler", "--port", "0", "--scheduler-file", "address.json") / "address.json"
        for _ in range(600):
            if announcement.exists() and announcement.read_text().endswith("}"):
                return json.loads(announcement.read_text())["address"]
            time.sleep(0.1)
        raise TimeoutError("The scheduler did not start.")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("cluster")) as processes:
        processes.address = processes.scheduler()
        for _ in range(2):
            processes.start("worker", processes.address, "--nthreads", "1", "--no-nanny")
        with distributed.Client(processes.address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield processes


@pytest.fixture
def workers(running, monkeypatch):
    monkeypatch.setenv("SMALLCOHORT_SCHEDULER", running.address)
    return running.started[1:]


def scores():
    cohort = load_cohort("simulated")
    problem = Problem({}, cohort.features, cohort.at_risk, holdouts(cohort.at_risk, 6))
    model = Model("Logistic", LogisticRegression(), {"C": [0.01, 1]}, prepare=TableEncoder(scale="standard"))
    return evaluate(problem, [model]).scores


def test_scores_equal_a_local_runs_and_only_the_client_keeps_a_cache(running, monkeypatch, tmp_path):
    local = scores()
    monkeypatch.setenv("SMALLCOHORT_SCHEDULER", running.address)
    monkeypatch.setenv("SMALLCOHORT_OUT", str(tmp_path))
    pd.testing.assert_frame_equal(scores(), local, check_exact=True)
    assert len(list(tmp_path.glob(".cache/*/*"))) == 6
    assert not list(running.folder.rglob(".cache"))


def test_a_tasks_error_reaches_the_client(workers):
    with pytest.raises(ValueError, match="invalid literal"):
        compute(int, [("1",), ("x",)])


def test_a_worker_with_other_code_is_refused(workers, monkeypatch):
    other = cluster.installation() | {"smallcohort": "other"}
    monkeypatch.setattr(cluster, "installation", lambda: other)
    with pytest.raises(InputError, match="A worker has smallcohort"):
        compute(abs, [(-1,)])


def test_killing_a_worker_mid_run_loses_nothing(workers):
    victim, survivor = (worker.pid for worker in workers)

    def task(table, number):
        if os.getpid() == victim:
            os.kill(victim, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        time.sleep(0.05)
        return os.getpid(), table[number].sum()

    table = np.arange(240_000.0).reshape(24, -1)  # large enough that joblib's own backend would leave it on a worker
    results = compute(task, [(table, number) for number in range(24)])
    assert workers[0].wait(10) != 0
    assert results == [(survivor, row.sum()) for row in table]


def test_losing_the_scheduler_mid_run_is_a_clear_error(running, workers):
    def task(scheduler):
        os.kill(scheduler, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        time.sleep(5)

    with pytest.raises(InputError, match="went away"):
        compute(task, [(running.started[0].pid,)])


def test_a_scheduler_without_workers_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.3)
    with Processes(tmp_path) as processes, pytest.raises(InputError, match="no workers"):
        cluster.connect(processes.scheduler()).__enter__()


@pytest.mark.parametrize("silent", [False, True])
def test_an_unreachable_scheduler_is_refused(silent, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if silent:
            own.listen()
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at '{address}'"), cluster.connect(address):
            pass


@pytest.mark.parametrize("address", ["tpc://127.0.0.1:1", "tcp://127.0.0.1:port", "tcp://127.0.0.1"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InputError, match="tcp://HOST:PORT"), cluster.connect(address):
        pass
