"""A comparison in each output format."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial

from sycl_bench.report.account import Account
from sycl_bench.report.comparison_junit import as_junit
from sycl_bench.report.comparison_markdown import as_markdown
from sycl_bench.report.comparison_text import as_text
from sycl_bench.report.records_output import as_csv, as_json


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    CSV = "csv"
    JUNIT = "junit"


def render(account: Account, format: Format, coloured: bool = False) -> str:
    """The whole output, ending in a newline."""
    renderers: dict[Format, Callable[[Account], str]] = {
        Format.TEXT: partial(as_text, coloured=coloured),
        Format.MARKDOWN: as_markdown,
        Format.JSON: _as_json,
        Format.CSV: _as_csv,
        Format.JUNIT: as_junit,
    }
    return renderers[format](account)


def _as_json(account: Account) -> str:
    document = {
        "summary": f"{account.conclusion}: {account.tally}",
        "base": account.base_label,
        "head": account.head_label,
        "stubbed": account.stubbed,
        "notes": account.notes,
        "comparisons": [each.record for each in account.entries],
    }
    return as_json(document)


def _as_csv(account: Account) -> str:
    figures = ("base", "head", "unit", "raw_ratio", "threshold_percent", "higher_is_better")
    further = ("confidence", "raw_head", "metric", "stubbed")
    columns = ("name", "verdict", "ratio", "ci_low", "ci_high", *figures, "reason", "details")
    records = []
    for each in account.entries:
        low, high = each.ci or (None, None)
        flat = {"ci_low": low, "ci_high": high, "details": "; ".join(each.details)}
        records.append(each.record | flat | {"stubbed": account.stubbed})
    return as_csv((*columns, *further), records)
