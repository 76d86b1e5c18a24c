"""Timing the features at one size. Every cell starts from its own copy of the same state, so none finds work done."""

import inspect
import os
import re
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import Failed, baton, run
from benchmarks.figures import cpu_seconds
from benchmarks.interfaces.daemon import launching
from benchmarks.interfaces.features import Feature
from benchmarks.interfaces.inputs import Size

INTERFACES = ("command", "dagster", "python")
_BULK = (".parquet", ".csv", ".zst", ".mp4", ".npz", ".safetensors")
"""Files that are replaced and never written in place, so that a link is as good as a copy."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    made: int


@dataclass(frozen=True)
class Runner:
    features: Mapping[str, Feature]
    size: Size
    scratch: Path
    endpoint: str

    def timings(self, name: str, first_only: bool = False) -> dict[str, Timing]:
        """By interface. What the first one leaves is kept for the features that come after this one."""
        feature, start = self.features[name], self.scratch / "start"
        with self._working_on(self._outcome(feature.after) if feature.after else None, keep_as=start):
            if feature.given:
                feature.given(self.size)
        timings: dict[str, Timing] = {}
        for interface in [one for one in INTERFACES if getattr(feature, one)][: 1 if first_only else None]:
            wanted = not timings and any(other.after == name for other in self.features.values())
            with self._working_on(start, keep_as=self.scratch / name if wanted else None):
                timings[interface] = self._time(feature, interface)
        if len({timing.made for timing in timings.values()}) > 1:
            raise Failed(f"the interfaces wrote different numbers of {feature.makes}: {timings}")
        return timings

    def _outcome(self, name: str) -> Path:
        if not (self.scratch / name).exists():
            self.timings(name, first_only=True)
        return self.scratch / name

    @contextmanager
    def _working_on(self, state: Path | None, keep_as: Path | None) -> Iterator[None]:
        """Always at the same path, since a home knows its recordings by theirs."""
        work = self.scratch / "work"
        shutil.rmtree(work, ignore_errors=True)
        if state:
            shutil.copytree(state, work, copy_function=_link_or_copy)
        work.mkdir(parents=True, exist_ok=True)
        os.environ.update(PWD=str(work), BATON_HOME=str(work / "home"), BATON_CORPUS=str(work / "corpus"))
        with chdir(work):
            yield
        if keep_as:
            shutil.rmtree(keep_as, ignore_errors=True)
            work.rename(keep_as)

    def _time(self, feature: Feature, interface: str) -> Timing:
        before, outputs = _files(feature.makes), []
        with self._cell(feature, interface) as work:
            start = time.perf_counter()
            cpu = cpu_seconds(lambda: outputs.append(work()))
            seconds = time.perf_counter() - start
        made = len(_files(feature.makes) - before)
        if feature.makes and not made:
            raise Failed(f"{interface} wrote no new {feature.makes}:\n{outputs[0][-3000:]}")
        if feature.prints and not re.search(feature.prints, outputs[0]):
            raise Failed(f"{interface} did not print {feature.prints}:\n{outputs[0][-3000:]}")
        return Timing(seconds, cpu, made)

    def _cell(self, feature: Feature, interface: str) -> AbstractContextManager[Callable[[], str]]:
        words = self.size.words | {"endpoint": self.endpoint}
        if interface == "dagster":
            return launching(feature.dagster)
        if interface == "command":
            assert feature.command
            commands = [shlex.split(one) for one in feature.command.format(**words).split(" && ")]
            return nullcontext(lambda: "".join(baton(*command).output for command in commands))
        assert feature.python
        arguments = {name: words[name] for name in inspect.signature(feature.python).parameters if name in words}
        script = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})"
        script += f"; from {feature.python.__module__} import {feature.python.__name__} as f; print(f(**{arguments}))"
        return nullcontext(lambda: run([sys.executable, "-c", script]).output)


def _link_or_copy(source: str, target: str) -> None:
    (os.link if source.endswith(_BULK) else shutil.copy2)(source, target)


def _files(pattern: str | None) -> set[tuple[Path, int]]:
    return {(file, file.stat().st_mtime_ns) for file in Path().glob(pattern)} if pattern else set()
