"""A folder of result files, read one at a time."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.results import Run
from sycl_bench.results.formats.reader import files_under, read_run

NEVER_RESULTS = frozenset({".html", ".md", ".pdf", ".png", ".svg"})
"""What people keep beside their results. Any other file is judged by its content."""
STORE = ".benchmarks"
"""pytest-benchmark's store, the one hidden folder that is entered."""
_DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)"
    r"(?:[-_T ]?([01]\d|2[0-3])[-_:.]?([0-5]\d)(?:[-_:.]?([0-5]\d))?)?(?!\d)"
)


def read_folder(
    folder: Path, warn: Callable[[str], None], may_be_empty: bool = False
) -> Iterator[Run]:
    """Every dated run under `folder`, in no particular order.

    Any other file goes to `warn` with the cause. A folder with no dated run is a UsageError,
    unless it `may_be_empty` and nothing in it had to be skipped.
    """
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises where access is denied.
        cause = "not a folder" if os.path.lexists(folder) else "no such folder"
        raise UsageError(f"{folder}: {cause}; name a folder of result files")
    found = skipped = False

    def skip(message: str) -> None:
        nonlocal skipped
        skipped = True
        warn(message)

    for path in files_under(folder, skip, hidden=STORE):
        if path.suffix.lower() in NEVER_RESULTS:
            continue
        if not os.path.isfile(path):  # noqa: PTH113
            skip(f"{path}: not a regular file")  # Reading a pipe would wait for ever.
            continue
        try:
            run = read_run(path)
        except UsageError as error:
            skip(str(error))
            continue
        date = run.date or _date_in_name(path.relative_to(folder))
        if date is None:
            skip(f"{path}: it records no date; put one in its name, such as 2025-06-27")
            continue
        found = True
        yield replace(run, date=date)
    if not found and (skipped or not may_be_empty):
        raise UsageError(
            f"{folder}: no readable result file with a date; "
            "save runs there with `sycl-bench run -o`"
        )


def _date_in_name(path: Path) -> datetime | None:
    """The date in the file's name, or else in that of the nearest folder above it, as UTC."""
    for name in reversed(path.parts):
        for found in _DATE.finditer(name):
            year, month, day, hour, minute, second = (int(each or 0) for each in found.groups())
            with suppress(ValueError):
                return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    return None
