"""What a provider and the worker around it exchange."""

import ctypes
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

Options = Mapping[str, Any]
OBSERVER = ctypes.CFUNCTYPE(None, ctypes.c_int)
STUB_REFUSAL = "the stub driver does not support"
"""Precedes the call's name in a fault, and in the message that the stub prints as it aborts."""


class Fault(Exception):
    """Ends a row with a failure status in place of a figure."""

    NO_DEVICE = "no-device"
    UNUSABLE = "unusable"
    """These two statuses blame the machine, not the row."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Device:
    backend: str
    type: str
    name: str
    driver: str
    platform: str
    takes_spirv: bool = True


@dataclass(frozen=True)
class Span:
    """One traced submission, in nanoseconds. The device's times are 0 where it has none."""

    label: str
    thread: int
    queue: int
    begin: int
    end: int
    device_submit: int = 0
    device_start: int = 0
    device_end: int = 0


@dataclass(frozen=True)
class Watch:
    """The hooks of a batch that is probed, counted or traced. A timed batch has neither."""

    observe: Callable[[int], None] | None = None
    """An OBSERVER, to call with 1 as submitting begins and 0 as it ends."""
    spans: list[Span] | None = None


@dataclass(frozen=True)
class Batch:
    submissions: int
    submit_seconds: float
    complete_seconds: float
    figures: Mapping[str, float] = field(default_factory=dict)


Prepared = Callable[[int, Watch], Batch]
"""Runs a batch of the given size, waits for it, and verifies it or raises Fault."""
