"""Timing whole commands, as a user runs them."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

BATON = (sys.executable, "-m", "baton_assets.cli")


class Failed(Exception):
    """A step failed or did no work, so its time means nothing."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float
    """Of the command and its workers together, read five times a second."""
    output: str


def isolate() -> None:
    """No benchmark may reach the home, cluster, database or service of whoever runs it."""
    for name in ("HOME", "DASK_ADDRESS", "POSTGRES_URL", "MAP", "CORPUS", "API_KEY"):
        os.environ.pop(f"BATON_{name}", None)
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    # An installed package has its bytecode. Without it, each command would compile its imports again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def run(command: Sequence[object]) -> Cost:
    readings, done = [0], threading.Event()

    def watch(process: psutil.Process) -> None:
        while not done.wait(0.2):
            with suppress(psutil.Error):
                readings.append(sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))

    start, words = time.perf_counter(), list(map(str, command))
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        threading.Thread(target=watch, args=[psutil.Process(process.pid)], daemon=True).start()
        output, _ = process.communicate()
    done.set()
    if process.returncode:
        raise Failed(f"`{' '.join(words)}` exited with {process.returncode}:\n{output[-3000:]}")
    return Cost(time.perf_counter() - start, max(readings) / 2**20, output)


def baton(*arguments: object) -> Cost:
    return run([*BATON, *arguments])


def disk_gib(folder: Path) -> float:
    """A file with several hard links counts once."""
    return sum({(stat := file.lstat()).st_ino: stat.st_size for file in folder.rglob("*")}.values()) / 2**30
