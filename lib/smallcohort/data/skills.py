"""Item answers to correctness rates by skill, so that one model serves tests with different items."""

from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from smallcohort.data.spelling import fold
from smallcohort.errors import InputError, suggestion


class SkillEncoder(TransformerMixin, BaseEstimator):
    """For each skill, the share of a student's presented items that were answered correctly (Zanellati et al.).

    `transform` takes any items that the map knows, not only those seen in `fit`, and returns the same columns.
    A rate is blank where a student was presented with no item of that skill. Names and codes match whatever their
    letter case and spacing.

    Parameters
    ----------
    skill_map : DataFrame or mapping
        Item names in the first column, then one column for each level of the framework, such as area and process.
        An item with several skills at one level takes several rows. Or a mapping from item to skill.
    correct, wrong, not_presented : collections of answer codes
        A blank counts as not presented, unless `wrong` lists "". Any other code is an error.

    Attributes
    ----------
    skills_ : list of str
        The output columns, named "level: skill": every skill that has an item in the test given to `fit`.
    membership_ : DataFrame of bool, (items of the map, skills)
    """

    def __init__(
        self,
        skill_map: pd.DataFrame | Mapping[Hashable, str],
        correct: Collection[object] = (1,),
        wrong: Collection[object] = (0,),
        not_presented: Collection[object] = (),
    ) -> None:
        self.skill_map = skill_map
        self.correct = correct
        self.wrong = wrong
        self.not_presented = not_presented

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        """Note which skills the test covers. `X` has one row a student and one column an item."""
        self.membership_ = _membership(self.skill_map)
        covered = self.skills_of(X).any()
        self.skills_ = list(covered.index[covered])
        self._marks(X)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Rates from 0 to 1, (students, skills), with the index of `X`."""
        check_is_fitted(self)
        members = self.skills_of(X)[self.skills_].to_numpy(np.float32)
        return pd.DataFrame(_rates(self._marks(X), members), index=X.index, columns=self.skills_)

    def total_rate(self, X: pd.DataFrame) -> pd.Series:
        """The share of all presented items that were answered correctly."""
        check_is_fitted(self)
        every_item = np.ones((len(self.skills_of(X)), 1), np.float32)
        return pd.Series(_rates(self._marks(X), every_item)[:, 0], index=X.index)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.skills_, dtype=object)

    def skills_of(self, X: pd.DataFrame) -> pd.DataFrame:
        """For each item of `X`, whether it belongs to each skill of the map."""
        if not isinstance(X, pd.DataFrame) or X.shape[1] == 0:
            raise InputError("Answers must be a DataFrame with one column for each item, named as in the skill map.")
        items = pd.Index([fold(item) for item in X.columns])
        if items.has_duplicates:
            raise InputError(f"Item {X.columns[items.duplicated()][0]!r} has more than one column of answers.")
        unmapped = [str(item) for item in X.columns[~items.isin(self.membership_.index)]]
        if unmapped:
            raise InputError(f"The skill map gives no skill for {', '.join(map(repr, unmapped))}.")
        return self.membership_.loc[items]

    def _marks(self, X: pd.DataFrame) -> np.ndarray:
        """(students, items): 1 for correct, 0 for wrong, -1 for not presented."""
        mark_of = _marks_by_code(self.correct, self.wrong, self.not_presented)
        marks = np.empty(X.shape, np.int8, order="F")
        for position, (item, answers) in enumerate(X.items()):
            which, codes = pd.factorize(answers, use_na_sentinel=False)
            for code in codes:
                if answer_key(code) not in mark_of:
                    raise InputError(
                        f"Item {item!r} has the unknown answer code {str(code)!r}. List it as correct, wrong or "
                        f"not_presented. {suggestion(code, filter(None, mark_of))}"
                    )
            marks[:, position] = np.array([mark_of[answer_key(code)] for code in codes])[which]
        return marks


def answer_key(code: object) -> str:
    """One spelling for each answer code: 1, 1.0, "1" and True agree, and a blank is ""."""
    if pd.isna(code):
        return ""
    text = str(code).strip().casefold()
    with suppress(ValueError):
        return f"{float({'true': '1', 'false': '0'}.get(text, text)):.15g}"
    return text


def _marks_by_code(
    correct: Collection[object], wrong: Collection[object], not_presented: Collection[object]
) -> dict[str, int]:
    """The mark of each `answer_key`: 1 for correct, 0 for wrong, -1 for not presented."""
    marks: dict[str, int] = {}
    for mark, codes in (1, correct), (0, wrong), (-1, not_presented):
        for code in [codes] if np.isscalar(codes) else codes:
            if marks.setdefault(answer_key(code), mark) != mark:
                raise InputError(f"The answer code {code!r} is in more than one of correct, wrong and not_presented.")
    return {"": -1} | marks


def _membership(skill_map: pd.DataFrame | Mapping[Hashable, str]) -> pd.DataFrame:
    if isinstance(skill_map, Mapping):
        skill_map = pd.DataFrame(skill_map.items(), columns=["Item", "Skill"])
    if not isinstance(skill_map, pd.DataFrame) or skill_map.shape[1] < 2:
        raise InputError("A skill map needs a first column of item names, then at least one column of skills.")
    items = skill_map.iloc[:, 0].map(fold).to_numpy()
    columns = {}
    for level, cells in skill_map.iloc[:, 1:].items():
        skills = cells.astype("str").str.strip().replace("", None)
        for _, spellings in skills.groupby(skills.map(fold, na_action="ignore")):
            columns[f"{level}: {spellings.iloc[0]}"] = skills.isin(spellings).to_numpy()
    membership = pd.DataFrame(columns, index=items).groupby(level=0).any()
    return membership[membership.any(axis=1)]


def _rates(marks: np.ndarray, members: np.ndarray) -> np.ndarray:
    right = ((marks == 1) @ members).astype(float)
    presented = (marks >= 0) @ members
    return np.divide(right, presented, out=np.full_like(right, np.nan), where=presented > 0)
