"""Wall time and peak memory of the commands that make calls, on all cores. Everything goes to `build/bench/`."""

import shutil
import subprocess
import sys

from benchmarks.common import Row, Usage, report, run_command
from smallcohort.paths import PROJECT

FOLDER = PROJECT / "build" / "bench"
MODEL_FILE = """
from sklearn.linear_model import LogisticRegression
from smallcohort.data import TableEncoder
from smallcohort.models import Model

MODELS = [Model("Logistic", LogisticRegression(), prepare=TableEncoder(scale="standard"))]
"""


def smallcohort(*arguments: object) -> Usage:
    return run_command([sys.executable, "-m", "smallcohort", *arguments], stdout=subprocess.DEVNULL)


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    (FOLDER / "mine.py").write_text(MODEL_FILE)

    public = "--out", FOLDER / "public"
    cold = smallcohort("run", *public)
    warm, demo = smallcohort("run", *public), smallcohort("run", "--demo", "--out", FOLDER / "demo")
    entry = smallcohort("benchmark", "--model", FOLDER / "mine.py", "--out", FOLDER / "entry")
    rows = [
        Row("make all, empty cache", cold.wall / 60, "min"),
        Row("Its CPU time", cold.cpu / 60, "min"),
        Row("Peak memory of all processes", cold.peak_gb, "GB"),
        Row("make all, nothing changed", warm.wall / 60, "min"),
        Row("make demo", demo.wall / 60, "min"),
        Row("make figures", smallcohort("figures", *public).wall, "s"),
        Row("make site", smallcohort("site", *public).wall, "s"),
        Row("smallcohort benchmark --model, a logistic regression", entry.wall, "s"),
        Row("smallcohort benchmark --export", smallcohort("benchmark", "--export", FOLDER / "splits").wall, "s"),
        Row("smallcohort example", smallcohort("example", FOLDER / "school").wall, "s"),
        Row("smallcohort latex", smallcohort("latex", PROJECT / "results/11_many_schools/ranks.csv").wall, "s"),
        Row("smallcohort --help", smallcohort("--help").wall, "s"),
    ]
    report("commands", rows)


if __name__ == "__main__":
    main()
