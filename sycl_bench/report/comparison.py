"""A comparison in each output format."""

import csv
import io
import json
from collections.abc import Callable
from enum import StrEnum

from sycl_bench.judge.verdicts import Outcome
from sycl_bench.report.comparison_markdown import as_markdown
from sycl_bench.report.comparison_text import as_text
from sycl_bench.report.comparison_words import headline
from sycl_bench.text import printable

_FORMULA_STARTS = tuple("=+-@")
_CSV_FIELDS = ("base", "head", "unit", "raw_ratio", "threshold_percent", "higher_is_better")


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    CSV = "csv"


def render(outcome: Outcome, format: Format) -> str:
    """The whole output, ending in a newline."""
    renderers: dict[Format, Callable[[Outcome], str]] = {
        Format.TEXT: as_text,
        Format.MARKDOWN: as_markdown,
        Format.JSON: _as_json,
        Format.CSV: _as_csv,
    }
    return renderers[format](outcome)


def _as_json(outcome: Outcome) -> str:
    document = {
        "summary": ": ".join(headline(outcome)),
        "base": outcome.base_label,
        "head": outcome.head_label,
        "notes": outcome.notes,
        "comparisons": [vars(each) | {"params": dict(each.params)} for each in outcome.comparisons],
    }
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def _as_csv(outcome: Outcome) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(
        ("name", "verdict", "ratio", "ci_low", "ci_high", *_CSV_FIELDS, "reason", "details")
    )
    for each in outcome.comparisons:
        cells = (
            each.name,
            each.verdict,
            each.ratio,
            *(each.ci or (None, None)),
            *(getattr(each, field) for field in _CSV_FIELDS),
            each.reason,
            "; ".join(each.details),
        )
        writer.writerow(_inert(cell) if isinstance(cell, str) else cell for cell in cells)
    return stream.getvalue()


def _inert(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
