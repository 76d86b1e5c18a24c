"""Read-only DuckDB over a home. Each file in sql/ is a view, written in terms of these table macros:

ledger_routes()          the ledger's routes, as text
route_files(NAME)        NAME.parquet of each route's present decoding, with route_id
version_files(PATTERN)   the files that match in each published version, with version
run_files(PATTERN)       the same, of any columns, with the `file` within its version's runs/
"""

import glob
import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from baton_assets.home.folder import Home
from baton_assets.home.routes import corpus
from baton_assets.support.shipped import shipped
from baton_models.support.errors import BatonError, UsageError

_LEDGER_COLUMNS = (
    "route_id",
    "contributor_id",
    "vehicle_model",
    "source_path",
    "status",
    "reason",
    "duration_s",
    "notes",
    "ingested_at",
)
# Events of format 1 lack a column, and may lie beside newer ones.
_READ = "read_parquet(getvariable(name), filename = true, hive_partitioning = false, union_by_name = (name = 'events'))"
_LEDGER_TYPE = json.dumps([dict.fromkeys(_LEDGER_COLUMNS, "VARCHAR")])
_MACROS = f"""
CREATE MACRO ledger_routes() AS TABLE
    SELECT unnest(from_json(getvariable('ledger'), '{_LEDGER_TYPE}'), recursive := true);
CREATE MACRO route_files(name) AS TABLE
    SELECT split_part(substr(filename, getvariable('skip') + 8), '/', 1) AS route_id,
        COLUMNS(lambda c: c NOT IN ('route_id', 'filename'))
    FROM {_READ};
CREATE MACRO version_files(name) AS TABLE
    SELECT split_part(substr(filename, getvariable('skip') + 10), '/', 1) AS version,
        COLUMNS(lambda c: c NOT IN ('version', 'filename'))
    FROM {_READ};
CREATE MACRO run_files(name) AS TABLE
    SELECT split_part(substr(filename, getvariable('skip') + 10), '/', 1) AS version,
        regexp_extract(substr(filename, getvariable('skip') + 10), '^[^/]*/runs/(.*)', 1) AS file,
        COLUMNS(lambda c: c != 'filename')
    FROM read_parquet(getvariable(name), filename = true, hive_partitioning = false, union_by_name = true);
"""


def view_definitions() -> dict[str, str]:
    return {file.stem: file.read_text(encoding="utf-8") for file in sorted(shipped("sql").glob("*.sql"))}


def is_select(text: str) -> bool:
    """False for the EXPLAIN of one. Anything else is refused."""
    try:
        kinds = [statement.type for statement in duckdb.extract_statements(text)]
    except duckdb.Error as error:
        raise UsageError(str(error)) from None
    if kinds == [duckdb.StatementType.EXPLAIN] and not re.search(r"(?i)\b(copy|export|attach)\b", text):
        return False
    if kinds != [duckdb.StatementType.SELECT]:
        raise UsageError("give one SELECT statement: the views are read-only")
    return True


@contextmanager
def query(home: Home, text: str) -> Iterator[duckdb.DuckDBPyConnection]:
    is_select(text)
    with connect(home, text) as db:
        yield db.execute(text)


@contextmanager
def connect(home: Home, text: str, output: str | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    """With the views that the query names. It can open the home's tables and `output`, and no other file."""
    views = view_definitions()
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect(config={"temp_directory": scratch}) as db:
        try:
            if output:
                db.execute(f"SET allowed_paths = [{duckdb.ConstantExpression(output)}]")
            _prepare(db, home, _mentioned(views, text), Path(scratch))
            yield db
        except duckdb.CatalogException as error:
            raise UsageError(f"{str(error).splitlines()[0]} The views are {', '.join(views)}.") from None
        except (duckdb.ProgrammingError, duckdb.PermissionException) as error:
            raise UsageError(str(error)) from None
        except duckdb.Error as error:
            raise BatonError(str(error)) from None


def _mentioned(views: dict[str, str], text: str) -> dict[str, str]:
    """Setting up a view lists its files, so only those that the query can need are set up."""
    words = set(re.findall(r"\w+", text.lower()))
    catalog = words & {"show", "information_schema", "duckdb_views", "duckdb_columns", "sqlite_master"}
    return {name: definition for name, definition in views.items() if catalog or name in words}


def _prepare(db: duckdb.DuckDBPyConnection, home: Home, views: dict[str, str], scratch: Path) -> None:
    routes = sorted(corpus(home), key=lambda route: route.route_id)
    _set(db, "ledger", json.dumps([{name: getattr(route, name) for name in _LEDGER_COLUMNS} for route in routes]))
    db.execute(f"SET VARIABLE skip = {len(str(home.path)) + 1}")
    db.execute(_MACROS)
    for macro, name in set(re.findall(r"(route|version|run)_files\('([^']+)'\)", "\n".join(views.values()))):
        if macro == "route":
            own = {"events": "events_file", "actions": "actions_file"}.get(name)
            decoded = [
                route for route in routes if route.decoding and route.consented and getattr(route, own or "decoding")
            ]
            paths = [
                home.route(one.route_id) / str(one.decoding) / (getattr(one, own) if own else f"{name}.parquet")
                for one in decoded
            ]
        else:
            paths = sorted(home.versions.glob(f"*/{name}"))
        files = [path for path in paths if path.exists()] or [_empty_file(name, scratch)]
        _set(db, "files", json.dumps([glob.escape(str(file)) for file in files]))
        db.execute(f"""SET VARIABLE "{name}" = from_json(getvariable('files'), '["VARCHAR"]')""")
    for name, definition in views.items():
        db.execute(f"CREATE VIEW {name} AS {definition}")
    # DuckDB follows links, and a version, one of its tables or a route may have been moved to another disk.
    tops = (home.path / "routes", home.versions)
    inner = (*home.versions.glob("*"), *home.versions.glob("*/*"))
    linked = filter(Path.is_symlink, (*tops, *home.path.glob("routes/*"), *inner))
    folders = [f"{folder}/" for folder in (*tops, scratch, *map(Path.resolve, linked))]
    _set(db, "allowed", json.dumps([*folders, *map(glob.escape, folders)]))
    db.execute("""SET allowed_directories = from_json(getvariable('allowed'), '["VARCHAR"]')""")
    db.execute("SET enable_external_access = false; SET enable_progress_bar = false; SET lock_configuration = true")


def _set(db: duckdb.DuckDBPyConnection, variable: str, text: str) -> None:
    # Quoted here because binding a parameter makes DuckDB import pandas, which takes longer than most queries.
    db.execute(f"SET VARIABLE {variable} = {duckdb.ConstantExpression(text)}")


def _empty_file(name: str, scratch: Path) -> Path:
    """So that a view has its columns before it has any rows."""
    from baton_assets.views.tables import all_tables

    tables = all_tables()
    table = next(tables[word] for word in (*re.findall(r"\w+", name), "predictions") if word in tables)
    table.empty().write_parquet(scratch / table.name)
    return scratch / table.name
