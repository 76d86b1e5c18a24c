"""A public release as Croissant 1.0 metadata: a record set for each table."""

from typing import Any

import polars as pl

from baton_assets.privacy.terms import Terms
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.files import sha256
from baton_models.tables import Column, Table

LICENCE = "https://creativecommons.org/licenses/by-nc/4.0/"
_PAPER = "https://arxiv.org/abs/2604.07263"
_PARQUET = "application/x-parquet"
_TERMS = (
    *("citeAs", "column", "equivalentProperty", "extract", "field", "fileObject", "fileProperty", "fileSet", "format"),
    *("includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField", "path", "recordSet", "references"),
    *("regex", "repeated", "replace", "samplingRate", "separator", "source", "subField", "transform"),
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")},
    **{term: f"cr:{term}" for term in _TERMS},
}

Node = dict[str, Any]


def metadata(folder: VersionFolder, info: VersionInfo, terms: Terms, about: str, tables: dict[str, Table]) -> Node:
    """It has no date of publication: the public tier holds no date at all."""
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": f"BATON-{info.name}",
        "version": f"{info.revision}.0.0",
        "description": about,
        "license": LICENCE,
        "url": _PAPER,
        "citeAs": f"@misc{{baton, title = {{The BATON benchmark}}, url = {{{_PAPER}}}}}",
        "creator": [{"@type": "sc:Person", "name": name} for name in terms.creators],
        "rai:personalSensitiveInformation": "Pseudonymous driving behaviour. DATASHEET.md assesses the risks.",
        "rai:dataLimitations": "Its contributors chose to take part, and stand for no population: see DATASHEET.md.",
        "distribution": [_files(folder, files, table) for files, table in tables.items()],
        "recordSet": [_record_set(files, table) for files, table in tables.items()],
    }


def _files(folder: VersionFolder, files: str, table: Table) -> Node:
    common = {"@id": f"{table.name}-files", "name": f"{table.name}-files", "encodingFormat": _PARQUET}
    if "*" in files:
        return {"@type": "cr:FileSet", **common, "includes": files}
    return {"@type": "cr:FileObject", **common, "contentUrl": files, "sha256": sha256(folder.path / files)}


def _record_set(files: str, table: Table) -> Node:
    source = {"fileSet" if "*" in files else "fileObject": {"@id": f"{table.name}-files"}}
    fields = [_field(table, column, source | {"extract": {"column": column.name}}) for column in table.columns]
    if "route_id" not in table.schema:
        from_name = {"extract": {"fileProperty": "filename"}, "transform": {"regex": r"^(\w+)\.parquet$"}}
        fields.insert(0, _field(table, Column("route_id", pl.String, "the route's pseudonym"), source | from_name))
    return {
        "@type": "cr:RecordSet",
        "@id": table.name,
        "name": table.name,
        "description": table.meaning,
        "field": fields,
    }


def _field(table: Table, column: Column, source: Node) -> Node:
    kinds = {pl.String: "Text", pl.Boolean: "Boolean"}
    kind = "Integer" if column.dtype.is_integer() else kinds.get(column.dtype.base_type(), "Float")
    return {
        "@type": "cr:Field",
        "@id": f"{table.name}/{column.name}",
        "name": column.name,
        "description": column.meaning + (f" ({column.unit})" if column.unit else ""),
        "dataType": f"sc:{kind}",
        **({"repeated": True} if column.dtype.is_nested() else {}),
        "source": source,
    }
