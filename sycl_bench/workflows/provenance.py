"""When a run was made, by which command, and for which commit."""

import os
import shlex
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

from sycl_bench.model import Run

VARIABLE = "SYCL_BENCH_COMMIT"


def with_provenance(run: Run) -> Run:
    command = shlex.join(["sycl-bench", *sys.argv[1:]])
    return replace(run, date=datetime.now(UTC), command=command, commit=_current_commit())


def _current_commit() -> str | None:
    """The one that the user names, or else that of the working directory's repository."""
    if named := os.environ.get(VARIABLE):
        return named
    try:
        git = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return git.stdout.decode().strip()
