"""A figure is its table plus a recipe, so it can be redrawn with no data and no fitting."""

import io
import json
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from smallcohort.data.export import read_csv, text_columns, write_csv
from smallcohort.errors import InputError
from smallcohort.paths import write_atomically
from smallcohort.plots.style import style

_UNDATED: dict[str, dict[str, None]] = {"png": {"Software": None}, "pdf": {"CreationDate": None, "Producer": None}}


def save_recipe(path: Path, draw: Callable[..., Any], table: pd.DataFrame, options: dict[str, Any]) -> None:
    """Write the recipe to `path` and the table beside it, as CSV."""
    package, _, module = draw.__module__.rpartition(".")
    if package != "smallcohort.plots":
        raise InputError(f"{draw.__name__} must be in smallcohort.plots, so that `make figures` can call it.")
    write_csv(table, path.with_suffix(".csv"))
    recipe = {"draw": f"{module}.{draw.__name__}", "text": text_columns(table), "options": options}
    write_atomically(path, f"{json.dumps(recipe, indent=1, ensure_ascii=False, default=_plain)}\n".encode())


def redraw(recipe_path: Path, kind: str = "png") -> Path:
    """Draw `results/NN_name/figure.json` as `figures/NN_name/figure.png`, or as PDF."""
    recipe = json.loads(recipe_path.read_text(encoding="utf-8"))
    module, function = recipe["draw"].split(".")
    draw = getattr(import_module(f"smallcohort.plots.{module}"), function)
    image = io.BytesIO()
    with style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "vert: bool")  # seaborn's box plot uses a name that matplotlib is retiring
        warnings.filterwarnings("ignore", "Glyph .* missing")  # such a letter is drawn as a box; the table keeps it
        figure = draw(read_csv(recipe_path.with_suffix(".csv"), recipe["text"]), **recipe["options"])
        figure.savefig(image, format=kind, metadata=_UNDATED[kind])
    target = recipe_path.parents[2] / "figures" / recipe_path.parent.name / f"{recipe_path.stem}.{kind}"
    write_atomically(target, image.getvalue())
    return target


def recipes(folder: Path) -> list[Path]:
    """Every figure's recipe under an output folder."""
    found = [path for path in sorted(folder.glob("results/*/*.json")) if path.with_suffix(".csv").exists()]
    if not found:
        raise InputError(f"There are no saved figures under {folder / 'results'}. Run the notebooks first.")
    return found


def _plain(value: Any) -> Any:
    return value.tolist()  # NumPy and pandas values
