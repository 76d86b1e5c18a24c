"""What describes a release. All of it follows from the release's own files, so a purged copy can write it again."""

import json

import polars as pl
import yaml

from baton_assets.privacy.terms import SAMPLE, Terms, read_terms
from baton_assets.release import croissant
from baton_assets.release.contents import usable_scheme
from baton_assets.release.reproduction import RESULTS
from baton_assets.versions.composition import Composition, composition
from baton_assets.versions.datasheet import SIMULATED, splits_table, table, totals_table, write_datasheet
from baton_models.loader.features import feature_names
from baton_models.store import feature_tables
from baton_models.store.folder import ROUTE_TABLES, VersionFolder, VersionInfo
from baton_models.support.files import write_text
from baton_models.support.wording import counted
from baton_models.tables import TABLES, Table

WITH_FIGURES = ("README.md", "croissant.json", ".zenodo.json")
_KEYWORDS = ["driving automation", "takeover", "handover", "driver behaviour", "time series", "openpilot"]
_CONDITIONS = """These conditions protect the contributors, and bind everyone who holds this data:

- Do not try to identify a contributor or anyone else, or to work out where or when a route was driven.
- Do not use it to watch, profile or score an individual, as for insurance, employment or policing.
- When the maintainer issues a withdrawal notice, purge every copy: `baton verify DIR --notice FILE --purge`.
"""
_FILES = {
    "routes.parquet": "each route's contributor, car and coverage; `splits.parquet` has its parts",
    "grid": "55 signals at 50 Hz; like the other tables, a Parquet file per route",
    "transition_windows": "the windows of `handover`, `takeover` and `anticipation`; `action_windows` has the rest",
    "features": "video, pose and road features",
    "video": "blurred video, with each frame's time; a video without frame times starts at 0 s",
    SAMPLE: "a few routes that open like the whole",
    "reproduce.sh": "the commands behind the results; `constraints.txt` pins their packages",
    RESULTS: "the scores that the maintainer got from them",
    "DATASHEET.md": "composition, skews, privacy risks and forbidden uses",
    "DICTIONARY.md": "every table and column",
    "CHANGELOG.md": "what changed, and each withdrawal",
    "audit.json": "the audit, as it ran when the version was frozen",
    "croissant.json": "Croissant metadata; `.zenodo.json` has what a DOI needs",
}


