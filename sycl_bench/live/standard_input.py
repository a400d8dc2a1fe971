"""Giving each run of a command the whole of the gate's standard input."""

import os
import stat
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from select import select

_CHUNK_BYTES = 2**16


class StandardInput:
    """A file is opened anew for each run, and a pipe is replayed. Anything else reads as empty.

    A pipe is read only as far as a run asks, since it may be endless or never be closed.
    """

    def __init__(self) -> None:
        self._mode = os.fstat(0).st_mode if sys.__stdin__ else 0  # It may have been closed.
        self.waits = 0
        """How often a run has had to wait for the program that writes to the pipe."""
        self._spool = tempfile.TemporaryFile() if stat.S_ISFIFO(self._mode) else None  # noqa: SIM115
        self._spooled_bytes, self._has_ended = 0, False
        self._reading = threading.Lock()

    @contextmanager
    def replayed(self) -> Iterator[int]:
        """A file descriptor to start one run with."""
        if self._spool:
            descriptor, writable = os.pipe()
            threading.Thread(target=self._feed, args=(writable,), daemon=True).start()
        elif stat.S_ISREG(self._mode):
            descriptor = os.open("/dev/stdin", os.O_RDONLY)
            os.lseek(descriptor, os.lseek(0, 0, os.SEEK_CUR), os.SEEK_SET)
        else:
            descriptor = os.open(os.devnull, os.O_RDONLY)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def _feed(self, writable: int) -> None:
        offset = 0
        with suppress(BrokenPipeError), open(writable, "wb", buffering=0) as pipe:
            while chunk := self._chunk_at(offset, writable):
                offset += pipe.write(chunk)

    def _chunk_at(self, offset: int, writable: int) -> bytes:
        """Empty at the end, or once the run has closed its input."""
        assert self._spool
        while offset == self._spooled_bytes and not self._has_ended:
            was_ready = select([0], [], [], 0)[0]
            # A pipe's writing end turns readable when its reader is gone.
            if writable in select([0, writable], [], [])[0]:
                return b""
            with self._reading:
                if offset == self._spooled_bytes and not self._has_ended:
                    self.waits += not was_ready
                    chunk = os.read(0, _CHUNK_BYTES)
                    self._spooled_bytes += os.pwrite(self._spool.fileno(), chunk, offset)
                    self._has_ended = not chunk
        return os.pread(self._spool.fileno(), _CHUNK_BYTES, offset)


@cache
def standard_input() -> StandardInput:
    return StandardInput()
