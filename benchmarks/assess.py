"""The whole `smallcohort assess` command, from a cold cache, on a simulated school and a simulated nation."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import Row, cpu_seconds, report, run_command
from smallcohort.data.builtin import school
from smallcohort.data.reading.table import read_table

FEATURES = 34
TARGETS = {400: ("at most 15", ""), 350_000: ("at most 180", "at most 4")}


def year_group(size: int, seed: int) -> pd.DataFrame:
    """Simulated students with an id, a group to audit, an outcome and 34 features."""
    table = school.students(size=size, seed=seed)
    random = np.random.default_rng(seed)
    for number in range(FEATURES + 3 - table.shape[1]):
        noise = random.normal(50, 15, size).round(1) if number % 2 else random.choice(list("pqrstu"), size)
        table[f"Survey {number + 1}"] = noise
    return table


def measure(size: int, folder: Path) -> list[Row]:
    past, current = folder / "last-year.csv", folder / "this-year.csv"
    year_group(size, seed=0).to_csv(past, index=False)
    year_group(size, seed=1).drop(columns="Final grade").to_csv(current, index=False)
    program = Path(sys.executable).with_name("smallcohort")
    options = ["--outcome", "Final grade", "--pass-mark", 10, "--id", "Student ID", "--group", "Sex"]
    words = [program, "assess", past, "--current", current, *options, "--out", folder / "report"]
    usage = run_command(words, env=os.environ | {"SMALLCOHORT_JOBS": ""})  # the default: two workers
    reading = cpu_seconds(lambda: read_table(past))
    students = f"{size:,} simulated students in each year"
    return [
        Row(f"assess, {students}: time", usage.wall, "s", TARGETS[size][0]),
        Row(f"assess, {students}: peak memory", usage.peak_gb, "GB", TARGETS[size][1]),
        Row(f"read_table, {size:,} rows: CPU time", reading, "s"),
        Row(f"read_table, {size:,} rows: over pandas.read_csv", reading / cpu_seconds(lambda: pd.read_csv(past)), "x"),
    ]


def wide(folder: Path) -> Row:
    """400 students a year, with 1,500 columns of marks of which ten tell."""
    for seed in range(2):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.normal(60, 12, (400, 1500)).round()).add_prefix("Task ")
        final = {} if seed else {"Final": (table.iloc[:, :10].mean(axis=1) + random.normal(0, 2, 400)).round()}
        table.join(pd.DataFrame(final)).to_csv(folder / f"{seed}.csv", index=False)
    options = ["--current", folder / "1.csv", "--outcome", "Final", "--pass-mark", 57, "--out", folder / "report"]
    usage = run_command([Path(sys.executable).with_name("smallcohort"), "assess", folder / "0.csv", *options])
    return Row("assess, 400 simulated students and 1,500 columns: time", usage.wall, "s", "at most 20")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [wide(Path(folder))]
    for size in TARGETS:
        with tempfile.TemporaryDirectory() as folder:
            rows += measure(size, Path(folder))
    report("assess", rows)


if __name__ == "__main__":
    main()
