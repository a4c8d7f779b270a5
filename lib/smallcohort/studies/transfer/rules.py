"""Short, readable rules from the top of a forest's trees."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from smallcohort.data.encoding import TableEncoder
from smallcohort.models.forest.trees import Trees
from smallcohort.models.undersampled_forest import UndersampledForest

MOST_CONDITIONS = 3
LEAST_EXCLUDED = 0.05  # a condition stays if it excludes this share of the students who meet the others
LEAST_SHARE, LEAST_STUDENTS = 0.04, 10  # a rule must add this many training students to those of the rules before it


@dataclass(frozen=True, order=True)
class Condition:
    """A test on one encoded column: above the threshold, or at most the threshold."""

    column: int
    above: bool
    threshold: float


Rule = tuple[Condition, ...]


def forest_rules(
    forest: UndersampledForest, X: pd.DataFrame, y: np.ndarray, X_later: pd.DataFrame, y_later: np.ndarray, count: int
) -> pd.DataFrame:
    """Up to `count` rules for the class 1, chosen on the training rows `X` alone, and how each does on both cohorts.

    Each in turn is the most precise on the training students whom no earlier rule covers. The figures are for each
    rule on its own, exactly as it is printed, with a blank counted as the training median or mode.
    """
    codes, later_codes = forest.encoder_.transform(X), forest.encoder_.transform(X_later)
    whole = (codes % 1 == 0).all(axis=0)
    codes = np.asfortranarray(codes)
    paths = {_tidy(path, whole) for path in _paths(forest.forest_.trees_)}
    candidates = sorted({_pruned(path, codes) for path in paths}, key=lambda rule: (len(rule), rule))
    covers = [_covers(rule, codes) for rule in candidates]
    rows = []
    for position in _choose(covers, y == 1, count):
        rule, covered = candidates[position], covers[position]
        later = _covers(rule, later_codes)
        wording = " and ".join(_describe(condition, forest.encoder_) for condition in rule)
        rows.append((wording, covered.mean(), y[covered].mean(), later.sum(), y_later[later].sum()))
    return pd.DataFrame(rows, columns=["rule", "training coverage", "training precision", "covered", "at_risk"])


def _paths(trees: Trees) -> Iterator[Rule]:
    for root in trees.starts[:-1]:
        pending: list[tuple[int, Rule]] = [(root, ())]
        while pending:
            node, path = pending.pop()
            if path:
                yield path
            if trees.left[node] >= 0 and len(path) < MOST_CONDITIONS:
                for above in False, True:
                    step = Condition(int(trees.feature[node]), above, float(trees.threshold[node]))
                    pending.append((root + trees.left[node] + above, (*path, step)))


def _tidy(path: Rule, whole: np.ndarray) -> Rule:
    """Round the thresholds, and of two tests of one column in one direction keep the later, which is the stricter."""
    thresholds = {}
    for step in path:
        rounded = np.floor(step.threshold) if whole[step.column] else f"{step.threshold:.3g}"
        thresholds[step.column, step.above] = float(rounded)
    return tuple(sorted(Condition(*test, threshold) for test, threshold in thresholds.items()))


def _pruned(rule: Rule, codes: np.ndarray) -> Rule:
    """The rule without the conditions that exclude next to nobody."""
    for test in rule:
        rest = tuple(other for other in rule if other != test)
        if rest and _covers(rule, codes).sum() >= (1 - LEAST_EXCLUDED) * _covers(rest, codes).sum():
            rule = rest
    return rule


def _covers(rule: Rule, codes: np.ndarray) -> np.ndarray:
    return np.logical_and.reduce([(codes[:, test.column] > test.threshold) == test.above for test in rule])


def _choose(covers: list[np.ndarray], at_risk: np.ndarray, count: int) -> Iterator[int]:
    least = max(LEAST_STUDENTS, LEAST_SHARE * len(at_risk))
    uncovered = np.ones(len(at_risk), bool)
    for _ in range(count):
        added = (cover & uncovered for cover in covers)
        precision = [at_risk[new].mean() if new.sum() >= least else 0 for new in added]
        if max(precision, default=0) <= at_risk.mean():
            return
        yield (best := int(np.argmax(precision)))
        uncovered &= ~covers[best]


def _describe(test: Condition, encoder: TableEncoder) -> str:
    source, dummy = encoder.sources_[test.column], encoder.dummy_level_[test.column]
    name, levels = (encoder.columns_ or [])[source], encoder.levels_[source]
    if levels is None:
        return f"{name} {'>' if test.above else '≤'} {test.threshold:.10g}"
    if dummy < 0:
        return f"{name} is {levels[test.above]}"
    return f"{name} is {'' if test.above else 'not '}{levels[dummy]}"
