"""Static pages of a run: the notebooks, an index and a figure gallery. They load nothing from the network."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

import mistune
import nbformat
from jinja2 import Template
from latex2mathml.converter import convert
from markupsafe import Markup
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from smallcohort.compendium.figures import recipes
from smallcohort.compendium.runner import find_notebooks
from smallcohort.errors import InputError
from smallcohort.paths import hide_from_git


def build_site(folder: Path) -> Path:
    """Write the pages to `build/site/` under an output folder, and return the first."""
    sources = find_notebooks(folder=folder)
    if not sources:
        raise InputError(f"There are no notebooks in {folder / 'notebooks'}. Run them first.")
    figures, site = recipes(folder), folder / "build" / "site"
    shutil.rmtree(site, ignore_errors=True)
    hide_from_git(site)
    for kind in ("results", "figures"):
        shutil.copytree(folder / kind, site / kind)

    markdown = _markdown()
    exporter = HTMLExporter(template_name="basic", filters={"markdown2html": markdown})
    exporter.exclude_input_prompt = exporter.exclude_output_prompt = True
    chapters = []
    for source in sources:
        notebook, answer = nbformat.read(source, 4), folder / "results" / source.stem / "answer.md"
        chapters.append(
            {
                "stem": source.stem,
                "title": notebook.cells[0].source.splitlines()[0].lstrip("# "),
                "body": Markup(exporter.from_notebook_node(notebook)[0]),
                "answer": Markup(
                    markdown(answer.read_text("utf-8").replace("](", "](notebooks/") if answer.exists() else "")
                ),
                "figures": [_figure(recipe) for recipe in figures if recipe.parent.name == source.stem],
            }
        )

    template = Template(Path(__file__).with_suffix(".html").read_text("utf-8"), autoescape=True)
    pages: dict[str, Any] = {"index.html": None, "gallery.html": None}
    pages |= {f"notebooks/{chapter['stem']}.html": chapter for chapter in chapters}
    (site / "notebooks").mkdir()
    code_style = Markup(HtmlFormatter().get_style_defs(".highlight"))
    for name, chapter in pages.items():
        text = template.render(page=name, chapter=chapter, chapters=chapters, code_style=code_style)
        (site / name).write_text(text, encoding="utf-8")
    return site / "index.html"


def _figure(recipe: Path) -> dict[str, str]:
    return {"name": recipe.stem, "title": json.loads(recipe.read_text("utf-8"))["options"]["title"]}


def _markdown() -> Any:
    """Markdown to HTML, with formulas as MathML and links to notebooks turned into links to their pages."""
    render: Any = mistune.create_markdown(plugins=["table", "math"])
    render.renderer.register("inline_math", lambda _, latex: convert(latex))
    render.renderer.register("block_math", lambda _, latex: convert(latex, display="block"))

    def markdown(text: str) -> str:
        text = re.sub(
            r"(?ms)^\$\$\s*(.+?)\s*\$\$[ \t]*$", r"$$\n\1\n$$", text
        )  # mistune wants the marks on their own lines
        return render(re.sub(r"\.ipynb(?=[)#])", ".html", text))

    return markdown
