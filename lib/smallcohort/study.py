"""What a notebook uses to load its cohorts and to show and save its results."""

import html
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import Image, Markdown, display

from smallcohort.compendium.figures import save_figure
from smallcohort.data.cohort import Cohort, having, load_cohort
from smallcohort.data.export import write_csv
from smallcohort.data.profile import invented_students
from smallcohort.data.reading.columns import as_text
from smallcohort.data.roles import cohort_path, read_roles
from smallcohort.data.screening.artefacts import artefacts, without_artefacts
from smallcohort.data.sources import out_of_reach
from smallcohort.errors import InputError, Unavailable, suggestion
from smallcohort.evaluation.claims import statements
from smallcohort.evaluation.intervals import Estimate
from smallcohort.evaluation.loop import Evaluation, Problem
from smallcohort.folders import make_private
from smallcohort.models.own import load_models
from smallcohort.paths import PROJECT, hide_from_git, write_atomically
from smallcohort.settings import settings

SCRATCH = "build/scratch"
MOST_COLUMNS_SHOWN = 40


class Study:
    """One notebook's cohorts, and its folders under `results/` and `figures/`.

    Only `smallcohort run` writes those. Anywhere else, such as in JupyterLab, output goes to `build/scratch/`.
    """

    def __init__(self, name: str, cohorts: Sequence[str | Path] | None = None, model_file: str | None = None) -> None:
        given = settings()
        folder, stage = given.out, given.stage
        if folder is None:
            raise InputError("Open this notebook from its `notebooks` folder, or set SMALLCOHORT_OUT to a folder.")
        self.name, self.folder = name, folder
        self.own_models = load_models(Path(model_file)) if model_file else []
        names = [cohorts] if isinstance(cohorts, str | Path) else cohorts
        if names is not None and not names:
            raise InputError("cohorts must name at least one cohort.")
        self.cohorts = list(map(load_cohort, _within_reach(names or [])))
        if len({cohort.name for cohort in self.cohorts}) < len(self.cohorts):
            raise InputError("Two cohorts have the same name, and their results would be mixed. Rename or drop one.")
        if any(cohort.private for cohort in self.cohorts):
            if given.cache == PROJECT / ".cache" or (not stage and Path.cwd().resolve() == PROJECT / "notebooks"):
                raise InputError(
                    "Your own data would end up in files that git tracks. Run `smallcohort run --cohort FILE --out DIR`"
                    " and open the notebooks in DIR."
                )
            make_private(folder)
        self._results = (stage or folder / SCRATCH) / "results" / name
        if not stage:
            hide_from_git(folder / SCRATCH)
            say(f"*Tables and figures go to `{SCRATCH}/`. Only `smallcohort run` writes `results/` and `figures/`.*")
        self._evidence: dict[str, dict[str, Any]] = {}
        self._brief: Any = None

    def __repr__(self) -> str:
        return f"Study({self.name!r}, {[cohort.name for cohort in self.cohorts]})"

    def require(self, *needs: str) -> list[Cohort]:
        """Keep the cohorts that have all of `needs` (see `cohort.NEEDS`). With none, the runner skips the notebook."""
        self.cohorts = having(self.cohorts, *needs)
        return self.cohorts

    def drop_artefacts(self) -> list[Cohort]:
        """Leave out of each cohort the columns that were not kept for students who left, and say which."""
        before, self.cohorts = self.cohorts, [without_artefacts(cohort) for cohort in self.cohorts]
        pairs = zip(before, self.cohorts, strict=True)
        if gone := [f"{a.label(name)} in {a.name}" for a, b in pairs for name in a.features if name not in b.features]:
            say(f"Left out as a recording artefact (see notebook 01): {listed(gone)}.")
        return self.cohorts

    def without_artefacts(self, problems: Iterable[Problem]) -> list[Problem]:
        """For a study that runs both ways: its problems on the same splits, without those columns."""
        found = {cohort.name: artefacts(cohort) for cohort in self.cohorts}
        return [problem.without(found[problem.labels["cohort"]]) for problem in problems]

    def report_failures(self, run: Evaluation) -> None:
        """Name each of `own_models` that raised an error, here and in the terminal. Count unfinished fits."""
        for name, converged in run.scores.groupby("model")["converged"] if run.trials else ():
            if unfinished := (~converged).sum():
                say(f"{name} used up its iterations in {unfinished:,} of {len(converged):,} fits.")
        for name, rows in pd.DataFrame(run.failures, columns=["model", "cohort", "why"]).groupby("model", sort=False):
            text = f"{name} failed on {listed(rows['cohort'].unique())}, and has no scores there: {rows['why'].iloc[0]}"
            say(f"**Failed.** {text}")
            print(text, file=sys.stderr)

    def brief(self) -> None:
        """Reserve this place, near the top, for the answer that the notebook reaches at its end."""
        self._brief = display(Markdown("*The answer appears here when the last cell has run.*"), display_id=True)

    def show_invented(self, cohort: Cohort | None = None, count: int = 3) -> None:
        """Show what a row looks like, with invented students in the columns of a cohort: by default, the first."""
        cohort = cohort or self.cohorts[0]
        rows = invented_students(cohort.readable_features, count).apply(as_text)
        rows.index = pd.Index([f"Invented student {number}" for number in range(1, count + 1)])
        show(rows.iloc[:, :MOST_COLUMNS_SHOWN].T.rename_axis(cohort.name))

    def answer(self, text: str) -> None:
        """Show the answer. Its first paragraph also goes to the top, and is saved for the last notebook to quote."""
        say(text)
        opening = _tidy(text).split("\n\n")[0]
        write_atomically(self._results / "answer.md", f"{opening}\n".encode())
        if self._brief is not None:
            self._brief.update(_markdown(f"**In brief.** {opening}"))

    def quoted(self, estimates: Mapping[str, Iterable[float] | float]) -> None:
        """Save as `answer.csv` those numbers of the answer, with any intervals, that no other table holds."""
        rows = [(measure, *_estimate(value)) for measure, value in estimates.items()]
        self.save("answer", pd.DataFrame(rows, columns=["measure", "value", "low", "high"]))

    def save(self, name: str, table: pd.DataFrame) -> None:
        """Write `results/NN_name/name.csv`. A named index becomes columns."""
        write_csv(_flat(table), self._results / f"{name}.csv")

    def table(self, name: str, table: pd.DataFrame, digits: int = 3) -> None:
        """Save a table and show it."""
        self.save(name, table)
        show(table, digits)

    def figure(
        self, name: str, draw: Callable[..., Any], table: pd.DataFrame, *, title: str = "", **options: Any
    ) -> None:
        """Save a table, draw it by `draw(table, **options)` and show it. `draw` may be your own function."""
        title = title or name.replace("_", " ").capitalize()
        if self.cohorts and all(cohort.simulated for cohort in self.cohorts) and "simulated" not in title.casefold():
            title += " (simulated data)"
        path = save_figure(self._results / f"{name}.json", draw, _flat(table), {"title": title, **options})
        display(Image(path.read_bytes(), alt=title))

    def evidence(
        self, claim: str, measured: float, low: float = np.nan, high: float = np.nan, *, cohorts: Iterable[Cohort]
    ) -> None:
        """`claims` for one claim."""
        self.claims({claim: (measured, low, high)}, cohorts)

    def claims(
        self, estimates: Mapping[str, Iterable[float] | float], cohorts: Iterable[Cohort] | None = None, digits: int = 3
    ) -> None:
        """Record and show what was measured, with any interval, for the last notebook to judge.

        The keys are ids in `data/published.csv` or `data/questions.csv`. `cohorts` defaults to the study's.
        """
        if not estimates:
            return
        known, cohorts = statements(), list(self.cohorts if cohorts is None else cohorts)
        source = {
            "cohorts": "; ".join(dict.fromkeys(cohort.name for cohort in cohorts)),
            "files": "; ".join(dict.fromkeys(Path(cohort.roles.file).name for cohort in cohorts)),
        }
        for claim, estimate in estimates.items():
            measured, low, high = _estimate(estimate)
            if claim not in set(known["id"]):
                raise InputError(f"There is no claim {claim!r}. {suggestion(claim, known['id'])}")
            self._evidence[claim] = {"id": claim, "measured": measured, "low": low, "high": high, **source}
        recorded = pd.DataFrame(self._evidence.values())
        self.save("evidence", recorded)
        found = recorded[recorded["id"].isin(list(estimates))].merge(known.fillna({"where": "Our question"}), on="id")
        shown = found[["claim", "where", "measure", "measured", "low", "high"]].dropna(axis="columns", how="all")
        display(_rendered(shown, digits), raw=True, metadata={"claims": list(estimates)})  # notebook 10 links by this


