"""A pytest-benchmark suite for the gate on commands. PERCENT scales the work of its first test."""

import json
import os
from typing import Any


def test_squares(benchmark: Any) -> None:
    count = 10 * int(os.environ.get("PERCENT", 100))
    benchmark(lambda: sum(number * number for number in range(count)))


def test_json(benchmark: Any) -> None:
    benchmark(json.loads, json.dumps({str(number): [number] for number in range(100)}))
