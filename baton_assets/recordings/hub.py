"""Fetching a dataset of recordings from Hugging Face, with the user's own token, into their own cache."""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import httpx2
import huggingface_hub
from huggingface_hub import errors
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import disable_progress_bars
from tqdm.contrib.concurrent import thread_map

from baton_models.support.errors import BatonError, UsageError

VIDEO_SUFFIXES = (".mp4", ".hevc", ".ts")
_ADDRESS = re.compile(r"hf://datasets/(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:@(?P<ref>\w[\w.-]*))?/?", re.ASCII)
_DOWNLOADS = 8


@dataclass(frozen=True)
class Snapshot:
    """Some or all files of one commit of a dataset."""

    repo: str
    commit: str
    sizes: dict[str, int]
    """Each file's bytes, by its path in the dataset."""

    @property
    def folder(self) -> Path:
        """Where the files lie once they are fetched."""
        cache = Path(huggingface_hub.constants.HF_HUB_CACHE).expanduser().resolve()
        return cache / repo_folder_name(repo_id=self.repo, repo_type="dataset") / "snapshots" / self.commit

    def missing(self) -> dict[str, int]:
        folder = self.folder
        return {name: size for name, size in self.sizes.items() if not (folder / name).exists()}


def is_wanted(name: str, video: bool = True, folders: Collection[str] | None = None) -> bool:
    """With `folders`, a file is wanted only if it lies in one of those or at the top of the dataset."""
    path = PurePosixPath(name)
    placed = folders is None or len(path.parts) == 1 or any(str(above) in folders for above in path.parents)
    return placed and (video or path.suffix.lower() not in VIDEO_SUFFIXES)


def list_dataset(address: str) -> Snapshot:
    """`hf://datasets/OWNER/NAME`, optionally with `@REVISION`. Nothing is fetched."""
    if not (match := _ADDRESS.fullmatch(address)):
        raise UsageError(f"{address} is not of the form hf://datasets/OWNER/NAME")
    with _asking(match["repo"]) as api:
        commit = api.dataset_info(match["repo"], revision=match["ref"] or "main").sha or ""
        entries = api.list_repo_tree(match["repo"], recursive=True, revision=commit, repo_type="dataset")
        files = {one.path: one.size for one in entries if isinstance(one, huggingface_hub.RepoFile)}
    return Snapshot(match["repo"], commit, files)


def fetch(snapshot: Snapshot) -> Path:
    """Download the files that are not in the cache yet, and give their folder. If it is stopped, call it again."""
    missing = snapshot.missing()
    if (needed := sum(missing.values())) > (free := free_bytes(snapshot.folder)):
        raise BatonError(
            f"{snapshot.repo} needs {needed / 1e9:,.1f} GB more, and the disk of {snapshot.folder} has "
            f"{free / 1e9:,.1f} GB free. Set HF_HOME to a folder on a larger disk"
        )
    with _asking(snapshot.repo) as api, disable_progress_bars():

        def download(name: str) -> None:
            api.hf_hub_download(snapshot.repo, name, repo_type="dataset", revision=snapshot.commit)

        thread_map(download, list(missing), max_workers=_DOWNLOADS, desc="fetch", unit="file", disable=None)
    return snapshot.folder


def free_bytes(path: Path) -> int:
    """On the disk where the path lies or would lie."""
    return shutil.disk_usage(next(folder for folder in (path, *path.parents) if folder.exists())).free


@contextmanager
def _asking(repo: str) -> Iterator[huggingface_hub.HfApi]:
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    api = huggingface_hub.HfApi(os.environ.get("HF_ENDPOINT") or None)
    try:
        yield api
    except errors.GatedRepoError:
        raise BatonError(
            f"{repo} is gated: ask for access at {api.endpoint}/datasets/{repo}, and then run `hf auth login` or set "
            "HF_TOKEN"
        ) from None
    except errors.RepositoryNotFoundError:
        raise BatonError(f"there is no dataset {repo}, or it is private and needs your token in HF_TOKEN") from None
    except errors.RevisionNotFoundError:
        raise UsageError(f"the dataset {repo} has no such revision; check what follows the @") from None
    except errors.HFValidationError:
        raise UsageError(f"{repo} is no name that a dataset on Hugging Face can have") from None
    except (httpx2.HTTPError, errors.EntryNotFoundError, errors.OfflineModeIsEnabled) as error:
        cause = (str(error.__cause__ or error).strip() or type(error).__name__).splitlines()[0]
        raise BatonError(f"{repo} can't be fetched ({cause}). Run it again: what has arrived is kept") from None
