"""Where a command's output goes: its options, the terminal and report files."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import typer

from sycl_bench.cli.help import Topic, option
from sycl_bench.errors import UsageError
from sycl_bench.files import check_writable
from sycl_bench.report import Format
from sycl_bench.results.formats import SUFFIXES
from sycl_bench.text import printable


def output_option(text: str, metavar: str = "FILE") -> object:
    return option(Topic.OUTPUT, metavar, text, "-o", "--output")


def format_option(text: str, *offered: Format) -> object:
    """`--format`, for a command that prints only some of the formats."""

    def parse(name: str) -> Format:
        if name not in offered:
            names = ", ".join(f"'{each}'" for each in offered)
            raise typer.BadParameter(f"{name!r} is not one of {names}.")
        return Format(name)

    metavar = "|".join(offered)
    return option(Topic.OUTPUT, metavar, text, "--format", offered=lambda: offered, parser=parse)


def check_report_file(
    name: str, path: Path | None, suffix: str, others: Iterable[Path | None]
) -> None:
    """A report must not take the place of results, nor of the `others` that the command uses."""
    if path is None:
        return
    remedy = f"write to one ending in {suffix}"
    if path.suffix.lower() in SUFFIXES:
        raise UsageError(f"{name} {path}: that is a result file's name; {remedy}")
    if os.path.realpath(path) in {os.path.realpath(other) for other in others if other}:
        raise UsageError(f"{name} {path}: the command also uses that file; {remedy}")
    check_writable(path)


def warn(message: str) -> None:
    print(f"sycl-bench: {printable(message)}", file=sys.stderr)


def write(text: str) -> None:
    """Write to standard output, escaping the characters that its encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()


def may_colour() -> bool:
    refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and not refused
