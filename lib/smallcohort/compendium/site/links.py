"""Links as JupyterLab and GitHub read them, turned into those that Sphinx reads."""

import os
import re
from pathlib import Path

_LINK = re.compile(r"(!?)\[([^\[\]]*)\]\((?!https?:|#)([^)#\s]+)(#[^)\s]*)?\)")
_NAMED_TABLE = re.compile(r"(?<!\[)`([\w/]+\.csv)`")


def relinked(text: str, page: Path, source: Path) -> str:
    """Link each table that a page names, and mend links to cells. A link to a file that a run lacks becomes text."""

    def table(found: re.Match[str]) -> str:
        for folder in (source / "results" / page.stem, page.parent, source):
            if (folder / found[1]).is_file():
                return f"[{found[0]}]({Path(os.path.relpath(folder / found[1], page.parent)).as_posix()})"
        return found[0]

    def link(found: re.Match[str]) -> str:
        image, words, file, place = found.groups("")
        if not (page.parent / file).is_file():
            return "" if image else words
        if place.startswith("#cell-id="):
            return f"[{words}](#{cell_label(Path(file).stem, place.partition('=')[2])})"
        return f"{image}[{words}]({file}{place.lower()})"

    text = text.replace(f"`results/{page.stem}/`", f"[`results/{page.stem}/`](#{cell_label(page.stem, 'tables')})")
    return _LINK.sub(link, _NAMED_TABLE.sub(table, text))


def cell_label(stem: str, cell: str) -> str:
    return f"notebook-{stem[:2]}-{cell}"


def download(table: Path) -> str:
    """A link, from any page, to a saved table."""
    return f"[{table.name}](</results/{table.parent.name}/{table.name}>)"
