"""The cohort file: a short TOML file that gives a table's columns their roles."""

import tomllib
from collections.abc import Callable
from dataclasses import MISSING, asdict, dataclass, field, fields, replace
from datetime import date
from pathlib import Path
from types import UnionType
from typing import Any, Self, get_args, get_origin

import tomli_w

from smallcohort.errors import InputError, suggestion
from smallcohort.paths import PROJECT

FORMAT = 1
KINDS = "mark", "conduct", "circumstance"
BUILT_IN = PROJECT / "data" / "cohorts"


@dataclass(frozen=True)
class ItemsSection:
    """The keys under `[items]`."""

    map: str
    answers: str = ""
    later_answers: str = ""
    correct: list[Any] = field(default_factory=lambda: [1])
    wrong: list[Any] = field(default_factory=lambda: [0])
    not_presented: list[Any] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TranscriptSection:
    """The keys under `[transcript]`."""

    file: str
    student: str
    course: str
    grade: str
    final_course: str
    instructor: str = ""
    background: list[str] = field(default_factory=list)
    bands: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class RecordsSection:
    """The keys under each `[[records]]`."""

    student: str
    file: str = ""
    date: str = ""
    later: str = ""
    item: str = ""
    value: str = ""
    out_of: str = ""
    name: str = ""
    kind: str = ""
    day_first: bool | None = None
    present: list[str | float] = field(default_factory=list)
    absent: list[str | float] = field(default_factory=list)
    skip: list[str | float] = field(default_factory=list)
    complete: bool = False

    @property
    def headers(self) -> dict[str, str]:
        """The export's column for each role that has one."""
        return {role: name for role in ("student", "date", "item", "value", "out_of") if (name := getattr(self, role))}


@dataclass(frozen=True)
class Roles:
    """The keys of a cohort file. `docs/cohort-file.md` describes each."""

    file: str = ""  # the latest past year
    outcome: str = ""
    name: str = ""
    origin: str = ""
    source: str = ""
    simulated: bool = False
    later: str = ""
    encoding: str = ""
    sources: list[str] = field(default_factory=list)
    pass_mark: float | str | None = None
    unofficial: bool = False
    at_risk: list[str | float] = field(default_factory=list)
    bands: list[float] = field(default_factory=list)
    id: str = ""
    names: list[str] = field(default_factory=list)
    by: str = ""
    course: str = ""
    unit: str = ""
    within: str = ""
    earlier_grades: list[str] = field(default_factory=list)
    from_marks: list[str] = field(default_factory=list)
    too_late: list[str] = field(default_factory=list)
    protected: list[str] = field(default_factory=list)
    audit: list[str] = field(default_factory=list)
    use: list[str] = field(default_factory=list)
    nominal: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    long: list[str] = field(default_factory=list)
    present: list[str | float] = field(default_factory=list)
    absent: list[str | float] = field(default_factory=list)
    start: date | None = None
    later_start: date | None = None
    as_of: date | int | None = None
    groups: dict[str, list[str]] = field(default_factory=dict)
    skip: dict[str, list[str | float]] = field(default_factory=dict)
    merge: dict[str, list[str]] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    due: dict[str, date | int] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    items: dict[str, Any] = field(default_factory=dict)
    transcript: dict[str, Any] = field(default_factory=dict)
    records: list[dict[str, Any]] = field(default_factory=list)
    older_files: list[str] = field(default_factory=list)  # no key of its own: all but the last of `file = [...]`

    def __post_init__(self) -> None:
        if len(self.long) not in (0, 2, 3) or len(set(self.long)) < len(self.long):
            raise InputError("--long names two or three columns: the assignment, the mark, and perhaps its maximum.")
        for name, kind in self.kinds.items():
            if kind not in KINDS:
                raise InputError(f"[kinds] calls {name!r} a {kind!r}. {suggestion(kind, KINDS)}")
        if not self.start and any(isinstance(day, date) for day in self.due.values()):
            raise InputError("[due] has a date, so the cohort file needs `start`. Or give days since the start.")

    @property
    def for_warning(self) -> Self:
        """The roles for making a list, which ignores what comes too late and only audits what is protected."""
        ignore, audit = dict.fromkeys([*self.ignore, *self.too_late]), dict.fromkeys([*self.audit, *self.protected])
        return replace(self, ignore=list(ignore), audit=list(audit))

    def respelled(self, find: Callable[[str], str | None]) -> Self:
        """With the columns in its lists and sections as `find` spells them, less those for which it has None."""

        def found(names: list[str]) -> list[str]:
            return list(dict.fromkeys(filter(None, map(find, names))))

        lists = "earlier_grades", "from_marks", "audit", "use", "nominal", "unchanged", "ignore"
        changes: dict[str, Any] = {key: found(getattr(self, key)) for key in lists}
        for key in ("labels", "kinds", "due"):
            changes[key] = {column: value for name, value in getattr(self, key).items() if (column := find(name))}
        return replace(self, groups={group: found(names) for group, names in self.groups.items()}, **changes)

    @property
    def first_year(self) -> bool:
        """Whether its one table is this year's, so that there is no past to learn from."""
        return not self.file or not (self.outcome or self.later)

    @property
    def starts(self) -> list[date | None]:
        return [self.start, self.later_start]

    def due_day(self, column: str) -> int:
        """Days from the start until a column under `[due]` is known. Its date may be of either year."""
        if isinstance(due := self.due[column], int):
            return due
        return min(((due - start).days for start in self.starts if start and start <= due), default=0)

    @property
    def as_typed(self) -> list[str]:
        """The columns to read as text."""
        names = self.id, self.outcome if self.at_risk else "", self.unit, self.by, self.course, *self.nominal
        return list(filter(None, names))

    @property
    def private(self) -> bool:
        """Whether any table that it names is a user's own file."""
        tables = [*self.older_files, self.file, self.later, self.transcript.get("file")]
        tables += [self.items.get(key.name) for key in fields(ItemsSection) if key.type is str]
        tables += [section.get(key) for section in self.records for key in ("file", "later")]
        return not all(table.startswith(("public:", "builtin:")) for table in tables if table) or not self.file

    def label(self, column: str) -> str:
        """A column's readable name."""
        return self.labels.get(column, column.replace("_", " "))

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
    if isinstance(files := values.get("file"), list) and files:
        values |= {"older_files": files[:-1], "file": files[-1]}
    _check(values, Roles, path.name)
    for name, section in {"items": ItemsSection, "transcript": TranscriptSection}.items():
        if values.get(name):
            _check(values[name], section, f"[{name}] in {path.name}")
    for section_values in values.get("records", []):
        _check(section_values, RecordsSection, f"[[records]] in {path.name}")
    if "pass_mark" in values and values.get("at_risk"):
        raise InputError(f"{path.name} gives both pass_mark and at_risk. Keep one.")
    return Roles(**{"name": path.stem, **values})


