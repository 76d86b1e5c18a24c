"""Work that several seeds or runs need, such as a world model, is done once and kept in the version's `runs/shared`."""

import json
import zipfile
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np
import xxhash
from filelock import FileLock

from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError
from baton_models.support.files import Guard, atomic
from baton_models.training.examples import Examples
from baton_models.training.registry import Fitted, Job

Value = TypeVar("Value")

_CHOSEN = "chosen.json"


def once(folder: VersionFolder, guard: Guard, name: str, compute: Callable[[], Fitted]) -> Fitted:
    """The result that is stored under this name. The first to ask computes it, and the others wait for that."""
    file = folder.runs / "shared" / f"{name}.zip"
    if not file.exists():
        with guard():
            file.parent.mkdir(parents=True, exist_ok=True)
        # The wait is outside the guard, so that it never holds up a withdrawal.
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                fitted = compute()
                with guard(), atomic(file) as scratch, zipfile.ZipFile(scratch, "w") as archive:
                    for member, content in (fitted.files | {_CHOSEN: json.dumps(fitted.chosen).encode()}).items():
                        archive.writestr(zipfile.ZipInfo(member), content)
    try:
        with zipfile.ZipFile(file) as archive:
            files = {member: archive.read(member) for member in archive.namelist()}
    except zipfile.BadZipFile as error:
        raise BatonError(f"{file} is damaged ({error}): delete it and train again") from None
    chosen = json.loads(files.pop(_CHOSEN))
    return Fitted(files, chosen)


def input_digest(*inputs: object) -> str:
    """A digest of arrays and bytes by their contents, and of anything else by its `repr`."""
    digest = xxhash.xxh3_128()
    for one in inputs:
        if isinstance(one, np.ndarray):
            digest.update(f"{one.dtype}{one.shape}".encode())
            digest.update(np.ascontiguousarray(one).reshape(-1).view(np.uint8).data)
        else:
            digest.update(one if isinstance(one, bytes) else repr(one).encode())
    return digest.hexdigest()


def remembered(examples: Examples, name: str, compute: Callable[[], Value]) -> Value:
    """`compute()`, kept in memory as long as these examples are: each seed of a run scores the same ones."""
    kept = vars(examples).setdefault("_remembered", {})
    if name not in kept:
        kept[name] = compute()
    return kept[name]


def one_seed(fit_seeds: Callable[[Sequence[Job]], Iterable[Fitted]]) -> Callable[[Job], Fitted]:
    """A model's `fit`, from its `fit_seeds`."""
    return lambda job: next(iter(fit_seeds([job])))
