"""The order of the notebooks. Two run at a time, so that one's imports and figures overlap the other's fitting."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

LANES = 2  # each more would cost a kernel's memory
# Long work first, but 11 after others, or on a first run it would compile beside 02 what that is compiling.
# With each come the notebooks whose fits it reuses. Any other waits for these, and runs alone.
AFTER = {
    "02": [], "06": ["02"], "04": [], "08": [], "11": [], "03": ["02"], "05": [], "07": [], "12": [], "09": [], "01": []
}  # fmt: skip


def run_in_turn(notebooks: Sequence[Path], work: Callable[[Path, threading.Event], None], lanes: int) -> None:
    """Call `work` for each notebook. After an error or Ctrl-C, the event tells the others to end."""
    order = list(AFTER)
    waiting = sorted(notebooks, key=lambda path: order.index(path.name[:2]) if path.name[:2] in order else len(order))
    running: dict[Future[None], Path] = {}
    stop = threading.Event()

    def is_ready(notebook: Path) -> bool:
        if notebook.name[:2] not in AFTER:
            return not running and notebook == waiting[0]
        return not any(other.name[:2] in AFTER[notebook.name[:2]] for other in [*waiting, *running.values()])

    with ThreadPoolExecutor(lanes) as pool:
        try:
            while waiting or running:
                while len(running) < lanes and (notebook := next(filter(is_ready, waiting), None)):
                    waiting.remove(notebook)
                    running[pool.submit(work, notebook, stop)] = notebook
                for ended in wait(running, 1, FIRST_COMPLETED).done:  # without a timeout, Windows ignores Ctrl-C
                    del running[ended]
                    ended.result()
        finally:
            stop.set()
