"""Czech pupils' answers to the Learning to Learn test in grade 6, and their score in grade 9 (Martinková et al. 2020).

Of the grade 9 columns only the total is kept, as the outcome: the others give it away.
"""

import pandas as pd

from smallcohort.data.builtin.public import read_public

ID = "Pupil"


def students() -> pd.DataFrame:
    """School track and both total scores, out of 41."""
    source = _read()
    track = source["track"].astype("str").map({"BS": "basic", "AS": "academic"})
    scores = {"Grade 6 score": source["score_6"], "Grade 9 score": source["score_9"]}
    return pd.DataFrame({ID: source[ID], "School track": track, **scores})


def answers() -> pd.DataFrame:
    """The 41 grade 6 items, named by subscale and letter: 1 for correct, 0 for wrong."""
    source = _read()
    items = source.filter(regex=r"^Item\d[A-Z]?_6$").rename(columns=lambda name: name.removesuffix("_6"))
    return pd.concat([source[ID], items.astype(int)], axis=1)


def skill_map() -> pd.DataFrame:
    items = answers().columns.drop(ID)
    return pd.DataFrame({"Item": items, "Subscale": items.str.removeprefix("Item").str[0]})


def _read() -> pd.DataFrame:
    source = read_public("LearningToLearn.rda")
    return pd.concat([source.index.to_series(name=ID).astype("str"), source], axis=1)
