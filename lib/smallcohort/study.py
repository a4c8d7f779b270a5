"""What a notebook uses to load its cohorts and to show and save its results."""

import html
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import Image, Markdown, display

from smallcohort.data.cohort import Cohort, having, load_cohort
from smallcohort.data.export import read_csv, write_csv
from smallcohort.errors import InputError, suggestion
from smallcohort.figures import redraw, save_recipe
from smallcohort.paths import PROJECT, hide_from_git, output_folder, write_atomically


class Study:
    """One notebook's cohorts, and its folders under `results/` and `figures/`."""

    def __init__(self, name: str, cohorts: Iterable[str | Path] = ()) -> None:
        folder = output_folder()
        if folder is None:
            raise InputError("Open this notebook from its `notebooks` folder, or set SMALLCOHORT_OUT to a folder.")
        self.name, self.folder = name, folder
        self.cohorts = [load_cohort(cohort) for cohort in cohorts]
        if any(cohort.private for cohort in self.cohorts):
            if folder == PROJECT:
                raise InputError(
                    "Your own data would end up in files that git tracks. Run `smallcohort run --cohort FILE --out DIR`"
                    " and open the notebooks in DIR."
                )
            hide_from_git(folder)
        # The runner collects output aside, and moves it into place once the whole notebook has run.
        self._results = Path(os.environ.get("SMALLCOHORT_STAGE") or folder) / "results" / name
        self._evidence: dict[str, dict[str, Any]] = {}
        self._brief: Any = None

    def require(self, *needs: str) -> list[Cohort]:
        """Keep the cohorts that have all of `needs` (see `cohort.NEEDS`). With none, the runner skips the notebook."""
        self.cohorts = having(self.cohorts, *needs)
        return self.cohorts

    def brief(self) -> None:
        """Reserve this place, near the top, for the answer that the notebook reaches at its end."""
        self._brief = display(Markdown("*The answer appears here when the last cell has run.*"), display_id=True)

    def answer(self, text: str) -> None:
        """Show the answer. Its first paragraph also goes to the top, and is saved for the last notebook to quote."""
        say(text)
        opening = _tidy(text).split("\n\n")[0]
        write_atomically(self._results / "answer.md", f"{opening}\n".encode())
        if self._brief is not None:
            self._brief.update(_markdown(f"**In brief.** {opening}"))

    def save(self, name: str, table: pd.DataFrame) -> None:
        """Write `results/NN_name/name.csv`. A named index becomes columns."""
        write_csv(_flat(table), self._results / f"{name}.csv")

    def table(self, name: str, table: pd.DataFrame, digits: int = 3) -> None:
        """Save a table and show it."""
        self.save(name, table)
        show(table, digits)

    def figure(self, name: str, draw: Callable[..., Any], table: pd.DataFrame, *, title: str, **options: Any) -> None:
        """Save a table with how to draw it, then draw it from what was saved and show it."""
        if self.cohorts and all(cohort.simulated for cohort in self.cohorts) and "simulated" not in title.casefold():
            title += " (simulated data)"
        save_recipe(self._results / f"{name}.json", draw, _flat(table), {"title": title, **options})
        display(Image(redraw(self._results / f"{name}.json").read_bytes(), alt=title))

    def evidence(
        self, claim: str, measured: float, low: float = np.nan, high: float = np.nan, *, cohorts: Iterable[Cohort]
    ) -> None:
        """Record what was measured for a claim of `data/published.csv`, for the last notebook to judge."""
        known = read_csv(PROJECT / "data" / "published.csv")["id"]
        if claim not in set(known):
            raise InputError(f"There is no claim {claim!r}. {suggestion(claim, known)}")
        cohorts = list(cohorts)
        self._evidence[claim] = {
            "id": claim,
            "measured": measured,
            "low": low,
            "high": high,
            "cohorts": "; ".join(dict.fromkeys(cohort.name for cohort in cohorts)),
            "files": "; ".join(dict.fromkeys(Path(cohort.roles.file).name for cohort in cohorts)),
        }
        self.save("evidence", pd.DataFrame(self._evidence.values()))


def say(text: str) -> None:
    """Show computed prose as Markdown. HTML, images and formulas in it, which a header might hold, stay text."""
    display(_markdown(text))


def show(table: pd.DataFrame, digits: int = 3) -> None:
    """Show a whole table, without saving it."""
    flat = _flat(table)
    options = {"index": False, "na_rep": "", "float_format": lambda value: f"{value:.{digits}f}"}
    page = re.sub(r">\s+<", "><", flat.to_html(border=0, justify="left", **options))
    display({"text/html": page, "text/plain": flat.to_string(**options)}, raw=True)


def listed(names: Iterable[Any], nothing: str = "none") -> str:
    """Names as prose: `a, b and c`."""
    *most, last = [str(name) for name in names] or [nothing]
    return f"{', '.join(most)} and {last}" if most else last


def span(values: Any, form: str = ".2f") -> str:
    """The range of some values as prose: `0.93 to 0.97`, or one number if they all read the same."""
    return " to ".join(dict.fromkeys(f"{value:{form}}" for value in (min(values), max(values))))


def with_interval(mean: float, low: float, high: float, form: str = ".3f") -> str:
    """An estimate as prose: `0.012 (95% interval -0.004 to 0.028)`."""
    return f"{mean:{form}} (95% interval {low:{form}} to {high:{form}})"


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    return (table.reset_index() if any(table.index.names) else table).rename_axis(
        columns=[None] * table.columns.nlevels
    )


def _tidy(text: str) -> str:
    """Undo the indentation and line breaks of source code, keeping paragraphs, lists and tables."""
    lines = "\n".join(line.strip() for line in text.strip().splitlines())
    return re.sub(r"(?<!\n)\n(?!\n|[-*] |\|)", " ", lines)


def _markdown(text: str) -> Markdown:
    return Markdown(html.escape(_tidy(text), quote=False).replace("![", "!\\[").replace("$", "\\$"))
