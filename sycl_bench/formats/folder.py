"""A folder of result files, read one at a time."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.formats.reader import read_run
from sycl_bench.model import Run

NEVER_RESULTS = frozenset({".html", ".md", ".pdf", ".png", ".svg"})
"""What people keep beside their results. Any other file is judged by its content."""
STORE = ".benchmarks"
"""pytest-benchmark's store, the one hidden folder that is entered."""


def read_folder(folder: Path, warn: Callable[[str], None]) -> Iterator[Run]:
    """Every dated run under `folder`, in no particular order.

    Any other file goes to `warn` with the cause. A folder with no dated run is a UsageError.
    """
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises where access is denied.
        cause = "not a folder" if os.path.lexists(folder) else "no such folder"
        raise UsageError(f"{folder}: {cause}; name a folder of result files")
    found = False
    for path in _files(folder, warn):
        try:
            run = read_run(path)
        except UsageError as error:
            warn(str(error))
            continue
        if run.date is None:
            warn(f"{path}: it records no date, so it has no place in a history")
            continue
        found = True
        yield run
    if not found:
        raise UsageError(
            f"{folder}: no readable result file with a date; "
            "save runs there with `sycl-bench run -o`"
        )


def _files(folder: Path, warn: Callable[[str], None]) -> Iterator[Path]:
    """Each file once, so that a link such as `latest.json` does not count a run twice."""
    seen: set[str] = set()
    walk = os.walk(folder, onerror=lambda error: warn(f"{error.filename}: {error.strerror}"))
    for parent, folders, names in walk:
        folders[:] = sorted(name for name in folders if name == STORE or name[0] != ".")
        for path in (Path(parent, name) for name in sorted(names) if name[0] != "."):
            target = os.path.realpath(path)
            if path.suffix.lower() in NEVER_RESULTS or target in seen:
                continue
            seen.add(target)
            if os.path.isfile(target):  # noqa: PTH113
                yield path
            else:
                warn(f"{path}: not a regular file")  # Reading a pipe would wait for ever.
