"""Errors that end a command with a message instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from enum import IntEnum


class Exit(IntEnum):
    FINE = 0
    FAILED = 1
    USAGE = 2
    UNDECIDED = 3


class UsageError(Exception):
    """Bad usage, input or environment. The message says what, where and what to do."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Describe a misspelt name, with the nearest valid one or else all of them."""
    choices = list(valid)
    if nearest := get_close_matches(name, choices, n=1, cutoff=0.5):
        return f"unknown {kind}; did you mean {nearest[0]}?"
    if not choices:
        return f"unknown {kind}; there is none to choose from"
    return f"unknown {kind}; choose from {', '.join(choices)}"
