"""Writing into a user's folder: one run at a time, out of git's sight, and without losing what they edited."""

import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from smallcohort.errors import InputError
from smallcohort.paths import hide_from_git, partial_path, write_atomically

PARTIAL = f".*.{'[0-9a-f]' * 10}.partial"  # the names that `partial_path` gives, and no user's


def check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out must be a folder, but {folder} is a file.")


def make_private(folder: Path) -> None:
    """Ready a folder for students' data: hide it from git, or refuse it if git already tracks files there."""
    check_folder(folder)
    if folder.is_dir() and shutil.which("git"):
        listing = subprocess.run(["git", "ls-files"], cwd=folder, capture_output=True, check=False)
        if listing.stdout:
            raise InputError(
                f"git tracks files in {folder}, so students' data must not go there. Choose another --out."
            )
    hide_from_git(folder)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder against other runs, and clear what a killed one left. The lock ends with the process."""
    hide_from_git(folder / ".cache")
    lock = FileLock(folder / ".cache" / "lock", is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another --out.") from None
    try:
        shutil.rmtree(folder / ".cache" / "stage", ignore_errors=True)
        for leftover in [*folder.glob(PARTIAL), *folder.glob(f"*/{PARTIAL}")]:
            leftover.unlink()
        yield
    finally:
        lock.release()


def require_closed(files: Iterable[Path]) -> None:
    """Windows cannot replace or delete a file that Excel has open, so find that out before anything is replaced."""
    for file in filter(Path.is_file, files):
        try:
            file.open("r+b").close()
        except PermissionError:
            raise InputError(f"{file} is open in another program, or read-only. Close it and run this again.") from None


def replace_keeping_edits(folder: Path, files: Mapping[str, bytes | None], keep_all: bool = False) -> list[str]:
    """Write files together, or remove those given as None. Call it under `locked`.

    A file that no run wrote, or that was edited since, is kept under a new name, and with `keep_all` so is any other
    that would change; those names are returned. Nothing is replaced until all the new content is on disk.
    """
    if blocked := [name for name in files if (folder / name).is_dir()]:
        raise InputError(f"{folder / blocked[0]} is a folder. Choose another --out.")
    require_closed(folder / name for name in files)
    record = folder / ".cache" / "written.txt"
    # A damaged or lost record vouches for nothing, so the earlier files are kept.
    written = record.read_text("ascii", "replace").split() if record.is_file() and not keep_all else []
    contents = {folder / name: content for name, content in files.items() if content is not None}
    written += [sha256(content).hexdigest() for content in contents.values()]
    partials, kept = {target: partial_path(target) for target in contents}, []
    try:
        for target, content in contents.items():
            target.parent.mkdir(exist_ok=True)
            partials[target].write_bytes(content)
        write_atomically(record, "\n".join(dict.fromkeys(written)).encode())
        for target in (folder / name for name in files):
            if target.exists() and sha256(target.read_bytes()).hexdigest() not in set(written):
                kept.append(set_aside(target).relative_to(folder).as_posix())
            if target in partials:
                partials[target].replace(target)
            else:
                target.unlink(missing_ok=True)
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)
    return kept


def set_aside(path: Path) -> Path:
    """Rename `risk.csv` to `risk-kept-1.csv`, or the first such name that is free."""
    names = (path.with_stem(f"{path.stem}-kept-{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def kept_notice(kept: list[str]) -> str:
    return "".join(f" Your earlier file was kept as {name}." for name in kept)
