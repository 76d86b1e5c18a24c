"""The audit's checks, and the record of what each one found."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

CHECKS = {
    "coverage_schema": "Every route has every table, with the declared columns and types.",
    "coverage_ranges": "Every value lies in its column's range or set.",
    "coverage_nulls": "No column that must have a value holds a null.",
    "coverage_modalities": "Every route has vehicle signals, and what it lacks is listed.",
    "coverage_duplicates": "No recording is in the version twice.",
    "coverage_null_shares": "No stream is missing much more often for one label than for the other.",
    "disjoint_groups": "No route, contributor or vehicle model is on two sides of a scheme that holds it out.",
    "disjoint_channels": "No input set holds a channel that its task forbids.",
    "disjoint_assignments": "No published assignment has changed.",
    "disjoint_withdrawn": "No withdrawn contributor or route is present.",
    "probe_single_feature": "No allowed statistic alone gives a transition away.",
    "probe_reconstruction": "A small tree on the allowed statistics can't rebuild the labels of other contributors.",
    "causality": "Inputs stay the same when streams are cut at a window's end, or a recording is cut and decoded anew.",
}
TOO_FEW: Literal["too few events to judge"] = "too few events to judge"


SUITES_FILE = "expectations.json"


class Result(BaseModel):
    type: str
    column: str | None
    success: bool


class ValidatedSuite(BaseModel):
    """It holds no value, count or name from the data, so a withdrawal finds nothing in it to erase."""

    suite: dict[str, Any]
    """As `great_expectations.ExpectationSuite(**suite)` takes it."""
    success: bool
    results: list[Result]
    holds: Literal["at every revision", "at revision 1"]
    """A check of each route still holds after a withdrawal. A figure measured over all routes may not."""


class Finding(BaseModel):
    check: str
    status: Literal["passed", "failed", "too few events to judge"]
    summary: str
    rows: list[dict[str, Any]] = []
    """The rows that failed; else those worth reading."""
    suites: list[ValidatedSuite] = Field(default=[], exclude=True)
    """Stored apart, in SUITES_FILE."""


FINDINGS = TypeAdapter(list[Finding])
SUITES = TypeAdapter(list[ValidatedSuite])
REPEATED = "runs/audit/audit.json"
"""The audit as it was repeated after the latest withdrawal. The next withdrawal deletes it."""


def read_findings(folder: Path) -> list[Finding]:
    file = folder / REPEATED if (folder / REPEATED).exists() else folder / "audit.json"
    return FINDINGS.validate_json(file.read_bytes())
