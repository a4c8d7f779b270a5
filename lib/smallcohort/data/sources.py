"""Public data files: found locally or downloaded from their origin, and always checked against their SHA-256."""

import csv
import io
import os
import tempfile
import zipfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path, PurePosixPath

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


@dataclass(frozen=True)
class Origin:
    """An address and the files that come from it. Files are pinned, not archives, which hosts rebuild."""

    url: str
    checksums: dict[str, str]
    archives: int = 1  # how many zip archives lie around the files
    stored_as: dict[str, str] = field(default_factory=dict)  # names inside the archive, where they differ


_UCI = "https://archive.ics.uci.edu/static/public"
_KAGGLE = "https://www.kaggle.com/api/v1/datasets/download"
_CRAN = "https://raw.githubusercontent.com/cran/ShinyItemAnalysis/e03638b453fae5ce3c909a22ea63d0b17587fd5f"
ORIGINS = [
    Origin(
        f"{_UCI}/320/student+performance.zip",
        {
            "student-mat.csv": "e47f9ee225e1ee6e69b7564e6dac7123e80b8486677fe111f351964cef5dec80",
            "student-por.csv": "a7594a11d7771c0efe1a740824e0e833da9c4cad07c39a9766a874575563fb3f",
        },
        archives=2,
    ),
    Origin(
        f"{_UCI}/856/higher+education+students+performance+evaluation.zip",
        {"higher-education.csv": "d5905d231bedd7e4cdcf708fab55fc65b79dfe12012e846eccad3e88b5ecb019"},
        stored_as={"higher-education.csv": "DATA (1).csv"},
    ),
    Origin(
        f"{_KAGGLE}/nikhil7280/student-performance-multiple-linear-regression",
        {"Student_Performance.csv": "93793b00d9026d0b4907df0ca9f88b3696747c7496679d35833bb0fbf9fb57cf"},
    ),
    Origin(
        f"{_KAGGLE}/lainguyn123/student-performance-factors",
        {"StudentPerformanceFactors.csv": "e8df8c4148ef83fb295ca1c092f2c6ee15272c0a8e3018b769a788ab50e96e97"},
    ),
    Origin(
        "https://ndownloader.figshare.com/files/8606371",
        {
            "assessments.csv": "8cc738fb88ad760571d6f2a23059bfee0ffcae3bcd830514c9cbd5c6d5a046f1",
            "courses.csv": "4f16eee7454b15e109b0a21a0e43be820e6846ed6f9301bb7feb5ab5ad737a75",
            "studentAssessment.csv": "fd5320786328d05af841ee7dd4b5871b9dada3b9fe9d6a3642b2f42635510a6e",
            "studentInfo.csv": "7e6f3e474a5eee00639d2a414a6c7e928745823c2d2c2563ca1780145f99b0d6",
            "studentRegistration.csv": "0d32676285372aaf2e7a80304e5b274b4fba24313e2ca4c04317225e1ec90170",
        },
    ),
    Origin(
        f"{_CRAN}/data/LearningToLearn.rda",
        {"LearningToLearn.rda": "b63bcb1ece4278035821a6084342493909296947114337e3d61d6792a8edbba0"},
        archives=0,
    ),
]
with (PROJECT / "data" / "school_files.csv").open(encoding="utf-8", newline="") as _listed:
    ORIGINS += [
        Origin(row["url"], {row["file"]: row["sha256"]}, 0, {row["file"]: PurePosixPath(row["url"]).name})
        for row in csv.DictReader(_listed)
    ]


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
    absent = {name for name, path in found.items() if path is None}
    origins = [origin for origin in ORIGINS if absent & origin.checksums.keys()]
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
    checksums = {file: checksum for origin in ORIGINS for file, checksum in origin.checksums.items()}
    if name not in checksums:
        raise InputError(f"There is no public file {name!r}. {suggestion(name, checksums)}")
    mirror = os.environ.get("SMALLCOHORT_DATA")
    for path in [raw_folder() / name, *([Path(mirror) / name] if mirror else [])]:
        if path.is_file():
            if sha256(path.read_bytes()).hexdigest() != checksums[name]:
                raise InputError(f"{path} has the wrong checksum: it is changed or incomplete. Delete or replace it.")
            return path
    return None


def _download(origin: Origin) -> str | None:
    """Store an origin's files, all or none, and return what went wrong, if anything, on a second try too."""
    for _ in range(2):
        if (fault := _try_download(origin)) is None:
            return None
    return f"  {', '.join(origin.checksums)}\n    from {origin.url}\n    {fault}"


def _try_download(origin: Origin) -> str | None:
    import pooch

    try:
        with tempfile.TemporaryFile() as download:
            pooch.HTTPDownloader(timeout=TIMEOUT, chunk_size=1 << 16)(origin.url, download, None)
            download.seek(0)
            members = _unpack(PurePosixPath(origin.url).name, download.read(), origin.archives)
    except (OSError, zipfile.BadZipFile) as error:
        if (response := getattr(error, "response", None)) is not None:
            return f"the download failed with status {response.status_code} ({response.reason})"
        return _FAULTS.get(type(error).__name__, "the download was cut short, or is not the expected archive")
    contents = {name: members.get(origin.stored_as.get(name, name), b"") for name in origin.checksums}
    if wrong := [name for name, content in contents.items() if sha256(content).hexdigest() != origin.checksums[name]]:
        return f"wrong checksum for {', '.join(wrong)}: the origin has changed, or a proxy sent a page of its own"
    for name, content in contents.items():
        write_atomically(raw_folder() / name, content)
    return None


def _unpack(name: str, content: bytes, archives: int) -> dict[str, bytes]:
    """The files inside `archives` nested zip archives, by base name."""
    if archives == 0:
        return {name: content}
    wanted = {origin.stored_as.get(file, file) for origin in ORIGINS for file in origin.checksums}
    members: dict[str, bytes] = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in map(PurePosixPath, archive.namelist()):
            if member.name in wanted or (archives > 1 and member.suffix == ".zip" and member.name[0] != "."):
                members |= _unpack(member.name, archive.read(str(member)), 0 if member.name in wanted else archives - 1)
    return members
