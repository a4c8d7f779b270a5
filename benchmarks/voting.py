"""`WeightedVotingRegressor` with its default members, at the usual size and at ten times it."""

from functools import partial

from threadpoolctl import threadpool_limits

from benchmarks.common import Row, cpu_seconds, report
from smallcohort import WeightedVotingRegressor, load_cohort


def fit_seconds(size: int, cv: int = 5) -> float:
    school = load_cohort("simulated", size=size)
    return cpu_seconds(partial(WeightedVotingRegressor(cv=cv).fit, school.features, school.grade))


if __name__ == "__main__":
    with threadpool_limits(1):
        fit_seconds(50, cv=2)  # loads the libraries and the compiled forest
        usual, large = fit_seconds(500), fit_seconds(5000)
    report(
        "voting",
        [
            Row("Fit 500 simulated students", usual, "CPU s"),
            Row("Fit 5,000 simulated students", large, "CPU s"),
            Row("Growth for ten times the rows", large / usual, "x"),
        ],
    )
