"""Reading the file in which one process kept its counts. It mirrors native/profile/profile.hpp."""

import os
import struct
from dataclasses import dataclass
from enum import IntEnum, IntFlag, auto
from operator import add
from pathlib import Path
from typing import NamedTuple

_HEADER = struct.Struct("=5Q")
_RECORD = struct.Struct("=8Q8xI3Bx")


class Entry(IntEnum):
    COMMAND_GROUP = 0
    KERNEL = auto()
    GRAPH = auto()
    COPY = auto()
    FILL = auto()
    ADVICE = auto()
    BARRIER = auto()
    ALLOCATION = auto()
    QUEUE_WAIT = auto()
    EVENT_WAIT = auto()
    DEVICE_WAIT = auto()
    HOST_ACCESSOR = auto()
    RUNTIME = auto()


class Seen(IntFlag):
    HANDLER = auto()
    SCHEDULER = auto()
    ACCESSOR = auto()
    PENDING_HOST_TASK = auto()
    IN_ORDER = auto()
    FIRST = auto()


class Frame(NamedTuple):
    file: str
    return_address: int


class CodeLocation(NamedTuple):
    """What SYCL's headers passed to the runtime."""

    file: str
    function: str
    line: int


@dataclass(frozen=True)
class Record:
    """The calls from one stack that had one outcome."""

    entry: Entry
    command_type: int
    seen: Seen
    count: int
    nanoseconds: int
    commands: int
    first_began_nanoseconds: int
    last_ended_nanoseconds: int
    location: CodeLocation
    python: tuple[str, int] | None
    frames: tuple[Frame, ...]
    """The innermost first."""


@dataclass(frozen=True)
class Log:
    process: int = 0
    threads: int = 0
    lost_calls: int = 0
    stray_commands: int = 0
    runtimes: tuple[str, ...] = ()
    records: tuple[Record, ...] = ()


def read_logs(folder: Path) -> list[Log]:
    return [_parse(path.read_bytes()) for path in sorted(folder.glob("log-*"))]


def _parse(data: bytes) -> Log:
    if len(data) < _HEADER.size:  # the disk had no room for it
        return Log(lost_calls=1)
    used_bytes, process, threads, lost_calls, stray_commands = _HEADER.unpack_from(data)
    runtimes, records, offset = [], [], _HEADER.size
    while offset < min(used_bytes, len(data)):
        fields = _RECORD.unpack_from(data, offset)
        *counts, last_ended, first_began, text_bytes, entry, command_type, seen = fields
        offset += _RECORD.size
        texts = os.fsdecode(data[offset : offset + text_bytes]).split("\0")[:-1]
        offset += (text_bytes + 7) // 8 * 8
        count, nanoseconds, commands = map(add, counts[:3], counts[3:])
        if entry == Entry.RUNTIME:
            runtimes += texts
        elif count:
            file, function, line, python_file, python_line, *stack = texts
            python = python_file.encode().decode("unicode_escape"), int(python_line or 0)
            frames = zip(stack[::2], stack[1::2], strict=True)
            record = Record(
                Entry(entry),
                command_type,
                Seen(seen),
                count,
                nanoseconds,
                commands,
                first_began,
                last_ended,
                CodeLocation(file, function, int(line)),
                python if python_file else None,
                tuple(Frame(path, int(address or 0)) for path, address in frames),
            )
            records.append(record)
    loaded = tuple(dict.fromkeys(runtimes))
    return Log(process, threads, lost_calls, stray_commands, loaded, tuple(records))
