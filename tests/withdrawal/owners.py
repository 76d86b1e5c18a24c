"""Whose each file in a home is. A withdrawal reaches a file only if it has one of these owners."""

import re

ROUTE = r"r[0-9a-f]{16}"
OWNERS = {
    "a route": rf"routes/{ROUTE}/.*|versions/[^/]+/(?!runs/).*\b{ROUTE}\b.*",
    "all of a version's routes, so deleted whole": r"versions/[^/]+/runs/.*|drafts/.*",
    "a version": r"versions/[^/]+/((version|daylight).json|(routes|splits).parquet|(CHANGELOG|DATASHEET).md)",
    "a version, and only totals": r"versions/[^/]+/(features/[^/]+/)?(audit.json|expectations.json|CHECKSUMS.sha256)",
    "the home": r"ledger.db|key|withdrawal_notice.json|recipe.toml|locks/[^/]+|dagster(-postgres)?/.*|inbox/.*",
}


def unowned(home):
    names = (str(file.relative_to(home)) for file in home.rglob("*") if file.is_file())
    return [name for name in names if not any(re.fullmatch(pattern, name) for pattern in OWNERS.values())]
