"""Flat dictionaries as JSON and as CSV."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence

from sycl_bench.text import printable

_FORMULA_STARTS = tuple("=+-@")


def as_json(document: object) -> str:
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def as_csv(columns: Sequence[str], records: Iterable[Mapping[str, object]]) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(record[column]) for column in columns] for record in records)
    return stream.getvalue()


def _inert(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
