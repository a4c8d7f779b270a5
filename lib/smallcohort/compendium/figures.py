"""A figure is its table plus a recipe, so it can be redrawn with no data and no fitting."""

import inspect
import io
import json
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from smallcohort import loaded
from smallcohort.compute.cache import Cache
from smallcohort.compute.keys import Keys
from smallcohort.data.export import read_csv, text_columns, write_csv
from smallcohort.errors import InputError
from smallcohort.paths import write_atomically
from smallcohort.plots.style import style
from smallcohort.settings import settings

_UNDATED: dict[str, dict[str, None]] = {"png": {"Software": None}, "pdf": {"CreationDate": None, "Producer": None}}


def save_figure(recipe_path: Path, draw: Callable[..., Any], table: pd.DataFrame, options: dict[str, Any]) -> Path:
    """Write the recipe, the table beside it as CSV, and the figure as drawn from those files.

    A function from outside `smallcohort.plots` lives in its notebook, so only a run of that notebook can redraw it.
    """
    package, _, module = getattr(draw, "__module__", "").rpartition(".")
    name = f"{module}.{draw.__name__}" if package == "smallcohort.plots" else None
    write_csv(table, recipe_path.with_suffix(".csv"))
    recipe = {"draw": name, "text": text_columns(table), "options": options if name else {"title": options["title"]}}
    text = json.dumps(recipe, indent=1, ensure_ascii=False, default=lambda numpy_value: numpy_value.tolist())
    write_atomically(recipe_path, f"{text}\n".encode())
    if name is None:
        return _save(recipe_path, "png", lambda: _draw_own(draw, table.copy(), **options))
    return _redraw_if_changed(recipe_path, draw)


def _redraw_if_changed(recipe_path: Path, draw: Callable[..., Any]) -> Path:
    """The cache gives the image if its table, recipe and drawing code are all as they were."""
    sources = [recipe_path.read_bytes(), recipe_path.with_suffix(".csv").read_bytes()]
    key, folder, target = Keys(loaded.SHOWING)(draw, sources), settings().cache, image_path(recipe_path)
    if key and folder:
        with suppress(KeyError):
            write_atomically(target, Cache(folder)[key])
            return target
    redraw(recipe_path)
    if key and folder:
        Cache(folder)[key] = target.read_bytes()
    return target


def image_path(recipe_path: Path, kind: str = "png") -> Path:
    return recipe_path.parents[2] / "figures" / recipe_path.parent.name / f"{recipe_path.stem}.{kind}"


def redraw(recipe_path: Path, kind: str = "png") -> Path | None:
    """Draw `results/NN_name/figure.json` as `figures/NN_name/figure.png`, or as PDF. None for a notebook's own."""
    recipe = json.loads(recipe_path.read_text(encoding="utf-8"))
    if recipe["draw"] is None:
        return None
    module, function = recipe["draw"].split(".")
    draw = getattr(import_module(f"smallcohort.plots.{module}"), function)
    table = read_csv(recipe_path.with_suffix(".csv"), recipe["text"])
    return _save(recipe_path, kind, lambda: draw(table, **recipe["options"]))


def _save(recipe_path: Path, kind: str, draw: Callable[[], Any]) -> Path:
    image = io.BytesIO()
    with style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # such a letter is drawn as a box; the table keeps it
        draw().savefig(image, format=kind, metadata=_UNDATED[kind])
    write_atomically(target := image_path(recipe_path, kind), image.getvalue())
    return target


def _draw_own(draw: Callable[..., Any], table: pd.DataFrame, title: str, **options: Any) -> Any:
    """A reader's function may take the title or not, and may return a figure, axes, a seaborn grid or nothing."""
    from matplotlib import pyplot

    titled, others = "title" in inspect.signature(draw).parameters, pyplot.get_fignums()
    blank = pyplot.figure(layout="constrained")
    try:
        drawn = draw(table, **options, **({"title": title} if titled else {}))
        figure = getattr(drawn, "figure", None) or pyplot.gcf()
    finally:
        for number in {blank.number, *pyplot.get_fignums()} - set(others):
            pyplot.close(number)
    if not titled:
        figure.suptitle(title, x=0.01, ha="left")
    return figure


def recipes(folder: Path) -> list[Path]:
    """Every figure's recipe under an output folder."""
    found = [path for path in sorted(folder.glob("results/*/*.json")) if path.with_suffix(".csv").exists()]
    if not found:
        raise InputError(f"There are no saved figures under {folder / 'results'}. Run the notebooks first.")
    return found
