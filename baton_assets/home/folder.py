"""The home: the one folder that holds all state, and the locks that let several processes share it."""

import ctypes
import hashlib
import hmac
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from baton_assets.home.ledger import FORMAT, Ledger
from baton_assets.support.locks import file_lock
from baton_models.support.errors import BatonError, UsageError

if TYPE_CHECKING:
    from baton_models.schema.recipe import Recipe

_held = threading.local()


def home_path(given: Path | None, default: str = "baton-data") -> Path:
    return Path(given or os.environ.get("BATON_HOME") or default).expanduser().resolve()


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def open(cls, path: Path, create: bool = True) -> "Home":
        """The home, migrated if an earlier Baton made it. Without `create`, a folder that is no home is left alone."""
        home = cls(path)
        if path.is_file():
            raise UsageError(f"the home {path} is a file, not a folder")
        if not home.ledger.path.exists():
            if (path / "version.json").exists():
                raise UsageError(f"{path} is a version or a release, not a home: give --home another folder")
            if not create:
                raise UsageError(f"there is no home at {path}: check --home, or start one with `baton ingest`")
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        own = (home.requests, home.versions, home.drafts, path / "routes", path / "locks")
        for folder in (home.inbox, *own):
            if not os.path.lexists(folder):
                folder.mkdir(mode=0o700, exist_ok=True)
        if home.ledger.stored_format() != FORMAT:
            # The folder itself may serve other things too, so each of Baton's own parts is closed to other users.
            for folder in filter(Path.is_dir, (*own, path / "dagster")):
                folder.chmod(0o700)
            if home.ledger.stored_format() == 1:
                from baton_assets.home.migration import migrate_files  # It loads Polars, which most commands need not.

                migrate_files(path)
            home.ledger.bring_up_to_date()
        return home

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.path / "ledger.db")

    @property
    def inbox(self) -> Path:
        return self.path / "inbox"

    @property
    def requests(self) -> Path:
        return self.path / "withdrawals"

    @property
    def versions(self) -> Path:
        return self.path / "versions"

    @property
    def drafts(self) -> Path:
        """Versions that are being built, and are not published."""
        return self.path / "drafts"

    @property
    def simulated(self) -> bool:
        return self.ledger.setting("drives") == "simulated"

    def claim_kind(self, simulated: bool, what: str) -> None:
        """A home holds simulated or real drives, never both. The first to come decides."""
        kind = "simulated" if simulated else "real"
        self.ledger.change("INSERT OR IGNORE INTO settings VALUES ('drives', ?)", kind)
        if (held := self.ledger.setting("drives")) != kind:
            raise UsageError(f"{what} is {kind}, and a home of {held} drives takes no others: use another --home")

    @property
    def began_in_format_1(self) -> bool:
        """Then some of its routes and bars may be known by where their files lay."""
        return self.ledger.setting("first_format") == "1"

    def route(self, route_id: str) -> Path:
        """Everything stored about a route, outside versions. Nothing may be written for a route without it."""
        return self.path / "routes" / route_id

    def recipe(self) -> "Recipe":
        """The recipe of the corpus: the home's recipe.toml, else the protocol's."""
        from baton_models.schema.recipe import Recipe, read_recipe

        return read_recipe(self.path / "recipe.toml") if (self.path / "recipe.toml").exists() else Recipe()

    def make_key(self, key: bytes) -> None:
        """Give the home this key, unless it has one."""
        with self.lock("key"), suppress(FileExistsError):
            scratch = self.path / "locks" / "key.partial"
            scratch.unlink(missing_ok=True)
            try:
                with open(scratch, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                    print(key.hex(), file=file, flush=True)
                    os.fsync(file.fileno())
                os.link(scratch, self.path / "key")
            finally:
                scratch.unlink(missing_ok=True)

    @cached_property
    def _key(self) -> bytes:
        file = self.path / "key"
        if not file.exists():
            used = "SELECT 1 FROM devices UNION ALL SELECT 1 FROM routes UNION ALL SELECT 1 FROM barred LIMIT 1"
            if self.ledger.rows(used) and not file.exists():
                raise BatonError(f"{file} is missing, and a new key would rename everyone: restore it from a backup")
            self.make_key(secrets.token_bytes(32))
        return bytes.fromhex(file.read_text())

    def pseudonym(self, kind: str, *names: str) -> str:
        """A keyed hash. `kind` is its first letter: c for a contributor, r for a route, m for a drive's mark."""
        message = "\0".join((kind, *names)).encode(errors="surrogateescape")
        return kind + hmac.new(self._key, message, hashlib.sha256).hexdigest()[:16]

    @contextmanager
    def lock(self, name: str, shared: bool = False) -> Iterator[None]:
        with file_lock(self.path / "locks" / name, shared):
            yield

    def flush(self) -> None:
        """Put all that has been written on the disk. One call costs far less than an fsync of each file."""
        with (self.path / "locks" / "flush").open("a") as file:
            if ctypes.CDLL(None, use_errno=True).syncfs(file.fileno()):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(self.path))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold off withdrawals while data is written. Inside, check that what you write has not been withdrawn.

        Any number of writers run at once. Never wait in here for another thread that takes this lock: it would
        queue behind a withdrawal that is waiting for you.
        """
        if getattr(_held, "home", None) == self.path:
            yield
            return
        with self.lock("queue"):
            pass
        with self.lock("data", shared=True), self._holding():
            yield

    @contextmanager
    def erasing(self) -> Iterator[None]:
        """Wait for the writes under way, and let no other begin."""
        with self.lock("queue"), self.lock("data"), self._holding():
            yield

    @contextmanager
    def _holding(self) -> Iterator[None]:
        _held.home = self.path
        try:
            yield
        finally:
            _held.home = None
