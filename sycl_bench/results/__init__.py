"""The records that all packages share. Only `formats` needs more than the standard library.

A `Run` holds `Row`s. Each row has one `RowId`, and a `Measurement` for each `Metric` that is known
of it. A `Note` explains a verdict on a row, or tells of a whole comparison.
"""

from sycl_bench.results.driver import Driver
from sycl_bench.results.identity import (
    FLAGS,
    FLOOR,
    FLOOR_UR,
    PLAIN_HANDLER,
    ROUTE_FLAGS,
    Params,
    RowId,
    Scalar,
    aligner,
    spell,
)
from sycl_bench.results.metrics import Metric
from sycl_bench.results.notes import Note
from sycl_bench.results.run import (
    OUR_TOOL,
    Failure,
    Library,
    Measurement,
    Route,
    Row,
    Run,
    Samples,
    Skip,
    Status,
    System,
)

__all__ = [
    "FLAGS",
    "FLOOR",
    "FLOOR_UR",
    "OUR_TOOL",
    "PLAIN_HANDLER",
    "ROUTE_FLAGS",
    "Driver",
    "Failure",
    "Library",
    "Measurement",
    "Metric",
    "Note",
    "Params",
    "Route",
    "Row",
    "RowId",
    "Run",
    "Samples",
    "Scalar",
    "Skip",
    "Status",
    "System",
    "aligner",
    "spell",
]
