"""Finished work on disk, one file for each key."""

import pickle
from hashlib import sha256
from pathlib import Path
from typing import Any

import cloudpickle

from smallcohort.paths import hide_from_git, write_atomically

_CHECKSUM_BYTES = 32


class Cache:
    """Entries are written atomically and carry a checksum, so a damaged one reads as absent."""

    def __init__(self, folder: Path) -> None:
        hide_from_git(folder)
        self.folder = folder

    def __getitem__(self, key: str) -> Any:
        try:
            stored = self._path(key).read_bytes()
        except (FileNotFoundError, PermissionError):  # the second on Windows, while another notebook replaces it
            raise KeyError(key) from None
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if sha256(content).digest() != checksum:
            raise KeyError(key)
        return pickle.loads(content)

    def __setitem__(self, key: str, value: Any) -> None:
        content = cloudpickle.dumps(value)
        try:
            write_atomically(self._path(key), sha256(content).digest() + content)
        except PermissionError:  # on Windows, if another notebook got there first and is reading it
            if not self._path(key).is_file():
                raise

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key[2:]
