"""Reading the logs of watched processes. The layout and the enums mirror native/profile.hpp."""

import os
import struct
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum, IntFlag, auto
from pathlib import Path
from typing import NamedTuple

LOG_VARIABLE = "SYCL_BENCH_PROFILE"
SKIP_LINK, SAMPLE_LINK = "skip", "sample"
_HEADER = struct.Struct("=6Q")
_RECORD = struct.Struct("=9QIH2B256I")
_TEXT_BYTES, _ENTRY, _HISTOGRAM = 9, 11, 13
"""Indices of a record's fields."""
_BUCKET_SECONDS = [(8.5 + bucket % 8) * 2 ** (bucket // 8 + 1) / 1e9 for bucket in range(256)]
_BACKENDS = {"1": "opencl", "2": "level_zero", "3": "cuda", "6": "hip", "7": "native_cpu"}


class EntryPoint(IntEnum):
    """`Entry` in C++: which kind of runtime function was called."""

    COMMAND_GROUP = 0
    KERNEL = auto()
    GRAPH = auto()
    COPY = auto()
    FILL = auto()
    ADVICE = auto()
    BARRIER = auto()
    ASYNC_ALLOCATION = auto()
    QUEUE_WAIT = auto()
    EVENT_WAIT = auto()
    DEVICE_WAIT = auto()
    HOST_ACCESSOR = auto()
    BUFFER_WAIT = auto()
    BUFFER_RELEASE = auto()
    ALLOCATE = auto()
    FREE = auto()
    BUILD = auto()
    FIND_DEVICES = auto()
    MAKE_CONTEXT = auto()
    MAKE_QUEUE = auto()
    QUEUE_RELEASE = auto()
    MAKE_GRAPH = auto()
    REGION = auto()
    RUNTIME = auto()


class CallFlag(IntFlag):
    """`Seen` in C++: what the watcher saw during a call."""

    HANDLER = auto()
    SCHEDULER = auto()
    ACCESSOR = auto()
    LOCAL_ACCESSOR = auto()
    STREAM = auto()
    KERNEL_OBJECT = auto()
    PENDING_HOST_TASK = auto()
    IN_ORDER = auto()
    FIRST = auto()
    COMPILED = auto()
    SKIPPED = auto()
    FREE_FUNCTION = auto()


class Memory(IntEnum):
    """Where a copy reads or writes."""

    UNKNOWN = 0
    HOST = auto()
    DEVICE = auto()
    SHARED = auto()
    BUFFER = auto()


class Direction(NamedTuple):
    source: Memory = Memory.UNKNOWN
    destination: Memory = Memory.UNKNOWN

    def __str__(self) -> str:
        """Such as "host to device" or "to buffer". Empty if neither end is known."""
        source, destination = (end.name.lower() if end else "" for end in self)
        if destination:
            return f"{source} to {destination}".strip()
        return f"from {source}" if source else ""


@dataclass(frozen=True)
class Place:
    """A line of native code or of Python. What is not known is empty, or 0."""

    library: str = ""
    function: str = ""
    file: str = ""
    line: int = 0
    address: int = 0
    """In the library. Set only where there is no line to tell two calls apart."""
    source: str = ""
    """The line's text, without its indentation. In Python it is the whole statement's."""
    installed: bool = False
    """Whether it belongs to an installed package, which the program's author does not edit."""


class LoggedDevice(NamedTuple):
    filter: str
    """Such as level_zero:gpu."""
    name: str


class Frame(NamedTuple):
    file: str
    return_address: int


@dataclass(frozen=True)
class LogRecord:
    """One thread's calls from one stack that had one outcome."""

    entry: EntryPoint
    command_type: int
    """As libsycl 9 numbers sycl::detail::CGType, or -1."""
    seen: CallFlag
    count: int
    seconds: float
    """Without `cpu_wait_seconds`, as are the durations."""
    durations: Counter[float]
    commands: int
    began_seconds: float
    ended_seconds: float
    thread: tuple[int, int]
    kernel: str
    """Mangled, or empty."""
    regions: tuple[str, ...]
    """The outermost first."""
    device: LoggedDevice | None
    location: Place
    """What SYCL's headers passed to the runtime."""
    python: Place | None
    frames: tuple[Frame, ...]
    """The innermost first."""
    bytes: int = 0
    direction: Direction = field(default_factory=Direction)
    cpu_wait_seconds: float = 0
    """For which the thread was ready to run inside these calls, and had no CPU."""
    cpu_wait_before_seconds: float = 0
    """The same, between the thread's previous call and each of these."""

    @property
    def submits(self) -> bool:
        return self.entry < EntryPoint.QUEUE_WAIT


@dataclass(frozen=True)
class Log:
    process: int = 0
    threads: int = 0
    lost_calls: int = 0
    stray_commands: int = 0
    runtimes: tuple[str, ...] = ()
    records: tuple[LogRecord, ...] = ()
    cpu_wait_at_ends_seconds: float = 0
    """The main thread's, before its first call and after its last."""


def read_notes(folder: Path, subject: str) -> set[str]:
    """The files that were "loaded" or "started", or the numbers of "ranks" that processes saw."""
    return {str(link.readlink()) for link in folder.rglob(f"{subject}-*")}


def snapshot(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in sorted(folder.rglob("log-*"))}


def parse_logs(now: Mapping[Path, bytes], before: Mapping[Path, bytes] | None = None) -> list[Log]:
    """What was counted since an earlier snapshot, or since the start."""
    return [_parse(data, (before or {}).get(path, b"")) for path, data in now.items()]


def _parse(data: bytes, before: bytes) -> Log:
    if len(data) < _HEADER.size:  # The disk had no room for the header.
        return Log(lost_calls=1)
    _, process, threads, lost_calls, stray_commands, cpu_wait = _HEADER.unpack_from(data)
    earlier = (fields for fields, _ in _entries(before))  # A record keeps its offset.
    runtimes, records = [], []
    for fields, text in _entries(data):
        old = next(earlier, (0,) * len(fields))
        if fields[_ENTRY] == EntryPoint.RUNTIME:
            runtimes.append(os.fsdecode(text[:-1]))
        elif fields[0] > old[0]:
            records.append(_record(fields, old, os.fsdecode(text).split("\0")[:-1], process))
    if any(".so.8" in Path(path).name for path in runtimes):
        records = list(map(_without_host_pipes, records))
    loaded = tuple(dict.fromkeys(runtimes))
    return Log(process, threads, lost_calls, stray_commands, loaded, tuple(records), cpu_wait / 1e9)


def _entries(data: bytes) -> Iterator[tuple[tuple[int, ...], bytes]]:
    used_bytes = min(int.from_bytes(data[:8], "little"), len(data))
    offset = _HEADER.size
    while offset + _RECORD.size <= used_bytes:
        fields = _RECORD.unpack_from(data, offset)
        offset += _RECORD.size
        yield fields, data[offset : offset + fields[_TEXT_BYTES]]
        offset += (fields[_TEXT_BYTES] + 7) // 8 * 8


def _record(
    now: tuple[int, ...], old: tuple[int, ...], texts: list[str], process: int
) -> LogRecord:
    count, nanoseconds, commands, copied, inside, before = (now[i] - old[i] for i in range(6))
    began, ended, thread, _, seen, entry, command_type = now[6:_HISTOGRAM]
    buckets = zip(_BUCKET_SECONDS, now[_HISTOGRAM:], old[_HISTOGRAM:], strict=True)
    kernel, regions, backend, device_type, device_name, file, function, line = texts[:8]
    python_file, python_function = map(unescaped, texts[8:10])
    device = LoggedDevice(f"{_BACKENDS.get(backend)}:{device_type}", device_name)
    stack = zip(texts[13::2], texts[14::2], strict=True)
    return LogRecord(
        EntryPoint(entry),
        command_type,
        CallFlag(seen),
        count,
        nanoseconds / 1e9,
        Counter(
            {seconds: calls - earlier for seconds, calls, earlier in buckets if calls > earlier}
        ),
        commands,
        began / 1e9,
        ended / 1e9,
        (process, thread),
        kernel,
        tuple(regions.split("\n")[:-1]),
        device if backend in _BACKENDS else None,
        Place("", function, file, int(line)),
        Place("", python_function, python_file, int(texts[10])) if python_file else None,
        tuple(Frame(path, int(address)) for path, address in stack),
        copied,
        Direction(Memory(int(texts[11])), Memory(int(texts[12]))),
        inside / 1e9,
        before / 1e9,
    )


def unescaped(python_text: str) -> str:
    return python_text.encode().decode("unicode_escape", errors="replace")


def _without_host_pipes(record: LogRecord) -> LogRecord:
    """libsycl 8 numbers host pipes 21, and every later type of command one higher."""
    number = record.command_type
    return replace(record, command_type=-1 if number == 21 else number - (number > 21))
