"""Risks from models that never saw the student: by cross-validation for last year, and one full fit for this year."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special, stats

from smallcohort.compute.parallel import on_this_machine
from smallcohort.data import spelling
from smallcohort.data.cells import Cells
from smallcohort.data.encoding import TableEncoder
from smallcohort.data.students import student_codes
from smallcohort.evaluation.metrics import auc
from smallcohort.evaluation.splits import Split, folds
from smallcohort.models.risk import RiskModel
from smallcohort.reprs import Short
from smallcohort.warning.forecast.single_column import best_column
from smallcohort.warning.intake.years import Years

FOLDS = 5
MOST_COLUMNS = 200
WORKERS = 2  # the full fit takes as long as the folds together, so more would add memory and no speed
# With more rows, repeats and then folds add time but no precision.
ROWS_FOR_REPEATS = 2_000
ROWS_FOR_FIVE_FOLDS = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Short):
    """For each row: its risk, its expected grade, and each column's contribution to the log-odds of risk."""

    risk: np.ndarray
    grade: np.ndarray | None
    contributions: np.ndarray | None


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Short):
    past: Scores  # averaged over repeats
    ranked: Scores  # this year's, or else the same as `past`
    fold: np.ndarray  # of each past row, in the first repeat
    repeats: int
    single_column: str  # the one chosen most often
    single_score: np.ndarray
    other_risk: np.ndarray | None = None  # this year's under `Years.other_reading`


def forecast(years: Years, repeats: int = 2, seed: int = 0) -> Forecast:
    """Cross-validate on five folds, `repeats` times, then learn from all past students and score this year's."""
    at_risk, rows = years.outcome.at_risk.to_numpy(), len(years.past)
    repeats = repeats if rows <= ROWS_FOR_REPEATS else 1
    k = FOLDS if rows <= ROWS_FOR_FIVE_FOLDS else 3
    splits = _splits(at_risk, years.students, k, repeats, seed)

    target = at_risk if years.outcome.grade is None else years.outcome.grade.to_numpy()
    features = _canonical(years.past)
    shared = features, target, years.outcome.pass_mark, years.students, seed
    readings = [table for table in (years.current, years.other_reading) if table is not None]
    columns = years.past.columns
    final: list[tuple] = [
        (slice(None), _canonical(each), columns if each is years.current else None) for each in readings
    ]
    jobs = final + [(split.train, split.test, columns if years.current is None else None) for split in splits]
    results = on_this_machine(_fit_and_score, [(*shared, *job) for job in jobs], WORKERS)
    past = _gather(results[len(final) :], [split.test for split in splits], rows, repeats)

    fold, single_score, chosen = np.zeros(rows, dtype=int), np.zeros(rows), Counter[str]()
    for number, split in enumerate(splits):
        name, score = best_column(years.past, at_risk, split.train, split.test)
        single_score[split.test] += score / repeats
        chosen[name] += 1
        if number < k:
            fold[split.test] = number
    ranked, other = results[0] if final else past, results[1].risk if len(final) > 1 else None
    return Forecast(past, ranked, fold, repeats, chosen.most_common(1)[0][0], single_score, other)


def some_students(years: Years, most: int) -> np.ndarray:
    """The past rows of up to about `most` students, with enough of both kinds."""
    at_risk, drawn = years.outcome.at_risk.to_numpy(), np.random.default_rng(0).permutation(years.students.max() + 1)
    order = drawn[years.students]
    least = [np.unique(order[side])[:30][-1] for side in (at_risk, ~at_risk)]
    return np.flatnonzero((order < most) | (order <= np.where(at_risk, *least)))


def quick_auc(years: Years, features: pd.DataFrame, rows: np.ndarray, k: int = FOLDS) -> float:
    """The AUC from one cross-validation of other `features` for some past `rows`."""
    at_risk, students = years.outcome.at_risk.to_numpy()[rows], student_codes(years.students[rows])
    target = at_risk if years.outcome.grade is None else years.outcome.grade.to_numpy()[rows]
    risk, cells = np.empty(len(rows)), _canonical(features)
    for split in _splits(at_risk, students, k, 1, 0):
        job = cells, target, years.outcome.pass_mark, students, 0, split.train, split.test, None
        risk[split.test] = _fit_and_score(*job).risk
    return float(auc(at_risk, risk))


def _splits(at_risk: np.ndarray, students: np.ndarray, k: int, repeats: int, seed: int) -> list[Split]:
    # A student counts as at risk if any of their rows is, so that each fold gets its share of such students.
    ever_at_risk = np.bincount(students, at_risk)[students] > 0
    stratify = len(np.unique(students[~ever_at_risk])) >= FOLDS
    return folds(ever_at_risk, k, repeats, groups=students, stratify=stratify, seed=seed)


def _fit_and_score(
    features: Cells,
    target: np.ndarray,
    pass_mark: float | None,
    students: np.ndarray,
    seed: int,
    train: np.ndarray | slice,
    test: np.ndarray | Cells,
    explained: pd.Index | None,
) -> Scores:
    """The tables are `_canonical`. `explained` gives the order of the contributions, if they are wanted."""
    repeated = students.max() + 1 < len(students)
    known = features.take(train)
    model, used = RiskModel(pass_mark=pass_mark, random_state=seed), _strongest(known, target[train])
    model.fit(known.select(used), target[train], groups=students[train] if repeated else None)
    new = (test if isinstance(test, Cells) else features.take(test)).select(used)
    parts = None if explained is None else model.contributions(new)
    log_odds = model.decision_function(new) if parts is None else model.base_log_odds_ + parts.to_numpy().sum(axis=1)
    return Scores(
        risk=special.expit(log_odds),
        grade=None if pass_mark is None else model.predict_grade(new),
        contributions=None if parts is None else parts.reindex(columns=explained, fill_value=0.0).to_numpy(np.float32),
    )


def _strongest(features: Cells, target: np.ndarray) -> np.ndarray:
    """Of a very wide table, the columns that clearly go with the outcome in these rows: at most `MOST_COLUMNS`.

    A fixed number would take in noise that only looks useful here, and make the risks too sure.
    """
    if len(features.columns) <= MOST_COLUMNS:
        return np.arange(len(features.columns))
    from sklearn.feature_selection import f_regression

    encoder = TableEncoder()
    with np.errstate(all="ignore"):
        p = f_regression(encoder.fit_transform(features), stats.rankdata(target))[1]
    by_column = pd.Series(stats.false_discovery_control(p)).groupby(encoder.sources_).min()
    order = pd.Series(p).groupby(encoder.sources_).min().sort_values(kind="stable").index
    return np.sort(order[: np.clip((by_column < 0.1).sum(), 5, MOST_COLUMNS)])


def _canonical(features: pd.DataFrame) -> Cells:
    """The model's random draws follow the order of columns and categories, so fix those whatever the file's are."""
    cells = Cells.of(features[sorted(features.columns, key=spelling.fold)])
    folded = [(codes, found and list(map(spelling.fold, found))) for codes, found in cells.columns]
    return replace(cells, columns=folded)


def _gather(results: list[Scores], tests: list[np.ndarray], rows: int, repeats: int) -> Scores:
    def mean(parts: list) -> np.ndarray:
        total = np.zeros((rows, *parts[0].shape[1:]), dtype=parts[0].dtype)
        for test, part in zip(tests, parts, strict=True):
            total[test] += part / repeats
        return total

    first = results[0]
    return Scores(
        risk=mean([scores.risk for scores in results]),
        grade=None if first.grade is None else mean([scores.grade for scores in results]),
        contributions=None if first.contributions is None else mean([scores.contributions for scores in results]),
    )
