"""One model on one split: choose a setting on the training rows, fit it, and predict the test rows."""

from dataclasses import dataclass, replace
from time import thread_time
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from smallcohort.data.encoding import TableEncoder
from smallcohort.errors import InputError
from smallcohort.evaluation.metrics import auc
from smallcohort.evaluation.splits import Split, cross_predict
from smallcohort.models.model import Model, response
from smallcohort.reprs import Short

Kind = Literal["risk", "classes", "number"]


@dataclass(frozen=True, eq=False, repr=False)
class Data(Short):
    """What a fit reads. For the kind "risk", `y` is 1 for a student at risk; `grade` serves models that use it."""

    X: pd.DataFrame
    y: np.ndarray
    kind: Kind
    grade: np.ndarray | None = None
    pass_mark: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Short):
    """The chosen setting, its response on the test rows, and the CPU seconds for the one fit and for everything."""

    setting: dict[str, Any]
    response: np.ndarray
    fit_seconds: float
    search_seconds: float
    converged: bool = True  # False for an SVM that used up its iterations
    prepare: Any = None  # what encoded the table for a bare estimator


def search(model: Model, data: Data, split: Split) -> Fit:
    """Tune by AUC, accuracy or squared error, according to the kind of data, on pooled inner predictions."""
    if model.prepare is not None or _is_plain(data.X):
        return _search(model, data, split)
    if not _is_bare_and_given_text(model.estimator, data.X):
        try:  # nothing else tells whether a pipeline or a reader's own class takes text and blanks
            return _search(model, data, split)
        except Exception as error:
            if isinstance(error, InputError):  # ours, which no encoding cures
                raise
    encoder = TableEncoder(scale="standard")
    return replace(_search(replace(model, prepare=encoder), data, split), prepare=encoder)


def attempt(model: Model, data: Data, split: Split) -> Fit | str:
    """`search`, or what went wrong in it."""
    try:
        fit = search(model, data, split)
    except (Exception, SystemExit) as error:
        return f"{type(error).__name__}: {error}"
    if len(fit.response) != len(split.test) or fit.response.ndim != 1 + (data.kind != "number"):
        return f"its answer for {len(split.test)} students has the shape {fit.response.shape}. Is it a classifier?"
    return "it predicted NaN" if np.isnan(fit.response).any() else fit


def _is_plain(X: pd.DataFrame) -> bool:
    return all(kind.kind in "biuf" for kind in X.dtypes) and not X.isna().any(axis=None)


def _is_bare_and_given_text(estimator: Any, X: pd.DataFrame) -> bool:
    """scikit-learn would take category codes such as "3" for quantities, and raise no error."""
    nested = any(hasattr(value, "fit") for value in estimator.get_params().values())
    has_text = any(kind.kind not in "biuf" for kind in X.dtypes)
    return has_text and not nested and type(estimator).__module__.startswith(("sklearn.", "xgboost.", "catboost."))


def _search(model: Model, data: Data, split: Split) -> Fit:
    start = thread_time()
    settings = model.settings
    setting = settings[int(np.argmax(_merits(model, data, split)))] if len(settings) > 1 else settings[0]
    pipeline, fit_seconds = fit_setting(model, data, split, setting)
    test_response = _all_classes(response(pipeline, data.X.take(split.test)), data, _final_rows(model, split))
    converged = not getattr(pipeline[-1], "fit_status_", 0)
    return Fit(setting, test_response, fit_seconds, thread_time() - start, converged)


def _final_rows(model: Model, split: Split) -> np.ndarray:
    return split.train if model.refit or not split.inner else split.inner[0][0]


def fit_setting(model: Model, data: Data, split: Split, setting: dict[str, Any]) -> tuple[Pipeline, float]:
    """The very model that `search` tests, given the setting that it chose, and the CPU seconds of its fit."""
    rows = _final_rows(model, split)
    prepare, X = _prepared(model, data, split, rows)
    estimator = _estimator(model, data, split).set_params(**setting)
    start = thread_time()
    estimator.fit(X, _target(model, data)[rows])
    steps = [("prepare", prepare)] if prepare is not None else []
    return Pipeline([*steps, ("model", estimator)]), thread_time() - start


def _merits(model: Model, data: Data, split: Split) -> np.ndarray:
    if not split.inner:
        raise ValueError(f"{model.name} has a grid, but the split has no inner rows on which to choose a setting.")
    inner = [Split(fit, check, seed=split.seed) for fit, check in split.inner]
    by_row = cross_predict(lambda each: _grid_responses(model, data, each).swapaxes(0, 1), inner)
    responses, y = by_row.swapaxes(0, 1), data.y[np.unique(np.concatenate([each.test for each in inner]))]
    if data.kind == "risk":
        return np.nan_to_num(auc(y, responses[:, :, 1]))
    if data.kind == "classes":
        return (np.unique(data.y)[responses.argmax(axis=2)] == y).mean(axis=1)
    return -((responses - y) ** 2).mean(axis=1)


def _grid_responses(model: Model, data: Data, split: Split) -> np.ndarray:
    """Each setting's response on the test rows: (settings, rows, ...)."""
    fit, check = split.train, split.test
    prepare, X_fit = _prepared(model, data, split, fit)
    X_check = data.X.take(check) if prepare is None else prepare.transform(data.X.take(check))
    estimator, y_fit = _estimator(model, data, split), _target(model, data)[fit]
    if hasattr(estimator, "predict_grid"):
        responses = estimator.predict_grid(model.settings, X_fit, y_fit, X_check)
    else:
        responses = [
            response(clone(estimator).set_params(**each).fit(X_fit, y_fit), X_check) for each in model.settings
        ]
    return _all_classes(np.asarray(responses), data, fit)


def _prepared(model: Model, data: Data, split: Split, rows: np.ndarray) -> tuple[Any, Any]:
    if model.prepare is None:
        return None, data.X.take(rows)
    prepare = seeded(model.prepare, split.seed)
    return prepare, prepare.fit_transform(data.X.take(rows), data.y[rows])


def _estimator(model: Model, data: Data, split: Split) -> Any:
    estimator = seeded(model.estimator, split.seed)
    return estimator.set_params(pass_mark=data.pass_mark) if model.uses_grade else estimator


def _target(model: Model, data: Data) -> np.ndarray:
    return data.grade if model.uses_grade and data.grade is not None else data.y


def seeded(estimator: Any, seed: int) -> Any:
    """A copy in which every `random_state` that was None is `seed`."""
    unset = [name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def _all_classes(responses: np.ndarray, data: Data, fitted_rows: np.ndarray) -> np.ndarray:
    """Add a column that can never win for each class that the fitted rows lack."""
    if data.kind == "number" or responses.shape[-1] == len(classes := np.unique(data.y)):
        return responses
    widened = np.full((*responses.shape[:-1], len(classes)), -np.inf)
    widened[..., np.isin(classes, data.y[fitted_rows])] = responses
    return widened


def stripped(model: Model) -> Model:
    """The model without its name, which has no bearing on a result and so none on the cache."""
    return replace(model, name="The model")
