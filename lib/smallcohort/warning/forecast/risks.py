"""Risks from models that never saw the student: by cross-validation for last year, and one full fit for this year."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special, stats
from threadpoolctl import threadpool_limits

from smallcohort.data import spelling
from smallcohort.data.encoding import TableEncoder
from smallcohort.data.students import student_codes
from smallcohort.evaluation.intervals import students_by_class
from smallcohort.evaluation.metrics import auc
from smallcohort.evaluation.splits import Split, cross_predict, folds
from smallcohort.models.risk import RiskModel
from smallcohort.reprs import Short
from smallcohort.warning.forecast import rule
from smallcohort.warning.forecast.single_column import best_column
from smallcohort.warning.intake.years import LEAST_IN_CLASS, Years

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
class Trial(Short):
    """The past `rows` on which the accuracy is measured, each with its score from the model and from both baselines."""

    rows: np.ndarray
    risk: np.ndarray
    single: np.ndarray
    rule: np.ndarray | None  # None without marks


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Short):
    past: Scores  # averaged over repeats
    ranked: Scores  # this year's, or else the same as `past`
    fold: np.ndarray  # of each past row, in the first repeat
    repeats: int
    single_column: str  # the one chosen most often
    trial: Trial


@dataclass(frozen=True, eq=False, repr=False)
class _Past(Short):
    """The rows to learn from. Their `features` are `_canonical`."""

    features: pd.DataFrame
    target: np.ndarray
    pass_mark: float | None
    students: np.ndarray
    marks: list[str]
    seed: int = 0

    def fit(self, rows: np.ndarray | slice) -> RiskModel:
        known, target = _strongest(self.features.iloc[rows], self.target[rows]), self.target[rows]
        repeated = self.students.max() + 1 < len(self.students)
        model = RiskModel(self.pass_mark, self.seed, marks=[name for name in self.marks if name in known] or None)
        return model.fit(known, target, groups=self.students[rows] if repeated else None)

    def held_out(self, splits: list[Split], explained: pd.Index | None = None, apply: Callable = map) -> Scores:
        """Each row's scores from the models that did not see it."""

        def predict(split: Split) -> np.ndarray:
            return _score(self.fit(split.train), self.features.iloc[split.test], explained)

        return self._unpacked(cross_predict(predict, splits, apply))

    def ahead(self, table: pd.DataFrame) -> Scores:
        """The scores of a new table, from one model of all the rows."""
        return self._unpacked(_score(self.fit(slice(None)), _canonical(table), table.columns))

    def _unpacked(self, scores: np.ndarray) -> Scores:
        return Scores(
            risk=scores[:, 0].copy(),
            grade=None if self.pass_mark is None else scores[:, 1].copy(),
            contributions=scores[:, 2:].astype(np.float32) if scores.shape[1] > 2 else None,
        )


