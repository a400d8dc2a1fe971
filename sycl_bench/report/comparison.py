"""A comparison in each output format."""

import csv
import io
import json
from collections.abc import Callable
from enum import StrEnum

from sycl_bench.report.account import Account
from sycl_bench.report.comparison_junit import as_junit
from sycl_bench.report.comparison_markdown import as_markdown
from sycl_bench.report.comparison_text import as_text
from sycl_bench.text import printable

_FORMULA_STARTS = tuple("=+-@")


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    CSV = "csv"
    JUNIT = "junit"


def render(account: Account, format: Format) -> str:
    """The whole output, ending in a newline."""
    renderers: dict[Format, Callable[[Account], str]] = {
        Format.TEXT: as_text,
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
        "comparisons": [vars(each) | {"params": dict(each.params)} for each in account.entries],
    }
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def _as_csv(account: Account) -> str:
    figures = ("base", "head", "unit", "raw_ratio", "threshold_percent", "higher_is_better")
    further = ("confidence", "raw_head", "metric", "stubbed")
    columns = ("name", "verdict", "ratio", "ci_low", "ci_high", *figures, "reason", "details")
    stream = io.StringIO()
    writer = csv.DictWriter(
        stream, (*columns, *further), extrasaction="ignore", lineterminator="\n"
    )
    writer.writeheader()
    for each in account.entries:
        low, high = each.ci or (None, None)
        cells = vars(each) | {"ci_low": low, "ci_high": high, "stubbed": account.stubbed}
        cells["details"] = "; ".join(each.details)
        writer.writerow({k: _inert(v) if isinstance(v, str) else v for k, v in cells.items()})
    return stream.getvalue()


def _inert(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
