"""Running Intel's CPU driver from a folder whose path holds a space.

The driver finds its other files by its own path, which it reads from /proc/self/maps and cuts at
the first space. That path is the real one, so a symbolic link to the driver does not help.
"""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from sycl_bench.errors import UsageError, cause_of


def has_space(path: Path) -> bool:
    return " " in os.path.realpath(path)


def without_space(name: str) -> str:
    """What to list in OCL_ICD_FILENAMES in place of `name`. Any other driver stays as it is."""
    path = Path(name)
    if "/" in name and path.name.startswith("libintelocl") and has_space(path) and path.is_file():
        return str(_temporary_copy(path.resolve()))
    return name


@cache
def _temporary_copy(driver: Path) -> Path:
    """It lies among links to the driver's neighbours, and lasts as long as this process."""
    parent = Path(tempfile.gettempdir())
    if has_space(parent):
        parent = Path("/tmp")
    try:
        folder = Path(tempfile.mkdtemp(prefix="sycl-bench-driver-", dir=parent))
        atexit.register(_remove, folder, os.getpid())
        for neighbour in driver.parent.iterdir():
            if neighbour != driver:
                (folder / neighbour.name).symlink_to(neighbour)
        try:
            (folder / driver.name).hardlink_to(driver)
        except OSError:  # another file system, or another user's file
            shutil.copy(driver, folder)
    except OSError as error:
        raise UsageError(
            f"the CPU driver {driver} cannot run from a path with a space, and copying it to "
            f"{parent} failed: {cause_of(error)}; set TMPDIR to a folder with room and no space "
            "in its path"
        ) from error
    return folder / driver.name


def _remove(folder: Path, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # a forked child inherits exit handlers
        shutil.rmtree(folder, ignore_errors=True)
