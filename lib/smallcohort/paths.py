"""Where the project's own files are, and how to write one safely."""

import uuid
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
INSTALLED = (_PACKAGE / "bundled").is_dir()
PROJECT = _PACKAGE / "bundled" if INSTALLED else _PACKAGE.parents[1]


def partial_path(path: Path) -> Path:
    """A name to write under until the content is whole. It is short, as a path on Windows has 260 characters."""
    return path.with_name(f".{path.name[:8]}.{uuid.uuid4().hex[:10]}.partial")


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that a reader, or a run after a crash, sees the old content or the new and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path)
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def hide_from_git(folder: Path) -> None:
    """Create a folder whose content git ignores, wherever it is."""
    folder.mkdir(parents=True, exist_ok=True)
    rules = folder / ".gitignore"
    present = rules.read_text("utf-8", "replace").splitlines() if rules.exists() else []
    if present[-1:] != ["*"]:
        rules.write_text("\n".join([*present, "*", ""]), encoding="utf-8")
