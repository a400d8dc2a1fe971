"""Five pieces of plain Python. `make bench-pytest` raises one's `REPEATS` from 10 to 11."""

import json
import re
from collections.abc import Callable
from random import Random

REPEATS = {"recursion": 10, "counting": 10, "sorting": 10, "matching": 10, "parsing": 10}

_random = Random(1)
_NUMBERS = [_random.random() for _ in range(2000)]
_WORDS = [f"word{_random.randrange(200)}" for _ in range(500)]
_TEXT = " ".join(_WORDS[:20])
_DOCUMENT = json.dumps([{"name": word, "size": len(word)} for word in _WORDS[:100]])


def _fibonacci(n: int) -> int:
    return n if n < 2 else _fibonacci(n - 1) + _fibonacci(n - 2)


def _count() -> dict[str, int]:
    counts: dict[str, int] = {}
    for word in _WORDS:
        counts[word] = counts.get(word, 0) + 1
    return counts


_STEPS: dict[str, Callable[[], object]] = {
    "recursion": lambda: _fibonacci(11),
    "counting": _count,
    "sorting": lambda: sorted(_NUMBERS),
    "matching": lambda: re.findall(r"[a-z]+(\d+)", _TEXT),
    "parsing": lambda: json.loads(_DOCUMENT),
}


def run(name: str) -> None:
    step = _STEPS[name]
    for _ in range(REPEATS[name]):
        step()
