"""The ledger's storage: one SQLite file, the truth that Dagster's event log mirrors.

Only the modules of `baton_assets.home` send it SQL. The rest of Baton calls their functions, and gets typed rows.
"""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

from baton_models.support.errors import BatonError

FORMAT = 2
"""To change the tables, raise this and add schema/from_N.sql, which takes format N to the next."""
LISTED = "IN (SELECT value FROM json_each(?))"
"""Takes one parameter, a list, since SQLite limits the number of parameters."""

Row = TypeVar("Row")
_transactions = threading.local()


@dataclass(frozen=True)
class Ledger:
    path: Path

    def stored_format(self) -> int:
        """0 for a ledger that is yet to be made."""
        return self.column("PRAGMA user_version")[0] if self.path.exists() else 0

    def bring_up_to_date(self) -> None:
        """Make the ledger, or migrate an older one, in one transaction. Only its owner may read it."""
        os.close(os.open(self.path, os.O_CREAT, 0o600))
        self.path.chmod(0o600)
        with self._connection() as db, db:
            db.executescript("PRAGMA foreign_keys = OFF; BEGIN IMMEDIATE")
            found = db.execute("PRAGMA user_version").fetchone()[0]
            if found > FORMAT:
                raise BatonError(f"{self.path} has format {found}, and this Baton reads up to {FORMAT}: upgrade it")
            if found < FORMAT:
                for script in (*([f"from_{old}" for old in range(found, FORMAT)] if found else ["tables"]), "views"):
                    for statement in (Path(__file__).parent / "schema" / f"{script}.sql").read_text().split(";\n"):
                        db.execute(statement)
                db.execute(f"PRAGMA user_version = {FORMAT}")

    def rows(self, query: str, *parameters: object) -> list[sqlite3.Row]:
        with self._connection() as db:
            return db.execute(query, _bound(parameters)).fetchall()

    def typed(self, kind: type[Row], source: str, *parameters: object) -> list[Row]:
        """The dataclass's own fields, of the rows that follow FROM."""
        columns = ", ".join(field.name for field in fields(kind))  # type: ignore[arg-type]
        return [kind(*row) for row in self.rows(f"SELECT {columns} FROM {source}", *parameters)]

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *parameters)]

    def mapping(self, query: str, *parameters: object) -> dict[Any, Any]:
        """The second column by the first."""
        return {row[0]: row[1] for row in self.rows(query, *parameters)}

    def change(self, statement: str, *parameters: object) -> int:
        """How many rows it changed."""
        return self.change_each(statement, [parameters])

    def change_each(self, statement: str, rows: Iterable[Sequence[object]]) -> int:
        with self.transaction(), self._connection() as db:
            return db.executemany(statement, map(_bound, rows)).rowcount

    def setting(self, name: str) -> str | None:
        return next(iter(self.column("SELECT value FROM settings WHERE name = ?", name)), None)

    def set(self, name: str, value: str | None) -> None:
        with self.transaction():
            self.change("DELETE FROM settings WHERE name = ?", name)
            if value is not None:
                self.change("INSERT INTO settings VALUES (?, ?)", name, value)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that this thread does to the ledger inside happens whole or not at all. Other writers wait for it."""
        begun = vars(_transactions)
        if str(self.path) in begun:
            yield
            return
        with self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            begun[str(self.path)] = db
            try:
                yield
            finally:
                del begun[str(self.path)]

    def compact(self) -> None:
        """Rewrite the file, so that no free page is left in it."""
        self.rows("VACUUM")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if db := vars(_transactions).get(str(self.path)):
            yield db
            return
        # A rollback journal, unlike a write-ahead log, is gone after each commit, and with it every deleted row.
        try:
            uri = f"{self.path.absolute().as_uri()}?mode=rw"
            with closing(sqlite3.connect(uri, timeout=600, isolation_level=None, uri=True)) as db:
                db.row_factory = sqlite3.Row
                db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")
                yield db
        except sqlite3.DatabaseError as error:
            raise BatonError(f"{self.path}: {error}") from error


def _bound(parameters: Sequence[object]) -> list[object]:
    return [json.dumps(list(one)) if isinstance(one, list | tuple | set | frozenset) else one for one in parameters]
