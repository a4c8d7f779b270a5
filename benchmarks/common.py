"""Measuring and reporting, shared by the benchmarks."""

import csv
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

RESULTS = Path(__file__).parent / "results"


class Row(NamedTuple):
    measure: str
    value: float
    unit: str = ""


class Usage(NamedTuple):
    wall: float
    cpu: float
    peak_gb: float


def cpu_seconds(function: Callable[[], Any]) -> float:
    """CPU time of one call, over all threads of this process."""
    start = time.process_time()
    function()
    return time.process_time() - start


def best_seconds(function: Callable[[], Any], calls: int = 1) -> float:
    """The least CPU time of a call over three rounds, after one call to load and compile."""
    function()
    return min(cpu_seconds(lambda: [function() for _ in range(calls)]) for _ in range(3)) / calls


def run_command(command: Sequence[Any], **options: Any) -> Usage:
    """Run a command, sampling the CPU time and the summed memory of it and all its descendants."""
    start, peak, cpu = time.perf_counter(), 0, {}
    with subprocess.Popen([str(word) for word in command], **options) as running:
        parent = psutil.Process(running.pid)
        while running.poll() is None:
            memory = 0
            with suppress(psutil.NoSuchProcess):
                for process in [parent, *parent.children(recursive=True)]:
                    memory += process.memory_info().rss
                    cpu[process.pid] = sum(process.cpu_times()[:2])
            peak = max(peak, memory)
            with suppress(subprocess.TimeoutExpired):
                running.wait(0.1)
    if running.returncode:
        raise subprocess.CalledProcessError(running.returncode, command)
    return Usage(time.perf_counter() - start, sum(cpu.values()), peak / 1e9)


def report(topic: str, rows: Sequence[Row]) -> None:
    """Print the rows and save them as `results/topic.csv`."""
    RESULTS.mkdir(exist_ok=True)
    rounded = [row._replace(value=float(f"{row.value:.4g}")) for row in rows]
    with (RESULTS / f"{topic}.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([Row._fields, *rounded])
    show(topic, rounded)


def show(topic: str, rows: Sequence[Row]) -> None:
    width = max(len(row.measure) for row in rows)
    print(f"\n{topic}")
    for row in rows:
        print(f"  {row.measure:{width}} {row.value:10g} {row.unit}")
