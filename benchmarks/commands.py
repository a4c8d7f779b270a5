"""Wall time and peak memory of the commands that make calls, on all cores. Everything goes to `build/bench/`."""

import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.common import Row, Usage, report, run_command
from smallcohort.compendium.runner import find_notebooks
from smallcohort.data.roles import BUILT_IN
from smallcohort.paths import PROJECT

FOLDER = PROJECT / "build" / "bench"
COLD_LIMITS = {"02": "about 240", "03": "120", "04": "180", "05": "150", "06": "300", "07": "150", "08": "180"}


def smallcohort(*arguments: object) -> Usage:
    return run_command([sys.executable, "-m", "smallcohort", *arguments], stdout=subprocess.DEVNULL)


def each_notebook(out: Path, *options: object) -> dict[str, Usage]:
    return {path.name[:2]: smallcohort("run", path.name[:2], "--out", out, *options) for path in find_notebooks()}


def total(usages: dict[str, Usage]) -> float:
    return sum(usage.wall for usage in usages.values())


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    larger = FOLDER / "larger.toml"
    larger.write_text((BUILT_IN / "simulated.toml").read_text().replace("size = 400", "size = 4000"))

    cold, warm = each_notebook(FOLDER / "public"), each_notebook(FOLDER / "public")
    demo = each_notebook(FOLDER / "demo", "--demo")
    tenfold = each_notebook(FOLDER / "larger", "--cohort", larger, "--splits", 3)
    rows = [
        Row("make all, empty cache", total(cold) / 60, "min", "at most 20, aiming at 10"),
        Row("make all, warm cache", total(warm) / 60, "min", "at most 3"),
        Row("make all, peak memory of all processes", max(usage.peak_gb for usage in cold.values()), "GB", "under 4"),
        Row("make demo", total(demo) / 60, "min", "at most 3"),
        Row("make figures", smallcohort("figures", "--out", FOLDER / "public").wall, "s", "at most 60"),
        Row("make site", smallcohort("site", "--out", FOLDER / "public").wall, "s"),
        Row("smallcohort --help", smallcohort("--help").wall, "s", "under 0.5"),
        Row("Ten times the students, peak memory", max(usage.peak_gb for usage in tenfold.values()), "GB", "under 4"),
    ]
    for number in cold:
        rows += [
            Row(f"{number}, empty cache", cold[number].wall, "s", COLD_LIMITS.get(number, "")),
            Row(f"{number}, warm cache", warm[number].wall, "s", "under 20" if number == "02" else ""),
            Row(f"{number}, demo with 400 students", demo[number].wall, "s"),
            Row(f"{number}, demo with 4,000 students over 400", tenfold[number].wall / demo[number].wall, "x"),
        ]
    report("commands", rows)


if __name__ == "__main__":
    main()
