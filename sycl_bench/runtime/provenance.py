"""When a run was made, by which command, and for which commit."""

import os
import shlex
import sys
from dataclasses import replace
from datetime import UTC, datetime

from sycl_bench.results import Run
from sycl_bench.results.run import DETACHED
from sycl_bench.runtime.git import ask_here

VARIABLE = "SYCL_BENCH_COMMIT"
_CI_BRANCHES = ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME")
"""A CI job is often on no branch, and names the one that it builds in one of these."""


def with_provenance(run: Run, commit: str | None = None) -> Run:
    """Without a `commit`, it is that of the current folder's working tree."""
    run = replace(run, date=datetime.now(UTC), command=shlex.join(["sycl-bench", *sys.argv[1:]]))
    if named := os.environ.get(VARIABLE):  # It may be of another repository than this folder's.
        return replace(run, commit=named)
    last = ask_here("show", "-s", "--no-show-signature", "--format=%H %ct", commit or "HEAD")
    if not last:
        return run
    name, seconds = last.split()
    run = replace(run, commit=name, commit_time=datetime.fromtimestamp(int(seconds), UTC))
    if commit and commit != ask_here("rev-parse", "HEAD"):
        return replace(run, dirty=False)
    of_ci = next(filter(None, map(os.environ.get, _CI_BRANCHES)), DETACHED)
    return replace(
        run,
        branch=ask_here("symbolic-ref", "--short", "HEAD") or of_ci,
        dirty=not commit
        and bool(ask_here("--no-optional-locks", "status", "--porcelain", "--untracked-files=no")),
    )
