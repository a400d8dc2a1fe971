"""Running the product as its users do."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sycl_bench.runtime.install import NO_NUMBA_DPEX, NUMBA_DPEX

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "sycl_bench"]
BRIEF = ("--processes=1", "--rounds=2")
ONE_PAIR = ("--case=kernel", "--flag=in_order=on,events=off,scheduler_bypass=on")
DIRECT = "kernel[no_handler=on,scheduler_bypass=on,in_order=on,events=off]"
HANDLER = "kernel[no_handler=off,scheduler_bypass=on,in_order=on,events=off]"
ICPX = shutil.which(os.environ.get("ICPX", "icpx"))

needs_icpx = pytest.mark.skipif(not ICPX, reason="needs icpx on PATH, or its path in ICPX")
needs_numba_dpex = pytest.mark.skipif(not NUMBA_DPEX.complete, reason=NO_NUMBA_DPEX)


def execute(command, variables=None, status=0, cwd=None, traceback=False):
    done = subprocess.run(
        list(map(str, command)),
        env={**os.environ, **(variables or {})},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert traceback or "Traceback" not in done.stderr, done.stderr
    assert "sycl-bench: unexpected" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def cli(*arguments, **options):
    return execute([*COMMAND, *arguments], **options)


def python(code, **options):
    return execute([sys.executable, "-c", code], **options)


def run(folder, *arguments, **options):
    """The file that a brief `run` saves."""
    cli("run", *BRIEF, *arguments, "-o", folder / "run.json", **options)
    return json.loads((folder / "run.json").read_text())


def rows(document):
    return {row["name"]: row for row in document["benchmarks"]}


def route(row):
    observed = row["extra_info"]["route"]
    return observed and (observed["handler"], observed["scheduler"])


def failures(document):
    return {each["name"]: each["status"] for each in document["sycl_bench"]["failures"]}


def comparisons(done):
    return {each["name"]: each for each in json.loads(done.stdout)["comparisons"]}
