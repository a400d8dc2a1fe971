"""`--config`, `--only` and `--ignore`, which both measuring and reading commands take."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

from sycl_bench.cli.help import Topic, option
from sycl_bench.cli.output import warn
from sycl_bench.errors import UsageError
from sycl_bench.results.patterns import ONLY_MATCHES_NOTHING, RowFilter
from sycl_bench.text import printable


def config_names() -> Collection[str]:
    # Only shell completion needs the suite here. Comparing files does not load it.
    from sycl_bench.suite.cases.shipped import shipped_configs

    return shipped_configs().keys()


Texts = list[str] | None
ConfigOption = Annotated[
    Path | None,
    option(
        Topic.ROWS,
        "FILE|NAME",
        "A TOML file of cases and [[rows]], or a shipped one such as quick or full.",
        offered=config_names,
    ),
]
OnlyOption = Annotated[
    Texts,
    option(
        Topic.ROWS,
        "PATTERN",
        "Keep the rows whose whole name matches; * and ? are wildcards. Repeatable.",
    ),
]
IgnoreOption = Annotated[
    Texts, option(Topic.ROWS, "PATTERN", "Leave out the rows whose whole name matches. Repeatable.")
]


def row_filter(only: Texts, ignore: Texts) -> RowFilter:
    return RowFilter(tuple(only or ()), tuple(ignore or ()))


def check_patterns(rows: RowFilter, names: Collection[str], prefix: str = "--") -> list[str]:
    """Refuse an `--only` that matches nothing, and return a warning for each such `--ignore`."""
    warnings = []
    for reason in rows.unmatched(names):
        text = printable(prefix + reason.text.removeprefix("--"))
        if reason.code == ONLY_MATCHES_NOTHING:
            raise UsageError(text)
        warnings.append(text)
    return warnings


def report_patterns(rows: RowFilter, names: Collection[str]) -> None:
    for warning in check_patterns(rows, names):
        warn(warning)
