"""What describes a release. It is all made from the release's own files, so it can be redone after a withdrawal."""

import json
from dataclasses import replace
from pathlib import Path

import polars as pl

from baton_assets.privacy.allowed import released_feature, released_tables
from baton_assets.privacy.terms import Terms, read_terms
from baton_assets.release import card, croissant
from baton_assets.versions.composition import composition
from baton_assets.versions.datasheet import write_datasheet
from baton_models.loader.features import feature_names
from baton_models.store.folder import ROUTE_TABLES, VersionFolder, VersionInfo
from baton_models.support.files import write_text
from baton_models.support.markdown import markdown_table
from baton_models.tables import STATISTICS, Table, tables_of

WITH_FIGURES = ("README.md", "croissant.json", ".zenodo.json")


def write_documents(folder: VersionFolder, info: VersionInfo) -> None:
    terms = read_terms(folder.path)
    assert terms is not None
    made, tables = composition(folder), _tables(folder, info)
    about = card.about(info, made)
    write_datasheet(folder, info)
    write_text(folder.path / "DICTIONARY.md", _dictionary(tables))
    write_text(folder.path / "LICENSE", _licence(terms))
    if terms.tier == "public":
        for name, content in (
            ("croissant.json", croissant.metadata(folder, info, terms, about, tables)),
            (".zenodo.json", _deposit(info, terms, about)),
        ):
            write_text(folder.path / name, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
    write_text(folder.path / "README.md", card.card(folder, info, terms, made, tables))


def _tables(folder: VersionFolder, info: VersionInfo) -> dict[str, Table]:
    """By the pattern of their files, and with the columns that those have: a release of format 1 has others."""
    declared = tables_of(info.catalogue) if info.format == 1 else released_tables(info.catalogue)
    tables = {f"{name}.parquet": declared[name] for name in ("routes", "splits")}
    tables |= {f"{name}/*.parquet": declared[name] for name in ROUTE_TABLES}
    tables |= {f"{name}/*/*.parquet": table for name, table in declared.items() if name.startswith("tasks/")}
    for name in feature_names(folder):
        files = f"features/{name}/*.parquet"
        tables[files] = released_feature(name, getattr(_schema(folder.files(files)[0]).get("values"), "size", 1))
    schemas = {files: _schema(found[0]) for files in tables if (found := folder.files(files))}
    return {
        files: replace(tables[files], columns=tuple(one for one in tables[files].columns if one.name in schema))
        for files, schema in schemas.items()
    }


def _schema(file: Path) -> pl.Schema:
    return pl.scan_parquet(file, glob=False, hive_partitioning=False).collect_schema()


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
        f"{card.CONDITIONS}{personal if terms.recipient else ''}"
    )


def _deposit(info: VersionInfo, terms: Terms, about: str) -> dict[str, object]:
    return {
        "title": card.title(info),
        "version": f"{info.name}, revision {info.revision}",
        "upload_type": "dataset",
        "description": about,
        "creators": [{"name": name} for name in terms.creators],
        "access_right": "open",
        "license": "cc-by-nc-4.0",
        "keywords": card.KEYWORDS,
        "related_identifiers": [{"identifier": "arXiv:2604.07263", "relation": "references"}],
    }


def _dictionary(tables: dict[str, Table]) -> str:
    blocks = ["# Data dictionary", "A file in a table's folder is named after its route. Missing is null, never zero."]
    for files, declared in tables.items():
        # Seven rows a channel in five tables would bury the rest.
        columns = [column for column in declared.columns if not column.meaning.endswith("ignoring nulls")]
        rows: list[tuple[object, ...]] = [
            (one.name, one.dtype, one.unit, ": ".join(filter(None, (one.meaning, ", ".join(one.values)))))
            for one in columns
        ]
        if statistics := len(declared.columns) - len(columns):
            what = f"{statistics} columns: each channel's {', '.join(STATISTICS)} over the window, ignoring nulls"
            rows.append(("CHANNEL_STATISTIC", pl.Float32, "", what))
        blocks += [f"## {declared.name}", f"`{files}`. {declared.meaning[0].upper()}{declared.meaning[1:]}."]
        blocks.append(markdown_table(["column", "type", "unit", "meaning"], rows))
    return "\n\n".join(blocks) + "\n"
