"""Timing, and the table of targets that every benchmark script prints."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable


def seconds(work: Callable[[], object], budget: float = 2.0, most: int = 15) -> float:
    """The shortest time of up to `most` runs, stopping once they have taken `budget` seconds."""
    times: list[float] = []
    while not times or (len(times) < most and sum(times) < budget):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peer(code: str, *arguments: object, language: str = "python") -> object:
    """Run a peer's script in its own environment and return the JSON on its last line of output.

    PEER_PYTHON and PEER_RSCRIPT name the interpreters that have the peers installed.
    """
    command = {
        "python": [os.environ.get("PEER_PYTHON", sys.executable), "-c"],
        "R": [os.environ.get("PEER_RSCRIPT", "Rscript"), "-e"],
    }[language]
    done = subprocess.run(
        [*command, code, *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def report(work: str, ours: float, against: str, theirs: float, target: float | None = None) -> None:
    """Print one Markdown row. A speed-up, `theirs / ours`, under `target` is reported on standard error."""
    speedup = theirs / ours
    print(f"| {work} | {ours:.3g} s | {against} | {theirs:.3g} s | {speedup:,.2f}x |", flush=True)
    if target is not None and speedup < target:
        print(f"MISSED: {work} should be {target:,.4g}x {against}", file=sys.stderr)


def peak_megabytes(code: str) -> float:
    """The most memory that a fresh Python holds while it runs `code`. Needs Linux."""
    measure = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    done = subprocess.run(
        [sys.executable, "-c", code + measure], stdout=subprocess.PIPE, text=True, check=True
    )
    return int(done.stdout.splitlines()[-1]) * 1024 / 1e6


def report_memory(work: str, megabytes: float, limit: float) -> None:
    """Print one Markdown row on peak memory."""
    print(f"| {work}: peak memory | {megabytes:,.0f} MB | | | |", flush=True)
    if megabytes >= limit:
        print(f"MISSED: {work} should take under {limit:,.0f} MB", file=sys.stderr)