def as_toml(roles: Roles) -> str:
    """The text of a cohort file, leaving out the keys that are not set."""
    values = {
        key: value for key, value in asdict(roles).items() if value or (key in ("pass_mark", "as_of") and value == 0)
    }
    if values.pop("older_files", None):
        values["file"] = [*roles.older_files, roles.file]
    return tomli_w.dumps({"format": FORMAT, **values})


def _check(values: dict[str, Any], section: type, where: str) -> None:
    """Refuse an unknown key, a value of the wrong type, a missing key, and bands out of order."""
    keys = {key.name: key for key in fields(section)}
    for name, value in values.items():
        if name not in keys:
            raise InputError(f"{where} has an unknown key {name!r}. {suggestion(name, keys)}")
        if not _has_type(value, kind := keys[name].type):
            expected = kind.__name__ if isinstance(kind, type) else kind
            hint = " Write a date as 2025-09-01, without quotation marks." * ("date" in str(kind))
            raise InputError(f"{where}: {name} = {value!r} should be of type {expected}.{hint}")
    for name, key in keys.items():
        if name not in values and key.default is MISSING and key.default_factory is MISSING:
            raise InputError(f"{where} needs the key {name!r}.")
    if values.get("bands", []) != sorted(set(values.get("bands", []))):
        raise InputError(f"{where}: bands must rise, as in [10, 12, 14].")


def _has_type(value: Any, expected: Any) -> bool:
    if isinstance(expected, UnionType):
        return any(_has_type(value, option) for option in get_args(expected))
    if container := get_origin(expected):
        if not isinstance(value, container):
            return False
        members = value.values() if container is dict else value
        return all(_has_type(member, get_args(expected)[-1]) for member in members)
    return expected is Any or type(value) in ((int, float) if expected is float else (expected,))
