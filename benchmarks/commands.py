"""Timing whole commands, as a user runs them."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float
    """Of the command and its workers together, read five times a second."""


def baton(*arguments: object) -> Cost:
    readings, done = [0], threading.Event()

    def watch(process: psutil.Process) -> None:
        while not done.wait(0.2):
            with suppress(psutil.Error):
                readings.append(sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))

    start, command = time.perf_counter(), [sys.executable, "-m", "baton_assets.cli", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        threading.Thread(target=watch, args=[psutil.Process(process.pid)], daemon=True).start()
        _, errors = process.communicate()
    done.set()
    if process.returncode:
        raise RuntimeError(f"baton {arguments[0]} failed: {errors}")
    return Cost(time.perf_counter() - start, max(readings) / 2**20)


def disk_gib(folder: Path) -> float:
    """A file with several hard links counts once."""
    return sum({(stat := file.lstat()).st_ino: stat.st_size for file in folder.rglob("*")}.values()) / 2**30
