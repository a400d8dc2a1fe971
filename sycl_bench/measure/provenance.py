"""The commit that a run belongs to."""

import os
import subprocess

VARIABLE = "SYCL_BENCH_COMMIT"


def current_commit() -> str | None:
    """The one that the user names, or else that of the working directory's repository."""
    if named := os.environ.get(VARIABLE):
        return named
    try:
        git = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return git.stdout.decode().strip()
