"""Clocks, and a child process's peak memory."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any, NamedTuple


class Finished(NamedTuple):
    seconds: float
    megabytes: float
    last_line: str


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_seconds(work: Callable[[], Any]) -> float:
    """Over as many calls as fit in a second and a half."""
    times: list[float] = []
    while sum(times) < 1.5:
        times.append(seconds(work))
    return median(times)


def run(command: Sequence[Any]) -> Finished:
    """A child starts with its parent's memory on Linux, so a small process stands between them."""
    printed = subprocess.check_output([sys.executable, __file__, *map(str, command)], text=True).splitlines()
    taken, megabytes = map(float, printed[-1].split())
    return Finished(taken, megabytes, "".join(printed[-2:-1]))


if __name__ == "__main__":
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
    print(time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
    sys.exit(bool(status))
