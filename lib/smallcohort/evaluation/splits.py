"""Splits of row positions. All rows of one student stay on one side."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from smallcohort.data.students import deal_folds, student_codes
from smallcohort.errors import Unsuitable
from smallcohort.reprs import Short

Rows = np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Split(Short):
    """Training and test rows. `inner` holds (fit, check) pairs of training rows, on which settings are chosen."""

    train: Rows
    test: Rows
    inner: tuple[tuple[Rows, Rows], ...] = ()
    seed: int = 0


def holdouts(
    y: Any, n: int, *, test_share: float = 0.25, groups: Any = None, stratify: bool = True, seed: int = 0
) -> list[Split]:
    """`n` random splits. A third of the training rows checks settings, so the default is 50/25/25.

    The first splits are the same whatever `n` is.
    """
    students, classes = _students(y, groups, stratify)
    _require(classes, 4, "training, validation and test rows")
    if round(test_share * (fewest := np.bincount(classes).min())) > fewest - 2:
        raise Unsuitable(f"test_share = {test_share} leaves too few of a class of {fewest} students to learn from.")
    splits = []
    for number in range(n):
        random = np.random.default_rng([seed, number])
        part = np.zeros(len(classes), dtype=int)  # 0 fit, 1 check, 2 test
        for label in np.unique(classes):
            members = random.permutation(np.flatnonzero(classes == label))
            tested = max(1, round(test_share * len(members)))
            part[members[:tested]] = 2
            part[members[tested : tested + max(1, round((len(members) - tested) / 3))]] = 1
        fit, check, test = (np.flatnonzero(part[students] == which) for which in range(3))
        splits.append(Split(np.union1d(fit, check), test, ((fit, check),), seed + number))
    return splits


def folds(
    y: Any, k: int, repeats: int = 1, *, inner: int = 0, groups: Any = None, stratify: bool = True, seed: int = 0
) -> list[Split]:
    """Repeated k-fold splits, each with `inner` folds of its training rows for tuning.

    Where the smallest class has fewer than `k` students there are that many folds: see `len(splits) // repeats`.
    """
    students, classes = _students(y, groups, stratify)
    _require(classes, 3 if inner else 2, "cross-validation")
    k = min(k, int(np.bincount(classes).min()))
    splits: list[Split] = []
    for repeat in range(repeats):
        random = np.random.default_rng([seed, repeat])
        for train, test in _deal(np.arange(len(students)), students, classes, k, random):
            tuning = tuple(_deal(train, students, classes, inner, random)) if inner else ()
            splits.append(Split(train, test, tuning, seed + len(splits)))
    return splits


def leave_one_out(students: Any) -> list[Split]:
    """One split for each student, given the student of each row."""
    codes = student_codes(students)
    return [
        Split(np.flatnonzero(codes != student), np.flatnonzero(codes == student), seed=student)
        for student in range(codes.max() + 1)
    ]


def cross_predict(
    predict: Callable[[Split], np.ndarray], splits: Sequence[Split], apply: Callable[..., Iterable[np.ndarray]] = map
) -> np.ndarray:
    """The one cross-validation loop: what `predict(split)` gives for its test rows, (rows, ...), put in row order.

    Over repeats, which test each row equally often, it is the mean. `apply` may be a parallel `map`.
    """
    tested = np.concatenate([split.test for split in splits])
    values = np.concatenate(list(apply(predict, splits)))[np.argsort(tested, kind="stable")]
    rows = len(np.unique(tested))
    return values if rows == len(tested) else values.reshape(rows, -1, *values.shape[1:]).mean(axis=1)


def _students(y: Any, groups: Any, stratify: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's student, and each student's class (that of their first row)."""
    students = student_codes(groups, len(y))
    first_rows = np.unique(students, return_index=True)[1]
    if not stratify:
        return students, np.zeros(len(first_rows), dtype=int)
    labels, classes = np.unique(np.asarray(y)[first_rows], return_inverse=True)
    if len(labels) < 2:
        raise Unsuitable(f"All {len(first_rows)} students are in one class, so there is nothing to predict.")
    return students, classes


def _require(classes: np.ndarray, least: int, purpose: str) -> None:
    counts = np.bincount(classes)
    if counts.min() < least:
        holder = "The smallest class" if len(counts) > 1 else "The cohort"
        raise Unsuitable(f"{holder} has {counts.min()} student(s), and {least} are needed for {purpose}.")


def _deal(
    rows: Rows, students: np.ndarray, classes: np.ndarray, k: int, random: np.random.Generator
) -> Iterator[tuple[Rows, Rows]]:
    """Deal students into k folds like cards, class by class."""
    shuffled = random.permutation(np.unique(students[rows]))
    for held_out in deal_folds(shuffled[np.argsort(classes[shuffled], kind="stable")], students[rows], k):
        yield np.delete(rows, held_out), rows[held_out]
