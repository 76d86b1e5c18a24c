"""Timing whole commands, as a user runs them."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float


def baton(*arguments: object) -> Cost:
    start = time.perf_counter()
    command = [sys.executable, "-m", "baton_assets.cli", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        errors = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"baton {arguments[0]} failed: {errors}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def disk_gib(folder: Path) -> float:
    """A file with several hard links counts once."""
    return sum({(stat := file.lstat()).st_ino: stat.st_size for file in folder.rglob("*")}.values()) / 2**30
