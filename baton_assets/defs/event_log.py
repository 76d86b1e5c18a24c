"""Dagster's one-file SQLite event log, with its connections kept open."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import sqlalchemy
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage
from dagster._core.storage.event_log.polling_event_watcher import SqlPollingEventWatcher


class EventLog(ConsolidatedSqliteEventLogStorage):
    """Each home's dagster.yaml names this class, so it must keep its name.

    Dagster makes a new engine for every statement, which compiles the SQL again and flushes the log to disk. With
    seven events a route, that took longer than decoding the routes.
    """

    @cached_property
    def _engine(self) -> sqlalchemy.Engine:
        url = sqlalchemy.URL.create("sqlite", database=self.get_db_path())
        engine = sqlalchemy.create_engine(url, connect_args={"timeout": 600}, max_overflow=-1)
        # A power cut can then lose the last events, which only mirror the ledger, but can't damage the file.
        sqlalchemy.event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous = NORMAL"))
        return engine

    @contextmanager
    def _connect(self) -> Iterator[sqlalchemy.Connection]:
        with self._engine.begin() as connection:
            yield connection

    def has_table(self, table_name: str) -> bool:
        with self._connect() as connection:
            return self._engine.dialect.has_table(connection, table_name)

    # The UI's live view can't wait for the file to change, as an open database changes only its write-ahead log.
    @cached_property
    def _watcher(self) -> SqlPollingEventWatcher:
        return SqlPollingEventWatcher(self)

    def watch(self, run_id: str, cursor: str | None, callback: Any) -> None:
        self._watcher.watch_run(run_id, cursor, callback)

    def end_watch(self, run_id: str, handler: Any) -> None:
        self._watcher.unwatch_run(run_id, handler)

    def dispose(self) -> None:
        self._watcher.close()
        self._engine.dispose()
