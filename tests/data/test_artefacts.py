"""A count that was not kept for students who left is found. Work that they really missed is not."""

import numpy as np
import pandas as pd
import pytest

from smallcohort import EarlyWarning
from smallcohort.data.screening.artefacts import find_artefacts


def school(seed):
    random = np.random.default_rng(seed)
    ability, left = random.normal(size=300), random.random(300) < 0.08
    table = pd.DataFrame(
        {
            "Absences": random.poisson(np.exp(0.3 - 0.4 * ability)),
            "Quiz": (3 + 2.5 * ability + random.normal(size=300)).round().clip(0, 10),
            **{f"Noise {number}": random.integers(3, size=300) for number in range(20)},
        }
    )
    return table, pd.Series((11 + 3 * ability + random.normal(size=300)).round().clip(1, 20)).mask(left, 0), left


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("column", ["Absences", "Quiz", None])
def test_only_a_value_that_is_no_bad_sign_in_others_is_an_artefact(column, seed):
    table, grade, left = school(seed)
    if column:
        table.loc[left, column] = 0
    assert find_artefacts(table, grade)["column"].tolist() == ["Absences"] * (column == "Absences")


def test_the_early_warning_does_not_learn_from_one():
    table, grade, left = school(0)
    table.loc[left, ["Absences", "Quiz"]] = 0
    years = EarlyWarning("Final", 10).prepare(table.assign(Final=grade))
    assert set(years.left_out) - set(years.withheld) == {"Absences"}
    assert f"It is 0 for all {left.sum()} students" in years.left_out["Absences"]
