"""Public data files: found locally or downloaded from their origin, and always checked against their SHA-256."""

import csv
import io
import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

from smallcohort.errors import InputError, Unavailable, suggestion
from smallcohort.paths import INSTALLED, PROJECT, write_atomically

TIMEOUT = (4, 30)  # seconds to connect, and to wait for more bytes
_FAULTS = {  # by the class of the error that requests raises
    "ProxyError": "the proxy refused or could not be reached: check HTTPS_PROXY",
    "SSLError": "the server's certificate was refused: behind a proxy, name its certificate in REQUESTS_CA_BUNDLE",
    "ConnectionError": "no connection could be made: check the network, and HTTPS_PROXY if you need a proxy",
    "ConnectTimeout": "the connection timed out",
    "ReadTimeout": "the server stopped answering",
}

# Each file's `url` and `sha256`. Files are pinned, and not the archives that they come in, which hosts rebuild.
with (PROJECT / "data" / "school_files.csv").open(encoding="utf-8", newline="") as _listed:
    FILES = {row["file"]: row for row in csv.DictReader(_listed)}


def raw_folder() -> Path:
    """Where downloads are kept: `data/raw/` in a checkout, the user's cache folder for an installed copy."""
    if not INSTALLED:
        return PROJECT / "data" / "raw"
    import pooch

    return Path(pooch.os_cache("smallcohort"))


def public_file(name: str) -> Path:
    """The checked local copy of one public file."""
    return public_files([name])[name]


def public_files(names: Iterable[str]) -> dict[str, Path]:
    """Checked local copies, downloading what is absent. One error names every file that cannot be had."""
    found = {name: local_copy(name) for name in names}
    origins = dict.fromkeys(FILES[name]["url"] for name, path in found.items() if path is None)
    with ThreadPoolExecutor(8) as pool:
        failures = [failure for failure in pool.map(_download, origins) if failure]
    if failures:
        advice = (
            f"Put the files in {raw_folder()}, or in the folder that SMALLCOHORT_DATA names.\n"
            "`make demo` and `make figures` need no download."
        )
        raise Unavailable("\n".join(["Public data is missing and could not be downloaded.", *failures, advice]))
    return {name: path or raw_folder() / name for name, path in found.items()}


def out_of_reach(names: Iterable[str]) -> tuple[set[str], str]:
    """Download what is absent. Gives the files that still are, and why."""
    names = sorted(set(names))
    try:
        public_files(names)
    except Unavailable as error:
        return {name for name in names if local_copy(name) is None}, str(error)
    return set(), ""


def local_copy(name: str) -> Path | None:
    """The file in `data/raw/` or else in `$SMALLCOHORT_DATA`, or None. A copy with other content is refused."""
    if name not in FILES:
        raise InputError(f"There is no public file {name!r}. {suggestion(name, FILES)}")
    mirror = os.environ.get("SMALLCOHORT_DATA")
    for path in [raw_folder() / name, *([Path(mirror) / name] if mirror else [])]:
        if path.is_file():
            if sha256(path.read_bytes()).hexdigest() != FILES[name]["sha256"]:
                raise InputError(f"{path} has the wrong checksum: it is changed or incomplete. Delete or replace it.")
            return path
    return None


def _download(url: str) -> str | None:
    """Store an address's files, all or none, and return what went wrong, if anything, on a second try too."""
    names = {file["sha256"]: name for name, file in FILES.items() if file["url"] == url}
    for _ in range(2):
        if (fault := _try_download(url, names)) is None:
            return None
    return f"  {', '.join(names.values())}\n    from {url}\n    {fault}"


def _try_download(url: str, names: dict[str, str]) -> str | None:
    """`names` are by checksum, which finds a file whatever its archive calls it."""
    import pooch

    found = {}
    try:
        with tempfile.TemporaryFile() as download:
            pooch.HTTPDownloader(timeout=TIMEOUT, chunk_size=1 << 16)(url, download, None)
            download.seek(0)
            for content in _unpacked(download.read()):
                if name := names.get(sha256(content).hexdigest()):
                    found[name] = content
                if len(found) == len(names):
                    break
    except (OSError, zipfile.BadZipFile) as error:
        if (response := getattr(error, "response", None)) is not None:
            return f"the download failed with status {response.status_code} ({response.reason})"
        return _FAULTS.get(type(error).__name__, "the download was cut short, or is not the expected archive")
    if wrong := [name for name in names.values() if name not in found]:
        return f"wrong checksum for {', '.join(wrong)}: the origin has changed, or a proxy sent a page of its own"
    for name, content in found.items():
        write_atomically(raw_folder() / name, content)
    return None


def _unpacked(content: bytes) -> Iterator[bytes]:
    """The content, and if it is a zip archive all that lies inside."""
    yield content
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.namelist():
                yield from _unpacked(archive.read(member))
