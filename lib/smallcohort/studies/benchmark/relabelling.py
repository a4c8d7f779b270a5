"""The benchmark's problems with other labels: by the training rows' own average, or shuffled."""

from dataclasses import replace

import numpy as np

from smallcohort.evaluation.loop import Problem


def with_training_average(problem: Problem) -> list[Problem]:
    """An average-rule problem with the average taken from training rows alone: one problem for each split."""
    grade, problems = np.asarray(problem.grade), []
    for number, split in enumerate(problem.splits):
        mark = grade[split.train].mean()
        unchanged = np.array_equal(grade < mark, problem.y)  # then the cache already holds the result
        labels = problem.labels | {"relabelled": not unchanged}
        changes = {} if unchanged else {"y": grade < mark, "pass_mark": mark}
        problems.append(replace(problem, labels=labels, splits=[split], first_split=number, **changes))
    return problems


def with_shuffled_labels(problem: Problem) -> list[Problem]:
    """One problem for each split, with the outcome shuffled anew within its fit, check and test rows."""
    problems = []
    for number, split in enumerate(problem.splits):
        random, y = np.random.default_rng([1, number]), np.array(problem.y)
        for rows in (*split.inner[0], split.test):
            y[rows] = random.permutation(y[rows])
        problems.append(Problem(problem.labels, problem.X, y, [split], first_split=number))
    return problems
