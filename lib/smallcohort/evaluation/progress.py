"""A progress bar with time left, shown where someone is watching and never kept in a notebook."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from time import monotonic
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
_SECONDS_BETWEEN_UPDATES = 0.5


def track(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Pass items through, reporting how many of `total` are done."""
    show = _display()
    start = shown = monotonic()
    try:
        show(label)
        for done, item in enumerate(items, start=1):
            yield item
            if monotonic() - shown > _SECONDS_BETWEEN_UPDATES:
                shown = monotonic()
                layout = "{desc} |{bar:12}| {n}/{total}, {remaining} left"
                show(tqdm.format_meter(done, total, shown - start, prefix=label, bar_format=layout))
    finally:
        show("")


def _display() -> Callable[[str], object]:
    if status_file := os.environ.get("SMALLCOHORT_PROGRESS"):  # the runner shows this file's text in the terminal
        return lambda text: Path(status_file).write_text(text, encoding="utf-8")
    if "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        from IPython.display import display

        handle = display({}, raw=True, display_id=True)
        return lambda text: handle.update({"text/plain": text} if text else {}, raw=True)
    return lambda text: None
