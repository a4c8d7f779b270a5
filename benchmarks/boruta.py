"""BorutaSelector against BorutaPy, with the same trees, depth and rounds.

Recovery is measured on simulated tables. BorutaPy's answers take minutes, so they are kept in build/ under a key made
of the data, the settings and the versions. Times are never kept.
"""

import time
from importlib.metadata import version

import numpy as np
import pandas as pd
from boruta import BorutaPy
from joblib import Memory
from sklearn.ensemble import RandomForestClassifier

from benchmarks.common import Row, cpu_seconds, report
from smallcohort.data.cohort import load_cohort
from smallcohort.data.encoding import TableEncoder
from smallcohort.models.boruta import BorutaSelector

SEEDS = range(20)
DEPTH, ROUNDS = 5, 100
EFFECTS = np.array([1.0, 0.8, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2])


def planted(seed: int, rows: int = 300) -> tuple[np.ndarray, np.ndarray]:
    """Four bands driven by the first 8 of 24 columns. Columns are in turn continuous, five-valued and two-valued."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 24))
    X[:, 1::3] = np.clip(np.round(X[:, 1::3]), -2, 2)
    X[:, 2::3] = np.sign(X[:, 2::3])
    score = X[:, : len(EFFECTS)] @ EFFECTS + random.normal(size=rows)
    return X, np.digitize(score, np.quantile(score, [0.25, 0.5, 0.75]))


def peer(X: np.ndarray, y: np.ndarray, trees: int, depth: int, rounds: int, seed: int, jobs: int = 1) -> np.ndarray:
    """The columns that BorutaPy confirms."""
    forest = RandomForestClassifier(max_depth=depth, n_jobs=jobs)
    return BorutaPy(forest, n_estimators=trees, max_iter=rounds, random_state=seed).fit(X, y).support_


remembered_peer = Memory(f"build/borutapy-{version('boruta')}-{version('scikit-learn')}", verbose=0).cache(peer)


def ours(X: np.ndarray | pd.DataFrame, y: np.ndarray, trees: int, seed: int) -> np.ndarray:
    return BorutaSelector(trees, max_depth=DEPTH, max_iter=ROUNDS, random_state=seed).fit(X, y).get_support()


def recovery(trees: int = 100) -> list[Row]:
    """Columns confirmed over 20 simulated tables, and over the same tables with the outcome shuffled."""
    tables = {seed: planted(seed) for seed in SEEDS}
    mine = np.array([ours(X, y, trees, seed) for seed, (X, y) in tables.items()])
    theirs = np.array([remembered_peer(X, y, trees, DEPTH, ROUNDS, seed) for seed, (X, y) in tables.items()])
    noise = [ours(X, np.random.default_rng(seed).permutation(y), trees, seed) for seed, (X, y) in tables.items()]
    real = np.arange(mine.shape[1]) < len(EFFECTS)
    continuous = np.arange(mine.shape[1]) % 3 == 0
    of_real, of_noise = f"of {len(SEEDS) * real.sum()} (simulated)", f"of {len(SEEDS) * (~real).sum()} (simulated)"
    return [
        Row("Planted features found", mine[:, real].sum(), of_real),
        Row("Planted features found by BorutaPy", theirs[:, real].sum(), of_real),
        Row("False discoveries", mine[:, ~real].sum(), of_noise),
        Row("False discoveries by BorutaPy", theirs[:, ~real].sum(), of_noise),
        Row("False discoveries that are many-valued", mine[:, ~real & continuous].sum(), ""),
        Row("BorutaPy's that are many-valued", theirs[:, ~real & continuous].sum()),
        Row("Pure-noise tables with anything selected", np.any(noise, axis=1).sum(), f"of {len(SEEDS)}"),
    ]


def speed(trees: int = 200) -> list[Row]:
    """Both on the same numeric table of the Portuguese course, and ours on ten times as many simulated students."""
    course = load_cohort("portuguese")
    X, y = TableEncoder("ordinal").fit_transform(course.features), course.bands.to_numpy()
    large = load_cohort("simulated", size=10 * len(y))
    ours(X[:50], y[:50], 10, 0)  # loads the compiled kernels
    mine = cpu_seconds(lambda: ours(X, y, trees, 0))
    theirs = cpu_seconds(lambda: peer(X, y, trees, DEPTH, ROUNDS, 0))
    scaled = cpu_seconds(lambda: ours(large.features, large.bands.to_numpy(), trees, 0))
    return [
        Row("Speed over BorutaPy, Portuguese course", theirs / mine, "x"),
        Row(f"Fit on {len(y)} students", mine, "CPU s"),
        Row(f"BorutaPy on {len(y)} students", theirs, "CPU s"),
        Row(f"Fit on {len(large.rows):,} simulated students", scaled, "CPU s"),
    ]


def continuous(trees: int = 200, tables: int = 5) -> list[Row]:
    """Wall time on 400 rows of 30 continuous columns, of which 5 have signal. BorutaPy's forest gets two cores."""
    seconds, found = np.zeros(2), np.zeros((2, 30), int)
    for seed in range(tables):
        random = np.random.default_rng(seed)
        X = random.normal(size=(400, 30))
        y = (X[:, :5] @ EFFECTS[:5] + random.normal(size=400) > 0).astype(int)
        for side in range(2):
            start = time.perf_counter()
            found[side] += peer(X, y, trees, DEPTH, ROUNDS, seed, jobs=2) if side else ours(X, y, trees, seed)
            seconds[side] += time.perf_counter() - start
    rows = [Row("Speed over BorutaPy on two cores, continuous columns", seconds[1] / seconds[0], "x")]
    for name, counts in zip(("BorutaSelector", "BorutaPy"), found, strict=True):
        rows.append(Row(f"Continuous signals found by {name}", counts[:5].sum(), f"of {5 * tables} (simulated)"))
        rows.append(Row(f"Continuous noise kept by {name}", counts[5:].sum(), f"of {25 * tables} (simulated)"))
    return rows


if __name__ == "__main__":
    report("boruta", speed() + continuous() + recovery())
