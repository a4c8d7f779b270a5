"""A progress line with what was reused and the time left, shown where someone is watching."""

import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any, Self

from tqdm import tqdm

_SECONDS_BETWEEN_UPDATES = 0.5
_SECONDS_TO_SETTLE = 4  # the first tasks also import libraries and load compiled code
_SECONDS_TO_JUDGE = 3


class Progress:
    """Call `advance` as each of `total` tasks ends. A worker that is compiling keeps a file in the folder `flag`."""

    def __init__(self, label: str, total: int, reused: int = 0) -> None:
        self.label, self.total, self.reused, self.done = label, total, reused, 0
        self._steady_from: float | None = None  # when the pace can be trusted, and how many were done by then
        self._done_by_then = 0

    def __enter__(self) -> Self:
        self._show, self._ended = _display(), threading.Event()
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.flag = self._folder.name
        self._follower = threading.Thread(target=self._follow, daemon=True)
        self._follower.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._ended.set()
        self._follower.join()
        self._folder.cleanup()
        self._show(f"{self.label}: {self.reused:,} reused, {self.done:,} computed", True)
        if status := os.environ.get("SMALLCOHORT_PROGRESS"):
            with Path(status).with_suffix(".tally").open("a", encoding="utf-8") as tally:
                tally.write(f"{self.reused} {self.done}\n")

    def advance(self) -> None:
        self.done += 1

    def line(self, now: float, compiling: bool) -> str:
        """The text to show. The time left comes from the pace since compiling ended and the workers warmed up."""
        if compiling or self._steady_from is None or not self.done:
            self._steady_from = now + _SECONDS_TO_SETTLE
        if now <= self._steady_from:
            self._done_by_then = self.done
        seconds, finished = now - self._steady_from, self.done - self._done_by_then
        state = "compiling, which happens once" if compiling else "working" if self.done else "starting"
        if finished and seconds >= _SECONDS_TO_JUDGE:
            state = f"{tqdm.format_interval((self.total - self.done) * seconds / finished)} left"
        bar = tqdm.format_meter(self.done, self.total, 0, bar_format="|{bar:12}| {n}/{total}")
        return f"{self.label} {bar}, {self.reused:,} reused, {state}"

    def _follow(self) -> None:
        while not self._ended.wait(_SECONDS_BETWEEN_UPDATES):
            self._show(self.line(monotonic(), any(Path(self.flag).iterdir())), False)


@contextmanager
def reporting_compilation(flag: str) -> Iterator[None]:
    """In a worker: keep a file in the folder `flag` while numba compiles. Another machine has no such folder."""
    if "numba" not in sys.modules:
        yield
        return
    from numba.core import event

    marker = Path(flag) / str(os.getpid())

    class Listener(event.Listener):
        depth = 0  # one function's compilation includes that of those it calls

        def on_start(self, started: Any) -> None:
            self.depth += 1
            with suppress(OSError):
                marker.touch()

        def on_end(self, ended: Any) -> None:
            self.depth -= 1
            if not self.depth:
                marker.unlink(missing_ok=True)

    with event.install_listener("numba:compile", Listener()):
        yield


def _display() -> Callable[[str, bool], object]:
    """A function of the text, and of whether it is the last."""
    if status := os.environ.get("SMALLCOHORT_PROGRESS"):  # the runner shows this file's text in the terminal
        return lambda text, last: Path(status).write_text("" if last else text, encoding="utf-8")
    if "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        from IPython.display import display

        handle = display({}, raw=True, display_id=True)
        return lambda text, last: handle.update({"text/plain": text}, raw=True)
    return lambda text, last: None
