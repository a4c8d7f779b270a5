"""Run the named benchmarks, or all of them, each in a process of its own. `saved` prints the last results instead."""

import csv
import subprocess
import sys

from benchmarks.common import RESULTS, Row, show

TOPICS = [
    "eight_models",
    "stand_ins",
    "explain",
    "boruta",
    "marks_rule",
    "first_year",
    "risk_model",
    "leaderboard",
    "estimators",
    "scale",
    "assess",
    "new_year",
    "own_study",
    "commands",
]


def main(topics: list[str]) -> None:
    if topics == ["saved"]:
        for topic in TOPICS:
            with (RESULTS / f"{topic}.csv").open(encoding="utf-8") as file:
                show(topic, [Row(**row | {"value": float(row["value"])}) for row in csv.DictReader(file)])
        return
    if unknown := set(topics) - set(TOPICS):
        raise SystemExit(f"There is no benchmark {unknown.pop()!r}. Choose from {', '.join(TOPICS)}, or saved.")
    for topic in topics or TOPICS:
        subprocess.run([sys.executable, "-m", f"benchmarks.{topic}"], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
