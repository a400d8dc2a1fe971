"""What the suite and `--sycl-gate` share in one pytest session."""

from pathlib import Path

import pytest

from sycl_bench.cli.options import Request
from sycl_bench.cli.target import DriverChoice
from sycl_bench.results import Run
from sycl_bench.suite.cases.case import PlannedRow

MEASURED = pytest.StashKey[Run]()


def request_of(config: pytest.Config) -> Request:
    option = config.getoption
    return Request(
        config=Path(path) if (path := option("--sycl-config")) else None,
        case=option("--sycl-case"),
        flag=option("--sycl-flag"),
        param=option("--sycl-param"),
        device=option("--sycl-device"),
        runtime=option("--sycl-runtime"),
        library=option("--sycl-library"),
        compiler=option("--sycl-compiler"),
        driver=DriverChoice(option("--sycl-driver")),
        gpu=option("--sycl-gpu"),
        driver_dir=option("--sycl-driver-dir"),
        only=option("--sycl-only"),
        ignore=option("--sycl-ignore"),
        cxxflags=option("--sycl-cxxflags"),
        prefix="--sycl-",
    )


def row_of(item: pytest.Item) -> PlannedRow | None:
    """None for a test that is not one of our cases."""
    row = item.callspec.params.get("case") if hasattr(item, "callspec") else None
    return row if isinstance(row, PlannedRow) else None