def forecast(years: Years, repeats: int = 2, seed: int = 0) -> Forecast:
    """Cross-validate on five folds, `repeats` times, then learn from all past students and score this year's.

    Of several past years, the latest is also scored from the earlier ones, as this year is from them all.
    """
    at_risk, rows = years.outcome.at_risk.to_numpy(), len(years.past)
    repeats = repeats if rows <= ROWS_FOR_REPEATS else 1
    k = FOLDS if rows <= ROWS_FOR_FIVE_FOLDS else 3
    splits = _splits(at_risk, years.students, k, repeats, seed)

    known = _Past(_canonical(years.past), _target(years), years.outcome.pass_mark, years.students, years.marks, seed)
    forward = _forward(years)
    with _workers() as pool:
        if years.current is not None:
            this_year = pool.submit(known.ahead, years.current)
            past = known.held_out(splits, None, pool.map)
            ranked = this_year.result()
        else:
            ranked = past = known.held_out(splits, years.past.columns, pool.map)
        risk = known.held_out([forward]).risk if forward else past.risk

    trials, tested = ([forward], forward.test) if forward else (splits, np.arange(rows))
    best = {split: best_column(years.past, at_risk, split.train, split.test) for split in trials}
    single_column = Counter(name for name, _ in best.values()).most_common(1)[0][0]
    single_score = cross_predict(lambda split: best[split][1], trials)
    by_rule = rule.contributions(years.past[years.marks], years.past_roll.peers).sum(axis=1)[tested]
    trial = Trial(tested, risk, single_score, by_rule if by_rule.any() else None)
    fold = np.zeros(rows, dtype=int)
    for number, split in enumerate(splits[: len(splits) // repeats]):
        fold[split.test] = number
    return Forecast(past, ranked, fold, repeats, single_column, trial)


@contextmanager
def _workers() -> Iterator[ThreadPoolExecutor]:
    with threadpool_limits(1), ThreadPoolExecutor(WORKERS) as pool:
        yield pool


def _forward(years: Years) -> Split | None:
    """From the earlier years to the latest, if there are several and each side has enough students of both kinds."""
    latest, at_risk = years.last.periods == len(years.last.earlier), years.outcome.at_risk.to_numpy()
    least = min(min(students_by_class(at_risk[side], years.students[side])) for side in (latest, ~latest))
    return Split(np.flatnonzero(~latest), np.flatnonzero(latest)) if least >= LEAST_IN_CLASS else None


def some_students(years: Years, most: int) -> np.ndarray:
    """Up to about `most` past rows: all those of some students, with enough of both kinds."""
    at_risk, drawn = years.outcome.at_risk.to_numpy(), np.random.default_rng(0).permutation(years.students.max() + 1)
    order = drawn[years.students]
    least = [np.unique(order[side])[:30][-1] for side in (at_risk, ~at_risk)]
    return np.flatnonzero((order < most * len(drawn) / len(order)) | (order <= np.where(at_risk, *least)))


def quick_auc(years: Years, features: pd.DataFrame, marks: list[str], rows: np.ndarray, k: int = FOLDS) -> float:
    """The AUC from one cross-validation of other `features` for some past `rows`."""
    at_risk, students = years.outcome.at_risk.to_numpy()[rows], student_codes(years.students[rows])
    known = _Past(_canonical(features), _target(years)[rows], years.outcome.pass_mark, students, marks)
    with _workers() as pool:
        return float(auc(at_risk, known.held_out(_splits(at_risk, students, k, 1, 0), None, pool.map).risk))


def _target(years: Years) -> np.ndarray:
    return (years.outcome.at_risk if years.outcome.grade is None else years.outcome.grade).to_numpy()


def _splits(at_risk: np.ndarray, students: np.ndarray, k: int, repeats: int, seed: int) -> list[Split]:
    # A student counts as at risk if any of their rows is, so that each fold gets its share of such students.
    ever_at_risk = np.bincount(students, at_risk)[students] > 0
    stratify = len(np.unique(students[~ever_at_risk])) >= FOLDS
    return folds(ever_at_risk, k, repeats, groups=students, stratify=stratify, seed=seed)


def _score(model: RiskModel, table: pd.DataFrame, explained: pd.Index | None) -> np.ndarray:
    """For each row: its risk, its grade or NaN, and then the contribution of each column in `explained`."""
    grade = np.full(len(table), np.nan) if model.pass_mark is None else model.predict_grade(table)
    if explained is None:
        return np.column_stack([model.predict_risk(table), grade])
    contributions = model.contributions(table)
    risk = special.expit(model.base_log_odds_ + contributions.to_numpy().sum(axis=1))
    return np.column_stack([risk, grade, contributions.reindex(columns=explained, fill_value=0.0)])


def _strongest(features: pd.DataFrame, target: np.ndarray) -> pd.DataFrame:
    """Of a very wide table, the columns that clearly go with the outcome in these rows: at most `MOST_COLUMNS`.

    A fixed number would take in noise that only looks useful here, and make the risks too sure.
    """
    if len(features.columns) <= MOST_COLUMNS:
        return features
    from sklearn.feature_selection import f_regression

    encoder = TableEncoder()
    with np.errstate(all="ignore"):
        p = f_regression(encoder.fit_transform(features), stats.rankdata(target))[1]
    by_column = pd.Series(stats.false_discovery_control(p)).groupby(encoder.sources_).min()
    order = pd.Series(p).groupby(encoder.sources_).min().sort_values(kind="stable").index
    return features.iloc[:, np.sort(order[: np.clip((by_column < 0.1).sum(), 5, MOST_COLUMNS)])]


def _canonical(features: pd.DataFrame) -> pd.DataFrame:
    """The model's random draws follow the order of columns and categories, so fix those whatever the file's are."""
    table = features[sorted(features.columns, key=spelling.fold)]
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].map(spelling.fold, na_action="ignore").astype("category")
    return table
