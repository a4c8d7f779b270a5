import threading
from pathlib import Path

import pytest

from smallcohort.compendium.schedule import run_in_turn

NOTEBOOKS = [Path(f"{number:02}_study.ipynb") for number in range(1, 14)]


@pytest.mark.parametrize("lanes", [1, 2])
def test_a_notebook_waits_for_those_whose_work_it_reads(lanes):
    ended, seen = [], {}

    def work(notebook, stop):
        seen[notebook.name[:2]] = set(ended)
        ended.append(notebook.name[:2])

    run_in_turn(NOTEBOOKS, work, lanes)
    assert sorted(ended) == [each.name[:2] for each in NOTEBOOKS]
    assert "02" in seen["03"] & seen["06"]
    assert seen["10"] == set(ended) - {"10", "13"}
    assert ended[-1] == "13"


def test_a_failure_stops_the_notebook_beside_it_and_starts_no_other():
    both, stopped = threading.Barrier(2, timeout=30), []

    def work(notebook, stop):
        both.wait()
        if notebook.name.startswith("02"):
            raise ZeroDivisionError
        stopped.append(stop.wait(30))

    with pytest.raises(ZeroDivisionError):
        run_in_turn(NOTEBOOKS, work, 2)
    assert stopped == [True]
