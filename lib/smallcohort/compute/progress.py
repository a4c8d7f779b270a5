"""A progress line, shown where someone is watching: in a notebook, or in the runner's terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from tqdm import tqdm

# In a notebook's stage: its latest line, and the numbers of results that each call reused and computed.
_STATUS, _TALLY = "status.txt", "tally.txt"


@contextmanager
def progress(label: str, total: int, reused: int, stage: Path | None) -> Iterator[Callable[[], object]]:
    """Gives the function to call as each of `total` tasks ends."""
    show = _display(stage)
    line = SimpleNamespace(write=lambda text: text.strip() and show(text.strip()))
    form = f"{{desc}} |{{bar:12}}| {{n}}/{{total}}, {reused:,} reused, {{remaining}} left"
    with tqdm(desc=label, total=total, file=line, bar_format=form, ascii=False, mininterval=0.5) as bar:
        yield bar.update
    show("" if stage else f"{label}: {reused:,} reused, {total:,} computed")
    if stage:
        with (stage / _TALLY).open("a", encoding="utf-8") as record:
            record.write(f"{reused} {total}\n")


@contextmanager
def following(stage: Path) -> Iterator[None]:
    """In the runner: show a notebook's progress, on one line in a terminal, and now and then in a log."""
    (stage / _STATUS).touch()
    done, terminal = threading.Event(), sys.stderr.isatty()
    line = tqdm(desc=stage.name, bar_format="{desc} {elapsed} {unit}", unit="", leave=False, disable=not terminal)

    def follow() -> None:
        while not done.wait(0.3 if terminal else 30):
            line.unit = (stage / _STATUS).read_text(encoding="utf-8", errors="replace")
            line.refresh()
            if not terminal and line.unit:
                print(f"{stage.name} {line.unit}", file=sys.stderr, flush=True)

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        done.set()
        follower.join()
        line.close()


def tally(stage: Path) -> str:
    """How many results a notebook reused and computed, in brackets."""
    if not (stage / _TALLY).exists():
        return ""
    counts = list(map(int, (stage / _TALLY).read_text(encoding="utf-8").split()))
    return f" ({sum(counts[::2]):,} results reused, {sum(counts[1::2]):,} computed)"


def _display(stage: Path | None) -> Callable[[str], object]:
    if stage:
        return lambda text: (stage / _STATUS).write_text(text, encoding="utf-8")
    if "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        from IPython.display import display

        handle = display({}, raw=True, display_id=True)
        return lambda text: handle.update({"text/plain": text}, raw=True)
    return lambda text: None
