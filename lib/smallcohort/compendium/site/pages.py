"""The site's sources: a run's notebooks and the manual, with their links made good, and three pages about them."""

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
from smallcohort.paths import PROJECT

_LINK = re.compile(r"(!?)\[([^\[\]]*)\]\((?!https?:|#)([^)#\s]+)(#[^)\s]*)?\)")


def write_sources(folder: Path, source: Path) -> None:
    """Lay the files out as they are in the project, so that their links hold."""
    figures, notebooks = recipes(folder), find_notebooks(folder=folder)
    for kind in ("results", "figures"):
        shutil.copytree(folder / kind, source / kind)
    manual = [PROJECT / name for name in dict.fromkeys(_manual_pages())]
    copies = {path: source / path.relative_to(PROJECT) for path in [*manual, *PROJECT.glob("data/*.csv")]}
    for original, copy in (copies | {path: source / "notebooks" / path.name for path in notebooks}).items():
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(original, copy)
    for page in map(copies.__getitem__, manual):
        page.write_text(_relinked(page.read_text("utf-8"), page.parent), encoding="utf-8")

    chapters = {path.stem: _prepare(source / "notebooks" / path.name, figures) for path in notebooks}
    contents = {
        "Notebooks": [*(f"notebooks/{stem}" for stem in chapters), "gallery"],
        "Manual": [*(path.relative_to(PROJECT).as_posix() for path in manual), "api"],
    }
    pages = {"index": _index(source, chapters, contents), "gallery": _gallery(chapters, figures), "api": _reference()}
    for name, text in pages.items():
        (source / f"{name}.md").write_text(_relinked(text, source), encoding="utf-8")


def _manual_pages() -> list[str]:
    """In the order of the README's table."""
    table = (PROJECT / "README.md").read_text("utf-8").partition("## Manual")[2]
    return re.findall(r"\]\(([\w/-]+\.md)\)", table)


def _relinked(text: str, folder: Path) -> str:
    """Turn JupyterLab's links to cells and headings into MyST's. A link to a file that the site lacks becomes text."""

    def link(found: re.Match[str]) -> str:
        image, words, file, place = found.groups("")
        if not (folder / file).is_file():
            return "" if image else words
        if place.startswith("#cell-id="):
            return f"[{words}](#{_label(Path(file).stem, place.partition('=')[2])})"
        return f"{image}[{words}]({file}{place.lower()})"

    return _LINK.sub(link, text)


def _label(stem: str, cell: str) -> str:
    return f"notebook-{stem[:2]}-{cell}"


def _prepare(path: Path, figures: list[Path]) -> str:
    """Fold a notebook's code, label its cells, and link each figure to its table. Returns its title."""
    notebook, cells = nbformat.read(path, 4), list[Any]()
    images = {image_path(recipe).read_bytes(): recipe for recipe in figures if recipe.parent.name == path.stem}
    for cell in notebook.cells:
        if cell.cell_type != "code":
            cells.append(nbformat.v4.new_markdown_cell(_relinked(cell.source, path.parent)))
            continue
        cell.metadata.tags, outputs = ["hide-input"], []
        for output in cell.outputs:
            outputs.append(output)
            if text := output.get("data", {}).get("text/markdown"):
                output.data["text/markdown"] = _relinked(text, path.parent)
            if recipe := images.get(b64decode(output.get("data", {}).get("image/png", ""))):
                output.metadata["image/png"] = {"alt": _title(recipe)}
                outputs.append(nbformat.v4.new_output("display_data", {"text/markdown": _table_link(recipe)}))
        cell.outputs = outputs
        cells += [nbformat.v4.new_markdown_cell(f"({_label(path.stem, cell.id)})="), cell]
    notebook.cells = cells
    nbformat.write(notebook, path)
    return str(cells[0].source.splitlines()[0].lstrip("# "))


def _title(recipe: Path) -> str:
    return str(json.loads(recipe.read_text("utf-8"))["options"]["title"])


def _table_link(recipe: Path) -> str:
    return f"Source table: [{recipe.stem}.csv](/results/{recipe.parent.name}/{recipe.stem}.csv)"


def _figure(recipe: Path) -> str:
    words = re.sub(r"([^\w\s])", r"\\\1", " ".join(_title(recipe).split()))  # it may hold a user's header
    return f"![{words}](figures/{recipe.parent.name}/{recipe.stem}.png)\n\n{_table_link(recipe)}"


def _index(source: Path, chapters: dict[str, str], contents: dict[str, list[str]]) -> str:
    """The answers, quoted from the run. What holds in many schools comes first, then the verdicts on the papers."""
    parts = ["# Findings", "Can a few hundred students' records predict who will fail? Each answer links to its study."]
    for stem in sorted(chapters, key=lambda stem: (stem[:2] != "11", stem[:2] != "10")):
        answer, scorecard = (source / "results" / stem / name for name in ("answer.md", "scorecard.json"))
        parts.append(f"## {chapters[stem]}")
        parts += [answer.read_text("utf-8").replace("](", "](notebooks/")] if answer.exists() else []
        parts += [f"[Read notebook {stem[:2]}](notebooks/{stem}.ipynb)"]
        parts += [_figure(scorecard)] if scorecard.exists() else []
    for caption, pages in contents.items():
        parts.append("\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```"]))
    return "\n\n".join(parts)


def _gallery(chapters: dict[str, str], figures: list[Path]) -> str:
    parts = ["# All figures"]
    for stem, title in chapters.items():
        parts += [f"## {title}", *(_figure(recipe) for recipe in figures if recipe.parent.name == stem)]
    return "\n\n".join(parts)


def _reference() -> str:
    parts = ["# API reference", "For examples, see [the Python interface](docs/python.md)."]
    for name in dir(smallcohort):
        is_class = name[0].isupper()
        entry = f".. auto{'class' if is_class else 'function'}:: smallcohort.{name}" + "\n   :members:" * is_class
        inherited = "\n   :exclude-members: " + ", ".join(f"set_{call}_request" for call in ("fit", "score"))
        parts += [f"## {name}", f"```{{eval-rst}}\n{entry}{inherited * is_class}\n```"]
    return "\n\n".join(parts)
