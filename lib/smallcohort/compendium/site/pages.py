"""The site's sources: the README as its front page, a run's notebooks, the manual, a gallery and an API reference."""

import json
import re
import shutil
from base64 import b64decode
from pathlib import Path
from typing import Any

import nbformat

import smallcohort
from smallcohort.compendium.figures import image_path, recipes
from smallcohort.compendium.runner import find_notebooks
from smallcohort.compendium.site.links import cell_label, download, relinked
from smallcohort.paths import PROJECT

_FRONT_PAGE = ("Findings", "The five papers", "The notebooks")  # the README's sections that follow its opening
_OTHER_RUN = (
    "# The results of this run\n\nEach notebook names the students that it studied, and opens with its answer. "
    "The numbers in the manual come from the public data, and not from this run."
)


def write_sources(folder: Path, source: Path) -> None:
    """Lay the files out as they are in the project, so that their links hold."""
    figures, notebooks = recipes(folder), find_notebooks(folder=folder)
    opening, sections = _readme()
    manual = list(dict.fromkeys(re.findall(r"\]\(([\w/-]+\.md)\)", sections["Manual"])))
    for kind in ("results", "figures"):
        shutil.copytree(folder / kind, source / kind)
    copies = {path: path.relative_to(PROJECT) for path in [*map(PROJECT.joinpath, manual), *PROJECT.glob("data/*.csv")]}
    for original, copy in (copies | {path: Path("notebooks", path.name) for path in notebooks}).items():
        (source / copy).parent.mkdir(exist_ok=True)
        shutil.copyfile(original, source / copy)

    themes = _themes(sections["The notebooks"], [path.stem for path in notebooks])
    chapters = {stem: _prepare(stem, source, figures) for stems in themes.values() for stem in stems}
    contents = {theme: [f"notebooks/{stem}" for stem in stems] for theme, stems in themes.items()}
    contents |= {"Figures": ["gallery"], "Manual": [*manual, "api"]}

    if (folder / "results").resolve() == PROJECT / "results":
        front = [opening, *(text for heading, text in sections.items() if heading in _FRONT_PAGE)]
    else:  # the README's findings are not this run's
        front = [_OTHER_RUN, sections["The notebooks"]]
    pages = {name: (source / name).read_text("utf-8") for name in manual} | {"index.md": _index(front, contents)}
    for name, text in pages.items():
        (source / name).write_text(_with_source_tables(relinked(text, source / name, source)), encoding="utf-8")
    (source / "gallery.md").write_text(_gallery(chapters, figures), encoding="utf-8")
    (source / "api.md").write_text(_reference(), encoding="utf-8")


def _readme() -> tuple[str, dict[str, str]]:
    """Its title and opening, and each section by its heading."""
    opening, *sections = re.split(r"(?m)^(?=## )", (PROJECT / "README.md").read_text("utf-8"))
    return opening, {text.splitlines()[0].removeprefix("## "): text for text in sections}


def _themes(table: str, stems: list[str]) -> dict[str, list[str]]:
    """A run's notebooks under the README's themes, in its order, and then any that a reader added."""
    theme, theme_of = "", {}
    for named, stem in re.findall(r"(?m)^\|([^|]*)\|.*?\(notebooks/(\w+)\.ipynb\)", table):
        theme = named.strip() or theme
        theme_of[stem] = theme
    themes: dict[str, list[str]] = {}
    for stem in dict.fromkeys([*theme_of, *stems]):
        if stem in stems:
            themes.setdefault(theme_of.get(stem, "More notebooks"), []).append(stem)
    return themes


def _prepare(stem: str, source: Path, figures: list[Path]) -> str:
    """Fold a notebook's code, label its cells, and link its tables. Returns its title."""
    path = source / "notebooks" / f"{stem}.ipynb"
    notebook, cells = nbformat.read(path, 4), list[Any]()
    images = {image_path(recipe).read_bytes(): recipe for recipe in figures if recipe.parent.name == stem}
    for cell in notebook.cells:
        if cell.cell_type != "code":
            cells.append(nbformat.v4.new_markdown_cell(relinked(cell.source, path, source)))
            continue
        cell.metadata.tags = ["hide-input"]
        for output in cell.outputs:
            if text := output.get("data", {}).get("text/markdown"):
                output.data["text/markdown"] = relinked(text, path, source)
            if recipe := images.get(b64decode(output.get("data", {}).get("image/png", ""))):
                output.data = {"text/markdown": _figure(recipe)}
        cells += [nbformat.v4.new_markdown_cell(f"({cell_label(stem, cell.id)})="), cell]
    tables = ", ".join(map(download, sorted((source / "results" / stem).glob("*.csv")))) or "None."
    saved = nbformat.v4.new_markdown_cell(f"({cell_label(stem, 'tables')})=\n## Saved tables\n\n{tables}")
    notebook.cells = [*cells, saved]
    nbformat.write(notebook, path)
    return str(cells[0].source.splitlines()[0].lstrip("# "))


def _figure(recipe: Path) -> str:
    title = json.loads(recipe.read_text("utf-8"))["options"]["title"]
    words = re.sub(r"([^\w\s])", r"\\\1", " ".join(title.split()))  # it may hold a user's header
    return _with_source_tables(f"![{words}](</figures/{recipe.parent.name}/{recipe.stem}.png>)")


def _with_source_tables(text: str) -> str:
    """Under each saved figure, a link to the table that it was drawn from."""
    figure = r"(?m)^!\[.*\]\(<?[./]*figures/(.+)\.png>?\)$"
    return re.sub(figure, lambda found: f"{found[0]}\n\nSource table: {download(Path(f'{found[1]}.csv'))}", text)


def _index(parts: list[str], contents: dict[str, list[str]]) -> str:
    trees = [["```{toctree}", ":hidden:", f":caption: {name}", "", *pages, "```"] for name, pages in contents.items()]
    return "\n\n".join([*parts, *map("\n".join, trees)])


def _gallery(chapters: dict[str, str], figures: list[Path]) -> str:
    parts = ["# All figures"]
    for stem, title in chapters.items():
        parts += [f"## {title}", *(_figure(recipe) for recipe in figures if recipe.parent.name == stem)]
    return "\n\n".join(parts)


def _reference() -> str:
    parts = ["# API reference", "For examples, see [the Python interface](docs/python.md)."]
    names = dir(smallcohort)
    names.insert(names.index("EarlyWarning") + 1, "warning.report.files.Report")  # what its `assess` returns
    for path in names:
        name = path.rpartition(".")[2]
        is_class = name[0].isupper()
        entry = f".. auto{'class' if is_class else 'function'}:: smallcohort.{path}" + "\n   :members:" * is_class
        inherited = "\n   :exclude-members: " + ", ".join(f"set_{call}_request" for call in ("fit", "score"))
        parts += [f"## {name}", f"```{{eval-rst}}\n{entry}{inherited * is_class}\n```"]
    return "\n\n".join(parts)
