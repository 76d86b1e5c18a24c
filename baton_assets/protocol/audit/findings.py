"""The audit's checks, and the record of what each one found."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter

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
    "causality": "A window rebuilt from a recording cut off at its end has the same input.",
}
TOO_FEW: Literal["too few events to judge"] = "too few events to judge"


class Finding(BaseModel):
    check: str
    status: Literal["passed", "failed", "too few events to judge"]
    summary: str
    rows: list[dict[str, Any]] = []
    """The rows that failed; else those worth reading."""


FINDINGS = TypeAdapter(list[Finding])


def read_findings(folder: Path) -> list[Finding]:
    return FINDINGS.validate_json((folder / "audit.json").read_bytes())
