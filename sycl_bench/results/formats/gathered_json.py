"""Another tool's rows in a file of ours, as a gate on commands saves them: a sample a process."""

import statistics
from itertools import chain
from typing import Annotated, Any

from pydantic import BaseModel, Field

from sycl_bench.results import Measurement, Metric, Row, RowId
from sycl_bench.results.formats.fields import Amount, Count, Duration, Name

KEY = "by_process"
"""In a benchmark's `extra_info`. The row's main metric comes first."""


class _Figure(BaseModel):
    name: Name
    unit: str
    higher_is_better: bool
    direction_is_known: bool = True
    foreign: bool
    threshold_percent: Amount
    value: Amount
    samples: Annotated[tuple[Duration, ...], Field(min_length=1)]


class Extra(BaseModel):
    by_process: Annotated[tuple[_Figure, ...], Field(min_length=1)]
    note: str = ""
    namesakes: Count = 1


def extra_info(row: Row) -> dict[str, Any]:
    figures = [
        {
            "name": metric.name,
            "unit": metric.unit,
            "higher_is_better": metric.higher_is_better,
            "direction_is_known": metric.direction_is_known,
            "foreign": metric.foreign,
            "threshold_percent": metric.threshold_percent,
            "value": row.measurements[metric].value,
            "samples": list(chain(*row.samples(metric))),
        }
        for metric in dict.fromkeys([row.metric, *row.measurements])
    ]
    return {KEY: figures, "note": row.note, "namesakes": row.name_count}


def row_of(row_id: RowId, extra: Extra) -> Row:
    measurements = {
        Metric(
            each.name,
            each.unit,
            each.higher_is_better,
            each.direction_is_known,
            threshold_percent=each.threshold_percent,
            foreign=each.foreign,
        ): Measurement(
            each.value,
            tuple((sample,) for sample in each.samples),
            statistics.stdev(each.samples) if len(each.samples) > 1 else None,
            len(each.samples),
        )
        for each in extra.by_process
    }
    metric = next(iter(measurements))
    return Row(row_id, metric, measurements, note=extra.note, name_count=extra.namesakes)
