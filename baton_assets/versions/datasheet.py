"""A version's own datasheet: the benchmark's, with that version's measured figures in front."""

from collections.abc import Iterable, Sequence

import polars as pl

from baton_assets.support.shipped import shipped
from baton_assets.versions.composition import TOP, Composition, composition
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.files import write_text
from baton_models.support.markdown import markdown_table
from baton_models.tables import PARTS, SCHEMES

DATASHEET = "DATASHEET.md"
SIMULATED = "**The drives are simulated.** No person drove them, and no figure here says anything about real driving."
_FIRST_SHARED_SECTION = "## Motivation"


def write_datasheet(folder: VersionFolder, info: VersionInfo) -> None:
    made = composition(folder)
    # Features come after a version is frozen, and its datasheet is frozen with it.
    frozen = made.coverage.filter(~pl.col("name").str.starts_with("features/"))
    blocks = [
        f"# Datasheet for {info.name}, revision {info.revision}",
        *([SIMULATED] if info.simulated else []),
        "The first section is measured on this version. The others hold for every version that Baton builds.",
        "## Measured figures",
        totals_table(made),
        *("### Splits", splits_table(folder, info)),
        *("### Coverage", _shares("has", frozen), _shares("vehicle signals", made.vehicle_rates)),
        *("### Contribution imbalance", _imbalance(made)),
        *("### Stacks", _shares("stack", made.stacks)),
        *("### Software and hardware", _shares("software", made.software), _shares("device", made.hardware)),
        *("### Vehicle models", _shares("model", made.vehicle_models)),
        *("### Day and night", _daylight(made)),
        _FIRST_SHARED_SECTION + shipped(DATASHEET).read_text(encoding="utf-8").partition(_FIRST_SHARED_SECTION)[2],
    ]
    write_text(folder.path / DATASHEET, "\n\n".join(blocks))


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return markdown_table(columns, (list(map(_cell, row)) for row in rows))


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"
    return str(value).replace("<", "&lt;")


def totals_table(made: Composition) -> str:
    names = ("routes", "contributors", "hours", "assisted_hours", "handovers", "takeovers")
    return table([name.replace("_", " ") for name in names], [[getattr(made, name) for name in names]])


def splits_table(folder: VersionFolder, info: VersionInfo) -> str:
    splits = folder.splits()
    rows = [
        [scheme, *(len(splits.filter(scheme=scheme, part=part)) for part in PARTS), _usable(info, scheme)]
        for scheme in SCHEMES
    ]
    return table(["scheme", *(f"routes in {part}" for part in PARTS), "usable"], rows)


def _usable(info: VersionInfo, scheme: str) -> str:
    if scheme in info.leaking_schemes and scheme not in info.unusable_schemes:
        return f"yes, but it leaks: {info.leaking_schemes[scheme]}"
    return f"no: {info.unusable_schemes[scheme]}" if scheme in info.unusable_schemes else "yes"


def _shares(title: str, frame: pl.DataFrame) -> str:
    rows = [(*row[:-1], f"{row[-1]:.1%}") for row in frame.rows()]
    return table([title, "routes", "contributors", "hours", "share of hours"], rows)


def _imbalance(made: Composition) -> str:
    if (spread := made.imbalance) is None:
        return "No contributor is left."
    columns = ["largest contributor, hours", "median contributor, hours", f"share of the top {TOP}", "Gini coefficient"]
    return table(columns, [[spread.hours[0], spread.median_hours, f"{spread.top_share:.1%}", spread.gini]])


def _daylight(made: Composition) -> str:
    if made.daylight is None:
        return "Not known for this copy: it takes positions and dates, which only the maintainer has."
    meaning = (
        "By the sun's height at the car: day until sunset, and twilight until the sun is 6° below the horizon. "
        "A route without a GPS position and date is unknown."
    )
    return f"{table(['light', 'hours'], made.daylight.model_dump().items())}\n\n{meaning}"
