"""A release on Hugging Face, read through a cache that fetches each file when it is first asked for.

The release's checksums say which files it has. They are fetched at every opening, and the cache then erases whatever
they no longer list, so a withdrawal reaches the cache too. This uses plain HTTP: Hugging Face's own client would keep
every old revision, and would take the loader's installation past 500 MB.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter, Retry

from baton_models.store.folder import VersionFolder
from baton_models.support.checksums import CHECKSUMS
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import atomic

_NAME = r"\w[\w.-]*"
_ADDRESS = re.compile(rf"hf://datasets/(?P<repo>{_NAME}/{_NAME})(?:@(?P<ref>{_NAME}))?(?P<within>(?:/{_NAME})*)/?")
_LISTED = re.compile(rf"\.?{_NAME}(/{_NAME})*")
_DOWNLOADS = 8


@dataclass(frozen=True)
class HubFolder(VersionFolder):
    url: str
    """Of the release's folder. `path` is its cache."""
    checksums: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    session: requests.Session = field(default_factory=requests.Session, repr=False, compare=False)

    def file(self, table: str, route_id: str) -> Path:
        return self.cached(f"{table}/{route_id}.parquet")

    def files(self, pattern: str) -> list[Path]:
        names = (name for name in self.checksums if name.count("/") == pattern.count("/"))
        return sorted(self.path / name for name in names if PurePosixPath(name).match(pattern))

    def fetch(self, table: str, route_ids: Iterable[str]) -> None:
        with ThreadPoolExecutor(_DOWNLOADS) as threads:
            list(threads.map(lambda route_id: self.file(table, route_id), set(route_ids)))

    def cached(self, name: str) -> Path:
        """The file's place in the cache. It is there afterwards if the release has it."""
        if name in self.checksums and not (self.path / name).exists():
            with atomic(self.path / name) as scratch:
                if self.download(name, scratch) != self.checksums[name]:
                    raise BatonError(f"{self.url}/{name} does not match its checksum: open the release again")
        return self.path / name

    def download(self, name: str, target: Path) -> str:
        """Gives the file's SHA-256."""
        checksum = hashlib.sha256()
        try:
            with self.session.get(f"{self.url}/{quote(name)}", stream=True, timeout=60) as response:
                if response.status_code in (401, 403, 404):
                    raise BatonError(
                        f"{self.url}/{name}: HTTP {response.status_code}. Either that is no release of Baton's, or it "
                        "is private or gated and needs your token in HF_TOKEN"
                    )
                response.raise_for_status()
                with target.open("wb") as file:
                    for block in response.iter_content(1 << 20):
                        checksum.update(block)
                        file.write(block)
        except requests.RequestException as error:
            raise BatonError(f"{self.url}/{name} can't be fetched ({error}). Its cache is {self.path}") from None
        return checksum.hexdigest()


def open_hub(address: str) -> HubFolder:
    """`hf://datasets/OWNER/NAME`, optionally with `@REVISION` and then a folder within, such as `/sample`."""
    if not (match := _ADDRESS.fullmatch(address)):
        raise UsageError(f"{address} is not of the form hf://datasets/OWNER/NAME")
    repo, ref, within = match["repo"], match["ref"] or "main", match["within"]
    cache = Path(os.environ.get("HF_HOME") or "~/.cache/huggingface").expanduser().absolute() / "baton"
    endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    folder = HubFolder(
        cache / f"{repo}@{ref}{within}".replace("/", "--"), f"{endpoint}/datasets/{repo}/resolve/{ref}{within}"
    )
    retry = Retry(4, connect=1, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))
    for scheme in ("http://", "https://"):
        folder.session.mount(scheme, HTTPAdapter(max_retries=retry))
    if token := os.environ.get("HF_TOKEN"):
        folder.session.headers["Authorization"] = f"Bearer {token}"
    _refresh(folder)
    for name in ("version.json", "routes.parquet", "splits.parquet"):
        folder.cached(name)
    return folder


def _refresh(folder: HubFolder) -> None:
    """Erase what has changed or gone before the new checksums take the old ones' place, so a crash loses no track."""
    listing = folder.path / CHECKSUMS
    old = _checksums(listing) if listing.exists() else {}
    with atomic(listing) as scratch:
        folder.download(CHECKSUMS, scratch)
        folder.checksums.update(_checksums(scratch))
        for name, _ in old.items() - folder.checksums.items():
            (folder.path / name).unlink(missing_ok=True)


def _checksums(file: Path) -> dict[str, str]:
    """Only names that lie within the folder."""
    lines = file.read_text("utf-8", "replace").splitlines()
    return {line[66:]: line[:64] for line in lines if _LISTED.fullmatch(line[66:])}
