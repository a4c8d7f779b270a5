"""One folder for a manuscript about a user's cohort: tables, figures and a methods paragraph, with no one's record."""

import json
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from smallcohort.compendium.figures import redraw
from smallcohort.compendium.manuscript import tables
from smallcohort.data.cohort import load_cohort
from smallcohort.data.export import as_csv, read_csv
from smallcohort.data.screening.artefacts import artefacts
from smallcohort.folders import kept_notice, replace_keeping_edits

# Named one by one, because other figures draw a point or a row for each student.
FIGURES = {
    "02_small_data_benchmark": ["auc", "comparisons"],
    "03_feature_importance": ["importance", "top_five_frequency"],
    "04_voting_regressor": ["rmse", "gain_over_linear", "shap_importance"],
    "05_boruta_selection": ["selection_frequency", "selection_gain"],
    "06_grade_removal": ["through_the_year"],
}
_SPECIAL = {mark: f"\\{mark}" for mark in "&%$#_{}"}
_SPECIAL |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "−": "$-$"}
_SPECIAL |= {"[": "{[}", "*": "{*}"}  # at the start of a row, LaTeX takes these for options of the row before
_SPECIAL |= {"<": "$<$", ">": "$>$", "≤": r"$\leq$", "≥": r"$\geq$"}
_TEMPLATES = Environment(loader=PackageLoader(__name__), undefined=StrictUndefined, keep_trailing_newline=True)
_TEMPLATES.filters["latex"] = lambda text: text.translate(str.maketrans(_SPECIAL))


def write_manuscript(folder: Path, cohort_file: Path) -> str:
    """Fill `manuscript/` from the results that an output folder holds for this cohort, and say so."""
    cohort = load_cohort(cohort_file)
    sources = [path for path in (cohort_file, cohort.folder / cohort.roles.file) if path.is_file()]
    results = {path.parent.name: path.parent for path in folder.glob("results/*/parameters.json") if _of(path, sources)}
    parameters = {name: json.loads((path / "parameters.json").read_text("utf-8")) for name, path in results.items()}

    students = tables.students(cohort)
    caption = f"The students of {cohort.name}: mean (standard deviation), or count (share). A dash withholds a figure"
    caption += f" for fewer than {tables.FEWEST} students, or one from which that would follow."
    texts = {"students.csv": as_csv(students), "students.tex": _table("students", caption, {"": students})}
    tasks, bands = {}, None
    for task in [task for task in tables.TASKS if task.notebook in results]:
        saved = [results[task.notebook] / name for name in (task.scores, "marks_scores.csv")]
        tasks[task.name] = pd.concat(read_csv(path, [task.by, "model"]) for path in saved if path.exists())
        means = tables.means(tasks[task.name], task)
        caption = f"{task.title}: mean over the splits' test rows, with a 95% interval where the splits give one."
        texts[f"{task.name}.csv"] = as_csv(means)
        texts[f"{task.name}.tex"] = _table(task.name, caption, tables.in_parts(means, task))
        if task.name == "bands":
            bands = read_csv(results[task.notebook] / "cohorts.csv").iloc[0]

    figures, captions = {}, {}
    for notebook, names in FIGURES.items():
        for recipe in [results[notebook] / f"{name}.json" for name in names if notebook in results]:
            if recipe.exists() and (drawn := redraw(recipe, "pdf")):
                figures[name := f"{notebook[:2]}_{drawn.name}"] = drawn.read_bytes()
                captions[name] = json.loads(recipe.read_text("utf-8"))["options"]["title"]

    versions = {name: version(name) for name in ("smallcohort", "scikit-learn")}
    facts = {"cohort": cohort, "artefacts": artefacts(cohort), "tasks": tasks, "bands": bands}
    paragraph = _TEMPLATES.get_template("methods.txt").render(facts, parameters=parameters, versions=versions)
    methods = " ".join(paragraph.split()) + "\n"
    texts |= {"methods.txt": methods, "methods.tex": _TEMPLATES.filters["latex"](methods)}
    texts["manuscript.tex"] = _TEMPLATES.get_template("manuscript.tex").render(tasks=tasks, captions=captions)

    # None removes what an earlier run wrote and this one does not.
    files: dict[str, bytes | None] = {f"{task.name}.{kind}": None for task in tables.TASKS for kind in ("csv", "tex")}
    files |= {f"{notebook[:2]}_{name}.pdf": None for notebook, names in FIGURES.items() for name in names}
    files |= figures | {name: text.encode() for name, text in texts.items()}
    kept = replace_keeping_edits(folder, {f"manuscript/{name}": content for name, content in files.items()})
    return f"{kept_notice(kept)} Tables, figures and methods for a manuscript are in {folder / 'manuscript'}".strip()


def _table(name: str, caption: str, parts: dict[str, pd.DataFrame]) -> str:
    return _TEMPLATES.get_template("table.tex").render(name=name, caption=caption, parts=parts)


def _of(parameters: Path, sources: list[Path]) -> bool:
    """Whether the results beside these parameters come from the cohort file and its table as they are now."""
    is_newer = all(parameters.stat().st_mtime >= source.stat().st_mtime for source in sources)
    return is_newer and json.loads(parameters.read_text("utf-8")).get("cohorts") == [str(sources[0])]
