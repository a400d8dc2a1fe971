"""`sycl-bench history`."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.formats.folder import read_folder
from sycl_bench.judge.history.build import build_history
from sycl_bench.model import Run
from sycl_bench.report.history import as_json, as_text
from sycl_bench.text import printable


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def command(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="Result files in any supported format, at any depth."),
    ],
    output_format: Annotated[Format, typer.Option("--format", help="How to print.")] = Format.TEXT,
) -> None:
    """Find the runs at which each benchmark stepped, and how far it drifted between them."""
    with past_runs(folder) as runs:
        history = build_history(runs)
    print(as_json(history) if output_format is Format.JSON else as_text(history))


@contextmanager
def past_runs(folder: Path, may_be_empty: bool = False) -> Iterator[Iterator[Run]]:
    """The runs in `folder`, with each skipped file named on standard error."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)  # Or the collector walks every file's samples: a fifth of the time.
    try:
        yield read_folder(folder, _say_skipped, may_be_empty)
    finally:
        gc.set_threshold(*usual)


def _say_skipped(message: str) -> None:
    print(f"sycl-bench: skipped {printable(message)}", file=sys.stderr)
