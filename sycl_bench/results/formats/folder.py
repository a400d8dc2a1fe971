"""A folder of result files, read one at a time."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.results import Run
from sycl_bench.results.formats.action_data import StoredHistory
from sycl_bench.results.formats.reader import file_and_choice, files_under, read_run, read_runs

NEVER_RESULTS = frozenset({".html", ".md", ".pdf", ".png", ".svg"})
"""What people keep beside their results. Any other file is judged by its content."""
STORE = ".benchmarks"
"""pytest-benchmark's store, the one hidden folder that is entered."""
_DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)"
    r"(?:[-_T ]?([01]\d|2[0-3])[-_:.]?([0-5]\d)(?:[-_:.]?([0-5]\d))?)?(?!\d)"
)


def read_folder(folder: Path, warn: Callable[[str], None], as_base: bool = False) -> Iterator[Run]:
    """Every dated run under `folder`, in no particular order.

    Any other file goes to `warn` with the cause. A folder with no dated run is a UsageError.
    `folder` may also be a file that holds a history. For a gate, `as_base` gives only outlines,
    of one suite, and allows a folder that is empty.
    """
    read = (
        partial(read_runs, narrow=StoredHistory.of_one_suite, outline=True)
        if as_base
        else read_runs
    )
    if os.path.isfile(file_and_choice(folder)[0]):  # noqa: PTH113
        for run in read(folder):
            if run.source == str(folder) and folder.exists():
                raise UsageError(f"{folder}: one run, and not a folder or a data.js of many")
            yield run
        return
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
            for run in read(path):
                if date := run.date or _date_in_name(path.relative_to(folder)):
                    found = True
                    yield replace(run, date=date, place=path.relative_to(folder).as_posix())
                else:
                    skip(f"{path}: it records no date; put one in its name, such as 2025-06-27")
        except UsageError as error:
            skip(str(error))
    if not found and (skipped or not as_base):
        raise UsageError(
            f"{folder}: no readable result file with a date; "
            "save runs there with `sycl-bench run -o`"
        )


def whole_runs(outlines: Iterable[Run], warn: Callable[[str], None]) -> Callable[[str], Run]:
    """Reads the runs of `outlines` by their source. One with a faulty row is left empty."""
    by_source = {run.source: run for run in outlines}
    unread: set[str] = set()

    def read(source: str) -> Run:
        if file_and_choice(Path(source))[1]:  # A history in one file was read whole.
            return by_source[source]
        try:
            return read_run(Path(source))
        except UsageError as error:
            warn(str(error))
            unread.add(source)
            if len(unread) == len(by_source):
                raise UsageError("the history holds no readable result file") from error
            return replace(by_source[source], rows=(), skipped=(), failures=(), interrupted=True)

    return read


def _date_in_name(path: Path) -> datetime | None:
    """The date in the file's name, or else in that of the nearest folder above it, as UTC."""
    for name in reversed(path.parts):
        for found in _DATE.finditer(name):
            year, month, day, hour, minute, second = (int(each or 0) for each in found.groups())
            with suppress(ValueError):
                return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    return None
