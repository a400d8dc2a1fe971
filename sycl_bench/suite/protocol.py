"""What a worker process and its parent say to each other, and what a provider gives its worker.

It uses the standard library alone. The names of requests and replies are part of the wire format.
"""

import ctypes
import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

RowOptions = Mapping[str, Any]
OBSERVER = ctypes.CFUNCTYPE(None, ctypes.c_int)
STUB_REFUSAL = "the stub driver does not support"
"""Precedes the call's name in a fault, and in the message that the stub prints as it aborts."""


class Fault(Exception):
    """Ends a row with a failure status in place of a figure."""

    NO_DEVICE = "no-device"
    UNUSABLE = "unusable"
    """These two statuses blame the machine, not the row."""
    SKIPPED = "skipped"
    """The runtime or the device lacks what the row calls. Its worker can go on."""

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
    """The hooks of a batch that is probed, counted, sampled or traced. A timed one has neither."""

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


Reply = TypeVar("Reply")


class Request(Generic[Reply]):
    pass


@dataclass(frozen=True)
class Open(Request[Device]):
    """Start the runtime and choose the device."""

    core: str
    stub: str
    device: str
    kernels: str
    """The folder of the built-in kernels."""
    scratch: str
    preload: list[str]
    process_cpus: list[int]
    """Set before the runtime starts, so that a CPU driver sizes its threads for them."""
    thread_cpus: list[int]
    """Set for the submitting thread alone, once the runtime has started."""
    session: str | None
    """In a Python worker, the class that opens the device, as `module:name`."""


@dataclass(frozen=True)
class Loaded:
    mapped: list[str]
    """The path of every library in the process."""
    exports: dict[str, list[str]]
    """For each library that was asked about and is loaded: which of the symbols it has."""


@dataclass(frozen=True)
class Inspect(Request[Loaded]):
    libraries: list[str]
    symbols: list[str]


@dataclass(frozen=True)
class Details:
    has_fp64: bool
    pci_address: str
    command_lists: str
    """On Level Zero, `immediate` or `batched`."""


@dataclass(frozen=True)
class Describe(Request[Details]):
    """For the C++ worker alone. It makes a queue, so no timed worker is asked."""


@dataclass(frozen=True)
class Prepare(Request[None]):
    row: str
    provider: str | None
    options: RowOptions
    libraries: list[str]
    warm_up_count: int


@dataclass(frozen=True)
class CopyCode(Request[bool]):
    """Have the process stop sharing the pages of its code. False if the system forbids it."""

    library: str


@dataclass(frozen=True)
class Timed:
    """The totals of each timed batch."""

    submissions: list[int]
    submit_seconds: list[float]
    complete_seconds: list[float]
    figures: dict[str, float]


@dataclass(frozen=True)
class Turn(Request[Timed]):
    row: str
    count: int
    warm_ups: int
    batches: int


@dataclass(frozen=True)
class Seen:
    handlers: int
    scheduled: int
    driver_calls: str
    """A line for each call that a stub driver took from the submitting thread."""


@dataclass(frozen=True)
class Probe(Request[Seen]):
    """Watch one batch of a row, or with no row one host task, whose route is known."""

    row: str | None
    count: int
    library: str


@dataclass(frozen=True)
class Count(Request[Timed]):
    """Have callgrind dump the costs of one batch into the scratch folder."""

    row: str
    count: int
    warm_ups: int
    library: str


@dataclass(frozen=True)
class Sampled:
    timed: Timed
    places: str
    """A line for each sample: the address within its library, a space, and that library's path."""


@dataclass(frozen=True)
class SampleTurn(Request[Sampled]):
    """A turn in whose timed loops the submitting thread's program counter is sampled."""

    row: str
    count: int
    warm_ups: int
    batches: int
    library: str


@dataclass(frozen=True)
class Trace(Request[list[Span]]):
    row: str
    count: int


@dataclass(frozen=True)
class Failed:
    """The reply to any request that raised."""

    status: str
    message: str


_RECORDS = (Timed, Device, Details, Span, Loaded, Seen, Sampled, Failed, *Request.__subclasses__())
_TYPES = {f"${record.__name__}": record for record in _RECORDS}
FAILED = b'{"$Failed"'
"""The prefix of an encoded `Failed`."""


def as_json(message: object) -> bytes:
    text = json.dumps(message, default=lambda r: {f"${type(r).__name__}": list(vars(r).values())})
    return text.encode() + b"\n"


def as_words(request: object) -> bytes:
    """Each word ends in a zero byte. A list or a mapping begins with its number of words."""
    words = [type(request).__name__]
    for value in vars(request).values():
        if isinstance(value, str | int | None):
            words.append("" if value is None else str(value))
        else:
            items = list(option_words(value) if isinstance(value, Mapping) else map(str, value))
            words += [str(len(items)), *items]
    return os.fsencode("\0".join(words) + "\0")


def option_words(options: RowOptions) -> Iterator[str]:
    """Names and values in turn, as a loop's `Options` takes them."""
    for name, value in options.items():
        if value is not None:
            yield name
            yield ("off", "on")[value] if isinstance(value, bool) else str(value)


def decode(line: bytes) -> Any:
    return _DECODER.decode(os.fsdecode(line))


def _record(fields: dict[str, Any]) -> Any:
    tag = next(iter(fields), "")
    return _TYPES[tag](*fields[tag]) if tag in _TYPES else fields


_DECODER = json.JSONDecoder(object_hook=_record)
