"""The ledger's storage: one SQLite file, the truth that Dagster's event log mirrors."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from baton_models.support.errors import BatonError

FORMAT = 1
LISTED = "IN (SELECT value FROM json_each(?))"
"""Takes a JSON list, since SQLite limits the number of parameters."""


@dataclass(frozen=True)
class Ledger:
    path: Path

    def create(self) -> None:
        with self._connection() as db:
            if db.execute("PRAGMA user_version").fetchone()[0] == FORMAT:
                return
        with self.transaction() as db:
            found = db.execute("PRAGMA user_version").fetchone()[0]
            if found > FORMAT:
                raise BatonError(f"{self.path} has format {found}, and this Baton reads up to {FORMAT}: upgrade it")
            if found == 0:
                for statement in Path(__file__).with_name("ledger.sql").read_text().split(";\n"):
                    db.execute(statement)
                db.execute(f"PRAGMA user_version = {FORMAT}")

    def rows(self, query: str, *parameters: object) -> list[sqlite3.Row]:
        with self._connection() as db:
            return db.execute(query, parameters).fetchall()

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *parameters)]

    def mapping(self, query: str, *parameters: object) -> dict[Any, Any]:
        """The second column by the first."""
        return {row[0]: row[1] for row in self.rows(query, *parameters)}

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Keep it short: other writers wait for it."""
        with self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def compact(self) -> None:
        """Rewrite the file, so that no free page is left in it."""
        self.rows("VACUUM")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        # A rollback journal, unlike a write-ahead log, is gone after each commit, and with it every deleted row.
        try:
            with closing(sqlite3.connect(self.path, timeout=600, isolation_level=None)) as db:
                db.row_factory = sqlite3.Row
                db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")
                yield db
        except sqlite3.DatabaseError as error:
            raise BatonError(f"{self.path}: {error}") from error
