"""The whole `smallcohort assess` command, from a cold cache, on a simulated school and a simulated nation."""

import os
import shutil
import sys
import tempfile
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import Row, cpu_seconds, report, run_command
from smallcohort.data.builtin import school
from smallcohort.data.reading.table import read_table
from smallcohort.data.roles import Roles, as_toml

FEATURES = 34
SIZES = 400, 350_000
ROUNDS = 9  # of the short run, whose median ratio counts
PROGRAM = Path(sys.executable).with_name("smallcohort")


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
    options = ["--outcome", "Final grade", "--pass-mark", 10, "--id", "Student ID", "--group", "Sex"]
    words = [PROGRAM, "assess", past, "--current", current, *options, "--out", folder / "report"]
    cache = os.environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}
    first = [run_command(words, env=cache).wall] if size == SIZES[0] else []
    runs = []
    for _ in range(ROUNDS if size == SIZES[0] else 1):
        shutil.rmtree(folder / "report", ignore_errors=True)
        runs.append((run_command(words), run_command([sys.executable, "-c", "import pandas, sklearn.ensemble"]).wall))
    usage, imports = sorted(runs, key=lambda pair: pair[0].wall / pair[1])[len(runs) // 2]
    reading = cpu_seconds(lambda: read_table(past))
    students = f"{size:,} simulated students in each year"
    return [
        *(Row(f"assess, {students}: first run, which compiles", wall, "s") for wall in first),
        Row(f"assess, {students}: over importing pandas and scikit-learn", usage.wall / imports, "x"),
        Row(f"assess, {students}: time", usage.wall, "s"),
        Row(f"assess, {students}: peak memory", usage.peak_gb, "GB"),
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
    options = ["--current", folder / "1.csv", "--outcome", "Final", "--pass-mark", 57, "--out", folder / "wide"]
    usage = run_command([PROGRAM, "assess", folder / "0.csv", *options])
    return Row("assess, 400 simulated students and 1,500 columns: time", usage.wall, "s")


def dated(folder: Path, students: int = 12_500, each: int = 200) -> list[Row]:
    """Two years of activity logs, with five million rows in all."""
    for year in range(2):
        random, ids = np.random.default_rng(year), np.char.mod(f"S{year}%05d", np.arange(students))
        keenness = random.gamma(4, size=students)
        roster = {"Student": ids} | (
            {} if year else {"Final": (10 * keenness + random.normal(20, 9, students)).round()}
        )
        pd.DataFrame(roster).to_csv(folder / f"students-{year}.csv", index=False)
        days = pd.date_range(f"{2025 + year}-09-01", periods=200).strftime("%d/%m/%Y")
        columns = {"Day": days, "Activity": ["quiz", "forum", "video", "page"], "Clicks": range(1, 20)}
        log = {name: random.choice(np.array(values), students * each) for name, values in columns.items()}
        log["Student"] = random.choice(ids, students * each, p=keenness / keenness.sum())
        pd.DataFrame(log).to_csv(folder / f"log-{year}.csv", index=False)
    records = {"file": "log-0.csv", "later": "log-1.csv", "student": "Student", "date": "Day", "item": "Activity"}
    roles = Roles("students-0.csv", "Final", later="students-1.csv", pass_mark=45, id="Student")
    roles = replace(
        roles, start=date(2025, 9, 1), later_start=date(2026, 9, 1), records=[records | {"value": "Clicks"}]
    )
    (folder / "cohort.toml").write_text(as_toml(roles))
    usage = run_command([PROGRAM, "assess", "--cohort", folder / "cohort.toml", "--out", folder / "report"])
    name = f"assess, {2 * students * each:,} simulated dated records"
    return [Row(f"{name}: time", usage.wall, "s"), Row(f"{name}: peak memory", usage.peak_gb, "GB")]


def other_uses(folder: Path, size: int) -> list[Row]:
    """A first year, several years, several courses, class pages and the review, each on `size` rows a year."""
    for year in range(3):
        table = school.students(size=size, seed=year).assign(Class=np.arange(size) % min(size // 25, 500))
        table.to_csv(folder / f"{year}.csv", index=False)
        enrolled = {"Student ID": np.arange(size) // 5, "Course": np.arange(size) % 5}
        table.assign(**enrolled).to_csv(folder / f"courses-{year}.csv", index=False)
    rule = ["--outcome", "Final grade", "--pass-mark", 10, "--id", "Student ID"]
    uses = {
        "a first year": ["--current", "2.csv"],
        "two past years": ["0.csv", "1.csv", "--current", "2.csv"],
        "five courses": ["courses-0.csv", "--current", "courses-1.csv", "--course", "Course"],
        "class pages": ["1.csv", "--current", "2.csv", "--by", "Class"],
    }
    commands = {f"assess, {use}": ["assess", *words, *rule, "--out", use] for use, words in uses.items()}
    commands["review"] = ["review", "class pages", "--outcomes", "2.csv"]
    return [
        Row(f"{name}, {size:,} simulated rows a year: time", run_command([PROGRAM, *words], cwd=folder).wall, "s")
        for name, words in commands.items()
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [wide(Path(folder)), *dated(Path(folder))]
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            rows += measure(size, Path(folder))
    for size in 400, 50_000:
        with tempfile.TemporaryDirectory() as folder:
            rows += other_uses(Path(folder), size)
    report("assess", rows)


if __name__ == "__main__":
    main()
