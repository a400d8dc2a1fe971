"""Whole commands beside those of the first release, and the commands that measure nothing."""

import json
import math
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from sycl_bench.explain.summary import summarise
from sycl_bench.formats.reader import read_run
from tools.command import ROOT, Finished, saved, sycl_bench

RELEASE = "2761e71"
_TURNS = 5

Widths = Callable[[Finished], Iterator[float]]
"""Half the width of each interval that a command gave, as a log ratio."""


def against_release() -> None:
    pythons = {RELEASE: _installed_release(), "now": Path(sys.executable)}
    output = saved("against-release")
    commands: dict[tuple[str, ...], Widths | None] = {
        ("gate", "--format=json"): _gate_widths,
        ("run", "-o", str(output)): lambda _: _run_widths(output),
        ("gate", "--metric=instructions"): None,
    }
    for python in pythons.values():  # to fill the caches
        sycl_bench("gate", "--metric=instructions", python=python)
    for arguments, widths_of in commands.items():
        seconds: dict[str, list[float]] = {name: [] for name in pythons}
        widths: dict[str, list[float]] = {name: [] for name in pythons}
        for _ in range(_TURNS if widths_of else 2):
            for name, python in pythons.items():
                finished = sycl_bench(*arguments, python=python)
                seconds[name].append(finished.seconds)
                widths[name] += widths_of(finished) if widths_of else ()
        for name in pythons:
            line = f"{' '.join(arguments[:2])}, {name}: {statistics.median(seconds[name]):.1f} s"
            if widths[name]:
                line += f", intervals of +-{statistics.median(widths[name]):.2%}"
            print(f"{line} ({', '.join(f'{each:.1f}' for each in seconds[name])})", flush=True)


def start_up() -> None:
    files = [saved("start-up-base"), saved("start-up-head")]
    for path in files:
        sycl_bench("run", "-o", path)
    commands = {
        "--help": partial(sycl_bench, "--help"),
        "compare": partial(sycl_bench, "compare", *files),
    }
    for label, command in commands.items():
        print(f"{label}: {statistics.median(command().seconds for _ in range(11)):.2f} s")


def _installed_release() -> Path:
    """In an environment of its own, with the versions that it pinned."""
    folder = ROOT / "build" / RELEASE
    python = folder / "venv/bin/python"
    if not (folder / "installed").exists():
        folder.mkdir(parents=True, exist_ok=True)
        run = partial(subprocess.run, check=True, cwd=folder)
        archive = folder / "source.tar"
        run(["git", "-C", str(ROOT), "archive", f"--output={archive}", RELEASE])
        run(["tar", "--extract", f"--file={archive}"])
        run([sys.executable, "-m", "venv", "--without-pip", "venv"])
        install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode"]
        run([*install, f"--python={python}", "--constraint=constraints.txt", "."])
        (folder / "installed").touch()
    return python


def _gate_widths(finished: Finished) -> Iterator[float]:
    for row in json.loads(finished.output)["comparisons"]:
        if row["ci"]:
            low, high = row["ci"]
            yield math.log(high / low) / 2


def _run_widths(path: Path) -> Iterator[float]:
    for line in summarise(read_run(path)):
        for against in filter(None, (line.handler, line.floor)):
            yield against.estimate.reach()
