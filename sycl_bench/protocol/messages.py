"""The requests that a worker answers, each with the type of its reply. One JSON line each."""

import json
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sycl_bench.protocol.batches import Batch, Device, Options, Span

Reply = TypeVar("Reply")


class Request(Generic[Reply]):
    pass


@dataclass(frozen=True)
class Open(Request[Device]):
    """Start the runtime and choose the device."""

    session: str
    """The class that does so, as `module:name`."""
    settings: Options
    scratch: str
    preload: list[str]
    process_cpu: int | None
    """Pins the process before the runtime starts, so that a CPU driver sizes its threads for it."""
    thread_cpu: int | None
    """Pins the submitting thread alone, and leaves the driver's threads free."""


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
class Prepare(Request[None]):
    row: str
    provider: str
    options: Options
    libraries: list[str]
    warm_up_count: int


@dataclass(frozen=True)
class Turn(Request[list[Batch]]):
    row: str
    count: int
    warm_ups: int
    batches: int


@dataclass(frozen=True)
class Seen:
    handlers: int
    scheduled: int


@dataclass(frozen=True)
class Probe(Request[Seen]):
    """Watch one batch of a row, or with no row one host task, whose route is known."""

    row: str | None
    count: int
    library: str


@dataclass(frozen=True)
class Count(Request[Batch]):
    """Have callgrind dump the costs of one batch into the scratch folder."""

    row: str
    count: int
    warm_ups: int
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


_TAG = "$type"
_RECORDS = (Batch, Device, Span, Loaded, Seen, Failed, *Request.__subclasses__())
_TYPES = {record.__name__: record for record in _RECORDS}


def encode(message: object) -> bytes:
    text = json.dumps(message, default=lambda record: {_TAG: type(record).__name__, **vars(record)})
    return text.encode() + b"\n"


def decode(line: bytes) -> Any:
    return json.loads(line, object_hook=_record)


def _record(fields: dict[str, Any]) -> Any:
    return _TYPES[fields.pop(_TAG)](**fields) if _TAG in fields else fields
