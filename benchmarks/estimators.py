"""CPU time of each public estimator with its defaults, and of reading a file, at the usual size and at ten times it."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.common import Row, cpu_seconds, report
from smallcohort import (
    BorutaSelector,
    ESPAClassifier,
    RiskModel,
    SkillEncoder,
    WeightedVotingRegressor,
    load_cohort,
    read_table,
)
from smallcohort.data.builtin import school

USUAL, SEED = 500, 7  # a year group that nothing was tuned on


def tasks(size: int, folder: str) -> dict[str, Callable[[], object]]:
    cohort, path = load_cohort("simulated", size=size, seed=SEED), Path(folder) / "marks.csv"
    X, answers = cohort.features, school.answers(size, SEED).drop(columns=school.ID)
    skills = SkillEncoder(school.skill_map(size, SEED), correct=["Correct"], wrong=["Wrong", "Omitted"])
    cohort.table.to_csv(path, index=False)
    return {
        "read_table": lambda: read_table(path),
        "SkillEncoder": lambda: skills.fit_transform(answers),
        "ESPAClassifier": lambda: ESPAClassifier(random_state=0).fit(X, cohort.at_risk),
        "RiskModel": lambda: RiskModel(pass_mark=10, random_state=0).fit(X, cohort.grade),
        "BorutaSelector": lambda: BorutaSelector(random_state=0).fit(X, cohort.grade),
        "WeightedVotingRegressor": lambda: WeightedVotingRegressor().fit(X, cohort.grade),
    }


def main() -> None:
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        _warm_up, usual, large = (
            {name: cpu_seconds(task) for name, task in tasks(size, folder).items()} for size in (100, USUAL, 10 * USUAL)
        )
    rows = []
    for name, seconds in usual.items():
        rows.append(Row(f"{name}, {USUAL} simulated students", seconds, "CPU s"))
        rows.append(Row(f"{name}, ten times as many", large[name] / seconds, "x"))
    report("estimators", rows)


if __name__ == "__main__":
    main()
