"""Driving Baton as a user does, through its commands."""

import contextlib
import io
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from baton_assets.cli import main
from baton_assets.home.folder import Home
from baton_assets.home.withdrawals import begin_withdrawal
from baton_assets.withdrawal.finishing import finish_withdrawals
from baton_models.support.files import sha256

KEY = b"a key for tests"


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str


@dataclass(frozen=True)
class Cli:
    path: Path

    @classmethod
    def new(cls, path):
        """With a fixed key, so that pseudonyms and splits are the same in every run."""
        Home.open(path).make_key(KEY)
        return cls(path)

    @property
    def home(self):
        return Home(self.path)

    def __call__(self, *arguments, code=0):
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                main([*map(str, arguments), "--home", str(self.path)])
            except SystemExit as stop:
                result = Result(stop.code or 0, out.getvalue(), err.getvalue())
        assert code is None or result.code == code, f"{arguments} exited {result.code}:\n{result.out}\n{result.err}"
        return result

    def sql(self, query):
        return [tuple(row.values()) for row in json.loads(self("sql", query, "--format", "json").out)]

    def one(self, query):
        ((value,),) = self.sql(query)
        return value

    def route_ids(self, device):
        query = "SELECT route_id FROM routes JOIN devices USING (device_id) WHERE devices.name = ? ORDER BY routes.name"
        return self.home.ledger.column(query, device)


def withdraw_routes(home, route_ids):
    begin_withdrawal(home, [], route_ids)
    finish_withdrawals(home)


def contents(folder, skip=("runs",)):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {str(name): sha256(file) for file in files if (name := file.relative_to(folder)).parts[0] not in skip}


def files_holding(folder, *texts):
    """The files whose name or bytes hold one of the texts."""
    return [
        path
        for path in Path(folder).rglob("*")
        for text in texts
        if text in str(path.relative_to(folder)) or (path.is_file() and text.encode() in path.read_bytes())
    ]


def unpack_stored(format_number, folder):
    """The home, recordings and release that an earlier Baton wrote. tests/stored/test_formats.py describes them."""
    shutil.unpack_archive(Path(__file__).parent / "stored" / f"format_{format_number}.tar.xz", folder)