def write_documents(folder: VersionFolder, info: VersionInfo) -> None:
    terms = read_terms(folder.path)
    assert terms is not None
    made, tables = composition(folder), released_tables(folder)
    about = _about(info, made)
    write_datasheet(folder, info)
    write_text(folder.path / "DICTIONARY.md", _dictionary(tables))
    write_text(folder.path / "LICENSE", _licence(terms))
    if terms.tier == "public":
        for name, content in (
            ("croissant.json", croissant.metadata(folder, info, terms, about, tables)),
            (".zenodo.json", _deposit(info, terms, about)),
        ):
            write_text(folder.path / name, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
    front = _front_matter(info, tables) if terms.tier == "public" else ""
    write_text(folder.path / "README.md", front + _card(folder, info, terms, made))


def released_tables(folder: VersionFolder) -> dict[str, Table]:
    """By the pattern of their files."""
    tables = {f"{name}.parquet": TABLES[name] for name in ("routes", "splits")}
    tables |= {f"{name}/*.parquet": TABLES[name] for name in ROUTE_TABLES}
    for name in feature_names(folder):
        with min((folder.path / "features" / name).glob("*.parquet")).open("rb") as file:
            width = getattr(pl.read_parquet_schema(file).get("values"), "size", 1)
        declared = feature_tables.table(name, width)
        tables[f"features/{name}/*.parquet"] = Table(name, declared.meaning, declared.columns)
    return tables


def _about(info: VersionInfo, made: Composition) -> str:
    return (
        f"{made.hours:,.2f} hours of {'simulated' if info.simulated else 'everyday'} driving with driver assistance, "
        f"in {counted(made.routes, 'route')} by {counted(made.contributors, 'contributor')}, for predicting when a "
        "driver hands control to the assistant or takes it back. It follows the protocol of the BATON benchmark "
        "(arXiv 2604.07263), and was built with Baton, an independent implementation."
    )


def _front_matter(info: VersionInfo, tables: dict[str, Table]) -> str:
    front = {
        "pretty_name": f"BATON {info.name}" + (" (simulated)" if info.simulated else ""),
        "license": "cc-by-nc-4.0",
        "task_categories": ["tabular-classification", "time-series-forecasting"],
        "tags": [*_KEYWORDS, *(["synthetic"] if info.simulated else [])],
        # The parts depend on the scheme, so they are a table of their own and not the Hub's splits.
        "configs": [
            {"config_name": declared.name, "data_files": [{"split": "full", "path": files}]}
            for files, declared in tables.items()
        ],
    }
    return f"---\n{yaml.safe_dump(front, sort_keys=False)}---\n\n"


def _card(folder: VersionFolder, info: VersionInfo, terms: Terms, made: Composition) -> str:
    scheme = usable_scheme(info)
    commands = ["baton verify .", *([f"baton train . --quick --scheme {scheme}"] if scheme else [])]
    choice = f'"takeover", part="test", scheme="{scheme}"' if scheme else '"takeover", part=None, scheme=None'
    code = ['bench = Benchmark(".")', f"windows = bench.windows({choice})", "signals = bench.signals(windows)"]
    held = [(f"`{name}`", what) for name, what in _FILES.items() if (folder.path / name).exists()]
    blocks = [
        f"# BATON {info.name}, revision {info.revision}: {terms.tier} tier",
        *([SIMULATED] if info.simulated else []),
        *(["For one recipient, and not to be passed on: see `LICENSE`."] if terms.recipient else []),
        *(_about(info, made), totals_table(made), splits_table(folder, info)),
        "## Use",
        "The tables are plain Parquet, and `sha256sum -c CHECKSUMS.sha256` checks them. With Baton, in this folder:",
        "```sh\n" + "\n".join(commands) + "\n```",
        "```python\nfrom baton_models import Benchmark\n\n" + "\n".join(code) + "\n```",
        *("## Files", table(["path", "holds"], held)),
        *("## Licence", f"CC BY-NC 4.0. {_CONDITIONS}"),
    ]
    return "\n\n".join(blocks)


def _licence(terms: Terms) -> str:
    personal = (
        f"\nThis copy is of the {terms.tier} tier. It is for this recipient and purpose only; the licence's right\n"
        f"to share does not extend to it.\n\nRecipient: {terms.recipient}\nPurpose: {terms.purpose}\n"
    )
    return (
        "This data is licensed under Creative Commons Attribution-NonCommercial 4.0 International (CC BY-NC 4.0):\n"
        f"{croissant.LICENCE}legalcode\n\n"
        f"Credit: {'; '.join(terms.creators)}; and the BATON benchmark, arXiv 2604.07263.\n"
        "Road features that were matched to a map draw on OpenStreetMap, © its contributors, under the ODbL.\n\n"
        f"{_CONDITIONS}{personal if terms.recipient else ''}"
    )


def _deposit(info: VersionInfo, terms: Terms, about: str) -> dict[str, object]:
    return {
        "title": f"BATON {info.name}" + (" (simulated)" if info.simulated else ""),
        "version": f"{info.name}, revision {info.revision}",
        "upload_type": "dataset",
        "description": about,
        "creators": [{"name": name} for name in terms.creators],
        "access_right": "open",
        "license": "cc-by-nc-4.0",
        "keywords": _KEYWORDS,
        "related_identifiers": [{"identifier": "arXiv:2604.07263", "relation": "references"}],
    }


def _dictionary(tables: dict[str, Table]) -> str:
    blocks = ["# Data dictionary", "A file in a table's folder is named after its route. Missing is null, never zero."]
    for files, declared in tables.items():
        rows = [
            (
                column.name,
                column.dtype,
                column.unit,
                ": ".join(filter(None, (column.meaning, ", ".join(column.values)))),
            )
            for column in declared.columns
        ]
        meaning = declared.meaning[0].upper() + declared.meaning[1:]
        blocks += [f"## {declared.name}", f"`{files}`. {meaning}.", table(["column", "type", "unit", "meaning"], rows)]
    return "\n\n".join(blocks) + "\n"
