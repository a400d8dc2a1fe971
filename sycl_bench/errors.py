"""Errors that end a command with a message instead of a traceback."""

import errno
import os
from collections.abc import Iterable
from difflib import get_close_matches
from enum import IntEnum

_NO_ROOM = {errno.ENOSPC: "the disk is full", errno.EDQUOT: "the disk is full to your quota"}


class Exit(IntEnum):
    FINE = 0
    FAILED = 1
    USAGE = 2
    UNDECIDED = 3
    BISECT_SKIP = 125
    BISECT_ABORT = 128
    INTERRUPTED = 130


class UsageError(Exception):
    """Bad usage, input or environment. The message says what, where and what to do."""


def cause_of(error: OSError) -> str:
    """Why a call to the system failed, in words for a message."""
    if error.errno in _NO_ROOM:
        return _NO_ROOM[error.errno]
    cause = error.strerror or str(error)
    if cause.startswith("No usable temporary directory"):  # tempfile hides the real error
        return f"{cause}: the disk is full or read-only; set TMPDIR to a folder with room"
    return cause


def full_disk_in(output: str) -> str | None:
    """The same words as `cause_of`, if another program's output says that it ran out of space."""
    for number, cause in _NO_ROOM.items():
        if os.strerror(number) in output:
            return cause
    return None


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Describe a misspelt name, with the nearest valid one or else all of them."""
    choices = list(valid)
    if nearest := get_close_matches(name, choices, n=1, cutoff=0.5):
        return f"unknown {kind}; did you mean {nearest[0]}?"
    if not choices:
        return f"unknown {kind}; there is none to choose from"
    return f"unknown {kind}; choose from {', '.join(choices)}"
