"""Where this process writes and how it computes. All that the runner tells a notebook's kernel passes through here."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from smallcohort.errors import InputError

RUN = "SMALLCOHORT_RUN"


@dataclass(frozen=True)
class Settings:
    out: Path | None  # holds `results/` and `figures/`
    cache: Path | None  # without one, nothing is stored
    jobs: int | None = None  # cores; by default, all
    scheduler: str | None = None
    stage: Path | None = None  # under the runner: where a notebook's output waits until all of it has run

    def as_environment(self) -> dict[str, str]:
        return {RUN: json.dumps(asdict(self), default=str)}


def settings() -> Settings:
    """The runner's, or else those of the documented variables. A notebook's output folder is the one above its own."""
    if RUN in os.environ:
        given = json.loads(os.environ[RUN])
        return Settings(**given | {name: given[name] and Path(given[name]) for name in ("out", "cache", "stage")})
    here, named = Path.cwd().resolve(), os.environ.get("SMALLCOHORT_OUT")
    out = Path(named).resolve() if named else here.parent if here.name == "notebooks" else None
    jobs = os.environ.get("SMALLCOHORT_JOBS") or "0"
    if not jobs.isdecimal():
        raise InputError(f"SMALLCOHORT_JOBS must be a whole number, not {jobs!r}.")
    return Settings(out, out and out / ".cache", int(jobs) or None, os.environ.get("SMALLCOHORT_SCHEDULER"))
