"""Runs as flat dictionaries, one for each row, and any such records as JSON and CSV.

docs/formats.md lists the keys.
"""

import csv
import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.judge.setup import FACTS
from sycl_bench.judge.summary import Against, Line, summarise
from sycl_bench.report import labels
from sycl_bench.results import Metric, Row, RowId, Run, Scalar, metrics
from sycl_bench.text import printable

Record = dict[str, Scalar]

_FORMULA_STARTS = tuple("=+-@")
_COMPARED = ("ratio", "ratio_low", "ratio_high", "difference_seconds")
_TIMES = {metric: metric.record_key for metric in metrics.TIMES if metric.record_key}
_COUNTS = {metric: metric.record_key for metric in (metrics.INSTRUCTIONS, *metrics.COUNTS)}
_LATER_COUNTS = (metrics.SYSCALLS.record_key, metrics.ATOMICS.record_key)
"""They come last, so that the released columns of a CSV keep their places."""
_FACTS = {fact.column: fact for fact in FACTS if fact.column}
_RELEASED_KEYS = (
    *("name", "case", "status", "message"),
    *("metric", "value", "unit", "higher_is_better", "stddev", "repetitions"),
    *("route", "pinned", "processes"),
    *_TIMES.values(),
    *(f"floor_{key}" for key in _COMPARED),
    *(f"handler_{key}" for key in _COMPARED),
    *(key for key in _COUNTS.values() if key not in _LATER_COUNTS),
    *("file", "tool", "date", "commit", "interrupted"),
    *("device", "backend", "adapter", "runtime", "driver", "compiler", "stubbed"),
    *("host", "interpreter", "cxxflags", "gpu"),
)
KEYS = tuple(dict.fromkeys((*_RELEASED_KEYS, *_FACTS, *_LATER_COUNTS)))
"""What every record has. Params and a row's other figures follow, under their own names."""


def load(path: str | os.PathLike[str]) -> list[Record]:
    """The rows of a result file, or of every result file under a folder, for `pandas.DataFrame`.

    Raises ValueError, naming the file and the cause, if one cannot be read.
    """
    from sycl_bench.results.formats.reader import read_shards  # slow to import

    try:
        return records(read_shards(Path(path)))
    except UsageError as error:
        raise ValueError(str(error)) from None


def records(runs: Iterable[Run]) -> list[Record]:
    """Every row, measured or not. All have the same keys, with None for what a row lacks."""
    found = []
    for run in runs:
        shared = _of_run(run)
        found += [shared | record for record in _of_rows(run)]
    blank: Record = dict.fromkeys([*KEYS, *(key for record in found for key in record)])
    return [blank | record for record in found]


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


def _of_run(run: Run) -> Record:
    return {
        "file": run.source or None,
        "tool": run.tool,
        "date": run.date.isoformat() if run.date else None,
        "commit": run.commit,
        "interrupted": run.interrupted,
        **{column: fact.text(run) or None for column, fact in _FACTS.items()},
        **run.system.driver.record,
    }


def _of_rows(run: Run) -> Iterator[Record]:
    for line in summarise(run):
        yield _measured(line)
    for each in (entry for entry in run.entries if not isinstance(entry, Row)):
        yield _identity(each.id) | {"status": str(each.status), "message": each.message}


def _identity(row_id: RowId) -> Record:
    record: Record = {"name": row_id.name, "case": row_id.family}
    params = dict(row_id.params)
    if row_id.is_case:
        del params["case"]
    return _extended(record, params, "param_")


def _measured(line: Line) -> Record:
    row = line.row
    main = row.measurements[row.metric]
    record = _identity(row.id) | {
        "status": "measured",
        "message": labels.note(row) or None,
        "metric": row.metric.name,
        "value": main.value,
        "unit": row.metric.unit,
        "higher_is_better": row.metric.higher_is_better,
        "stddev": main.stddev,
        "repetitions": main.repetitions,
        "route": str(row.shown_route) if row.shown_route else None,
        "pinned": row.pinned,
    }
    if row.runtime:
        record["runtime"] = row.runtime
    others: dict[Metric, float] = dict(row.figures)
    if row.id.is_case:
        record["processes"] = len(row.samples()) or None
        for metric, key in (_TIMES | _COUNTS).items():
            if metric in row.measurements:
                record[key] = row.measurements[metric].value
    else:  # Another tool's time is not a time to submit, so its figures keep their names.
        others = {m: each.value for m, each in row.measurements.items() if m != row.metric}
    record |= _compared("floor", line.floor) | _compared("handler", line.handler)
    return _extended(record, {metric.name: value for metric, value in others.items()}, "figure_")


def _compared(partner: str, against: Against | None) -> Record:
    if against is None:
        return {}
    low, high = against.estimate.interval() or (None, None)
    values = (against.estimate.ratio, low, high, against.difference_seconds)
    return {f"{partner}_{key}": value for key, value in zip(_COMPARED, values, strict=True)}


def _extended(record: Record, named: Mapping[str, Scalar], prefix: str) -> Record:
    """`record` and a user's own names, each behind `prefix` where it would replace a key."""
    extended = dict(record)
    for name, value in named.items():
        key = name
        while key in KEYS or key in extended:
            key = prefix + key
        extended[key] = value
    return extended
