"""A pytest-benchmark suite for the gate on commands. PERCENT scales its work."""

import json
import os
from typing import Any

PERCENT = int(os.environ.get("PERCENT", 100))


def test_squares(benchmark: Any) -> None:
    benchmark(lambda: sum(number * number for number in range(10 * PERCENT)))


def test_json(benchmark: Any) -> None:
    benchmark(json.loads, json.dumps({str(number): [number] for number in range(PERCENT)}))
