"""Judging the papers' claims, by the rules in `data/published.csv`."""

from pathlib import Path

import numpy as np
import pandas as pd

from smallcohort.data.export import read_csv
from smallcohort.paths import PROJECT

HOLDS, FAILS, INCONCLUSIVE, NOT_TESTABLE = VERDICTS = "holds", "does not hold", "inconclusive", "not testable"
_EVIDENCE = ["id", "measured", "low", "high", "cohorts", "files"]


def reference_table(name: str) -> pd.DataFrame:
    """One of the project's tables about the papers: "papers", "published", "counterparts" or "deviations"."""
    return read_csv(PROJECT / "data" / f"{name}.csv", text=["notebook", "counterpart", "own_files"])


def verdict(rule: str, threshold: float, published: float, low: float, high: float, stand_in: bool) -> str:
    """A claim holds if the whole interval lies in its region, and does not hold if none of it does."""
    if np.isnan(low) or (rule == "within" and stand_in):
        return NOT_TESTABLE
    regions = {
        "above": (threshold, np.inf),
        "below": (-np.inf, threshold),
        "within": (published - threshold, published + threshold),
    }
    least, most = regions[rule]
    if least < low and high < most:
        return HOLDS
    return FAILS if high <= least or most <= low else INCONCLUSIVE


def scorecard(folder: Path) -> pd.DataFrame:
    """Every claim, with what the notebooks under `folder` measured for it, on which `data`, and its verdict."""
    saved = [read_csv(path, ["cohorts", "files"]) for path in sorted(folder.glob("results/*/evidence.csv"))]
    evidence = pd.concat(saved) if saved else pd.DataFrame(columns=_EVIDENCE)
    claims = reference_table("published").merge(evidence, how="left", on="id", validate="one_to_one")
    claims = claims.astype(dict.fromkeys(["measured", "low", "high"], float))
    own_files = reference_table("papers").set_index("paper")["own_files"].fillna("")
    data, verdicts, tests = [], [], []
    for claim in claims.itertuples():
        stand_in = not set(str(claim.files).split("; ")) <= set(own_files[claim.paper].split("; "))
        exact = np.isnan(claim.low) or np.isnan(claim.high)  # a count or a ratio, with no sampling error
        bounds = (claim.measured, claim.measured) if exact else (claim.low, claim.high)
        data.append("not measured" if np.isnan(claim.measured) else "stand-in" if stand_in else "the paper's")
        verdicts.append(verdict(claim.rule, claim.threshold, claim.published, *bounds, stand_in))
        within = f"{claim.published:g} ± {claim.threshold:g}"
        tests.append(within if claim.rule == "within" else f"{claim.rule} {claim.threshold:g}")
    leading = ["paper", "claim", "published", "measured", "low", "high", "verdict", "notebook"]
    close = (claims["rule"] == "within") & ((claims["measured"] - claims["published"]).abs() < claims["threshold"])
    claims = claims.assign(data=data, verdict=verdicts, holds_if=tests, within_tolerance=close)
    return claims[[*leading, "data", "cohorts", "measure", "holds_if", "within_tolerance", "id"]]


def counterparts(folder: Path) -> pd.DataFrame:
    """Each figure and table of the papers, with the `path` of its counterpart under `folder`, if that exists."""
    table, paths = reference_table("counterparts"), []
    for item in table.itertuples():
        found = next(folder.glob(f"*/{item.notebook}_*/{item.counterpart}"), None)
        paths.append(found.relative_to(folder).as_posix() if found else None)
    return table.assign(path=paths)
