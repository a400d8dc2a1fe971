"""`sycl-bench compare`, and the printing of a comparison, which `gate` shares."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cli.help import Topic, option
from sycl_bench.cli.judging import JudgingOptions
from sycl_bench.cli.output import check_report_file, may_colour, write
from sycl_bench.cli.records import FromOptions, with_records
from sycl_bench.errors import UsageError
from sycl_bench.files import write_atomically
from sycl_bench.judge.by_flag import compare_by_flag
from sycl_bench.judge.saved import compare_runs
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.report import Format
from sycl_bench.report.comparison import render
from sycl_bench.report.comparison_report import Detail, describe
from sycl_bench.results import FLAGS
from sycl_bench.text import printable

FormatOption = Annotated[
    Format,
    option(
        Topic.OUTPUT,
        "FORMAT",
        "text, markdown for a pull-request comment, json, csv, or junit for a CI's test report.",
        "--format",
    ),
]
JUnitOption = Annotated[
    Path | None,
    option(Topic.OUTPUT, "X.xml", "Also write the verdicts to this file as JUnit XML.", "--junit"),
]


@with_records
def command(
    base: Annotated[
        Path,
        typer.Argument(
            metavar="BASE",
            help="A result file, a folder of shards, or a pytest-benchmark run such as 0001.",
        ),
    ],
    head: Annotated[
        Path | None, typer.Argument(metavar="[HEAD]", help="The same, for the side under test.")
    ] = None,
    by: Annotated[
        str | None,
        option(
            Topic.JUDGING,
            "FLAG",
            f"Within one file, on against off: {', '.join(FLAGS)}.",
            offered=lambda: FLAGS,
        ),
    ] = None,
    *,
    judging: Annotated[JudgingOptions, FromOptions(without=("branch",))],
    format: FormatOption = Format.TEXT,
    junit: JUnitOption = None,
) -> None:
    """Compare two saved runs, or one run by a flag.

    Reads files from sycl-bench, pytest-benchmark, Google Benchmark, compute-benchmarks and Intel's
    benchmark CI, and JSON lists of names, values and units. Exits 0 whatever it finds; `gate`
    turns the verdict into an exit status.
    """
    # A live gate shares this module, and has no use for the readers, which are slow to import.
    from sycl_bench.results.formats.reader import read_run, read_shards

    check_report_file("--junit", junit, ".xml", [base, head, judging.config])
    policy = judging.policy()
    if head is not None and by is None:
        outcome = compare_runs(read_shards(base), read_shards(head), policy)
    elif head is None and by is not None:
        outcome = compare_by_flag(read_run(base), by, policy)
    else:
        raise UsageError("give either two sides (compare BASE HEAD) or one file and --by FLAG")
    show(outcome, format, junit, Detail.FIGURES)


def show(
    outcome: Outcome, format: Format, junit: Path | None, detail: Detail = Detail.VERDICT
) -> None:
    """Print a comparison. `detail` is for the formats that people read; programs get everything."""
    report = describe(outcome, detail if format in (Format.TEXT, Format.MARKDOWN) else Detail.ALL)
    write(render(report, format, may_colour()))
    if format is Format.CSV:  # It has no place for notes.
        for note in report.notes:
            print(printable(note), file=sys.stderr)
    if junit:
        write_atomically(junit, render(describe(outcome), Format.JUNIT))
