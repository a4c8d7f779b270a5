"""The cohort file: a short TOML file that gives a table's columns their roles."""

import tomllib
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import tomli_w

from smallcohort.errors import InputError, suggestion
from smallcohort.paths import PROJECT, write_atomically

FORMAT = 1
BUILT_IN = PROJECT / "data" / "cohorts"


@dataclass(frozen=True)
class Roles:
    """The keys of a cohort file. `docs/cohort-file.md` describes each."""

    file: str
    outcome: str
    name: str = ""
    origin: str = ""
    simulated: bool = False
    later: str = ""
    sources: list[str] = field(default_factory=list)
    pass_mark: float | str | None = None
    at_risk: list[str | float] = field(default_factory=list)
    bands: list[float] = field(default_factory=list)
    id: str = ""
    earlier_grades: list[str] = field(default_factory=list)
    audit: list[str] = field(default_factory=list)
    nominal: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    groups: dict[str, list[str]] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    items: dict[str, Any] = field(default_factory=dict)
    transcript: dict[str, Any] = field(default_factory=dict)

    @property
    def public_files(self) -> list[str]:
        """The public files that this cohort reads."""
        named = [reference for reference in (self.file, self.later) if reference.startswith("public:")]
        return [*self.sources, *(reference.removeprefix("public:") for reference in named)]


def cohort_path(name: str | Path) -> Path:
    """The path of a cohort file, given as a path or as the name of a built-in cohort."""
    if isinstance(name, Path) or name.lower().endswith(".toml") or Path(name).name != name:
        return Path(name)
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    if name not in built_in:
        raise InputError(f"{name!r} is neither a .toml file nor a built-in cohort. {suggestion(name, built_in)}")
    return built_in[name]


def read_roles(path: Path) -> Roles:
    """Read and check a cohort file."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the cohort file {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path.name} is not a TOML file in UTF-8: {error}.") from error
    if (version := values.pop("format", FORMAT)) != FORMAT:
        raise InputError(
            f"{path.name} has format {version!r}, and this release reads format {FORMAT}. Upgrade smallcohort."
        )
    types = {key.name: key.type for key in fields(Roles)}
    for key, value in values.items():
        if key not in types:
            raise InputError(f"{path.name} has an unknown key {key!r}. {suggestion(key, types)}")
        if not _has_type(value, types[key]):
            expected = getattr(types[key], "__name__", "") if isinstance(types[key], type) else types[key]
            raise InputError(f"{path.name}: {key} = {value!r} should be of type {expected}.")
    if absent := [key for key in ("file", "outcome") if key not in values]:
        raise InputError(f"{path.name} needs the key {absent[0]!r}, above any [section].")
    if "pass_mark" in values and values.get("at_risk"):
        raise InputError(f"{path.name} gives both pass_mark and at_risk. Keep one.")
    if values.get("bands", []) != sorted(set(values.get("bands", []))):
        raise InputError(f"{path.name}: bands must rise, as in [10, 12, 14].")
    return Roles(**{"name": path.stem, **values})


def write_roles(roles: Roles, path: Path) -> None:
    """Save a cohort file, leaving out the keys that are not set."""
    values = {key: value for key, value in asdict(roles).items() if value or (key == "pass_mark" and value == 0)}
    write_atomically(path, tomli_w.dumps({"format": FORMAT, **values}).encode())


def _has_type(value: Any, expected: Any) -> bool:
    if isinstance(expected, UnionType):
        return any(_has_type(value, option) for option in get_args(expected))
    if container := get_origin(expected):
        if not isinstance(value, container):
            return False
        members = value.values() if container is dict else value
        return all(_has_type(member, get_args(expected)[-1]) for member in members)
    return expected is Any or type(value) in ((int, float) if expected is float else (expected,))