def _within_reach(names: Iterable[str | Path]) -> list[str | Path]:
    """Those whose public files can be had, naming the others."""
    roles = {name: read_roles(cohort_path(name)) for name in names}
    absent, why = out_of_reach(file for each in roles.values() for file in each.public_files)
    lost = {name: each.name for name, each in roles.items() if absent & set(each.public_files)}
    if lost and len(lost) == len(roles):
        raise Unavailable(why)
    if lost:
        say(f"**Left out, because the files could not be downloaded: {listed(lost.values())}.**")
    return [name for name in roles if name not in lost]


def say(text: str) -> None:
    """Show computed prose as Markdown. HTML, images and formulas in it, which a header might hold, stay text."""
    display(_markdown(text))


def show(table: pd.DataFrame, digits: int = 3) -> None:
    """Show a whole table, without saving it."""
    display(_rendered(table, digits), raw=True)


def listed(names: Iterable[Any], nothing: str = "none") -> str:
    """Names as prose: `a, b and c`."""
    *most, last = [str(name) for name in names] or [nothing]
    return f"{', '.join(most)} and {last}" if most else last


def span(values: Any, form: str = ".2f") -> str:
    """The range of some values as prose: `0.93 to 0.97`, or one number if they all read the same."""
    return " to ".join(dict.fromkeys(f"{value:{form}}" for value in (min(values), max(values))))


def if_known(number: Any, text: str, otherwise: str = "") -> str:
    """`text`, unless the number that it rests on is missing, as a bound, a p or a quantile is with too few draws."""
    return otherwise if pd.isna(number) else text


def with_interval(mean: float, low: float, high: float, form: str = ".3f") -> str:
    """An estimate as prose: `0.012 (95% interval -0.004 to 0.028)`."""
    return format(Estimate(mean, low, high), form)


def _estimate(value: Iterable[float] | float) -> Estimate:
    return Estimate(*value) if isinstance(value, Iterable) else Estimate(value)


def _rendered(table: pd.DataFrame, digits: int) -> dict[str, str]:
    flat = _flat(table)
    options = {"index": False, "na_rep": "", "float_format": lambda value: f"{value:z.{digits}f}"}
    labels = 1 + sum(flat.iloc[:, :count].astype(str).duplicated().any() for count in (1, 2))  # columns that name a row
    page = re.sub(r">\s+<", "><", flat.to_html(border=0, justify="left", classes=f"labels-{labels}", **options))
    return {"text/html": page, "text/plain": flat.to_string(**options)}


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
