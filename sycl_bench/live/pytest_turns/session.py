"""One side's pytest process, driven through `inside.plugin`."""

import json
import math
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from select import select
from typing import Any

from sycl_bench.errors import UsageError
from sycl_bench.live.budget import BudgetSpent
from sycl_bench.live.command import Command
from sycl_bench.live.pytest_turns.layout import AddressSpace
from sycl_bench.live.standard_input import standard_input
from sycl_bench.results import Scalar, Status
from sycl_bench.runtime import cpus
from sycl_bench.runtime.processes import ProcessGroup, describe_output, ending, tail_of

_PACKAGE, _VARIABLE = "sycl_bench_turns", "SYCL_BENCH_TURNS"
_PLUGINS = (f"{_PACKAGE}.plugin", f"{_PACKAGE}.asv")
_SIGNALLED = 128
"""A shell adds this to the number of the signal that killed its program."""
_POLL_SECONDS = 0.05
_MOST_PINNED_SECONDS = 0.25


@dataclass(frozen=True)
class Order:
    """What a side does in its turn."""

    calls: int = 1
    """In each batch."""
    batches: int = 1
    warms_up: bool = False
    """Whether an untimed batch comes first."""
    pinned: bool = False
    """Whether all its threads run on one CPU."""
    region: str = ""
    """If given, each batch is not timed but marked as a region of this name and its number."""


@dataclass(frozen=True)
class Ready:
    """A test has reached its `benchmark` call, and has warmed up."""

    first_seconds: float | None
    """Of its first call, if that was one to warm up."""
    setup_seconds: float
    """From the test's start."""


@dataclass(frozen=True)
class TurnTimes:
    seconds: Sequence[float]
    """For one call in each batch, by the test's own timer."""
    wall: float
    """For the whole turn."""
    serial: bool
    """Whether one thread did all the work."""
    in_children: bool = False
    """Whether child processes did any."""
    left: int | None = None
    """The rounds that a `pedantic` call has yet to run."""
    calls: int | None = None
    """In each of its rounds."""


@dataclass(frozen=True)
class Ending:
    """How a test ended. With neither message, it passed."""

    failure: str | None = None
    skip: str | None = None
    broken: Status | None = None
    """Set if its process ended or hung."""

    @property
    def status(self) -> Status:
        is_check = re.match(r"assert |AssertionError|Failed", self.failure or "")
        return self.broken or (Status.WRONG_RESULT if is_check else Status.ERROR)


@dataclass(frozen=True)
class Suite:
    tests: Mapping[str, Mapping[str, Scalar]] = field(default_factory=dict)
    """The parameters of each test that has the `benchmark` fixture, in pytest's order."""
    errors: Mapping[str, str] = field(default_factory=dict)
    """Why a module or a folder could not be collected."""
    interpreter: str = ""
    """Its file, and its address in memory."""
    python: str = ""
    """Such as CPython 3.11.7."""


@contextmanager
def plugin_folder() -> Iterator[Path]:
    """A folder for `PYTHONPATH` that holds the plugin and nothing else of this package."""
    # A socket's path may have about 100 bytes, and this one may stand in a shell's script.
    parent = None if re.fullmatch(r"[\w/.-]{,60}", tempfile.gettempdir(), re.ASCII) else "/tmp"
    with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
        Path(folder, _PACKAGE).mkdir()
        for module in Path(__file__).with_name("inside").glob("*.py"):
            shutil.copyfile(module, Path(folder, _PACKAGE, module.name))
        yield Path(folder)


class Session:
    """It starts at once and collects its tests. Once it has broken down, it answers nothing."""

    def __init__(
        self, command: Command, folder: Path, layout: AddressSpace, timeout: float
    ) -> None:
        self.side, self.timeout_seconds = command.side, timeout
        self.deadline = math.inf
        """When waiting for it raises BudgetSpent."""
        self.breakdown: Ending | None = None
        self._ending: Ending | None = None
        self._connection: socket.socket | None = None
        self._received = b""
        with ExitStack() as stack:
            address = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)), "socket")
            self._listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            self._listener.bind(str(address))
            self._listener.listen()
            self._log = stack.enter_context(address.with_name("output").open("a+b"))
            self._group = stack.enter_context(ProcessGroup())
            command = _with_plugin(command, folder, address, layout.seed)
            try:
                with layout.for_children(), standard_input().replayed() as stdin:
                    output = self._log.fileno()
                    self._process = self._group.start(
                        command.words, command.environment, output, command.folder, stdin
                    )
            except OSError as error:
                raise command.cannot_start(error) from error
            stack.callback(self._process.wait)
            stack.callback(self._group.stop)
            self._resources = stack.pop_all()

    def kill(self) -> None:
        self._resources.close()

    def on_kill(self, callback: Callable[[], object]) -> None:
        self._resources.callback(callback)

    def pause(self) -> None:
        self._group.pause()

    def resume(self) -> None:
        self._group.resume()

    def collect(self) -> Suite:
        if collected := self._receive():
            return Suite(**collected)
        if self._connection is None:
            raise UsageError(
                f"--pytest: the {self.side} command did not start pytest with the gate's plugin. "
                f"It must pass on PYTHONPATH, PYTEST_PLUGINS and {_VARIABLE}. {self.last_words()}"
            )
        return Suite()

    def begin(self, test: str, following: str | None, cpu_index: int, rests: bool) -> None:
        """Fixtures that `following` shares with `test` are kept for it. If it `rests`, valgrind
        does not instrument its set-up."""
        self._ending = None
        self._send({"test": test, "following": following, "cpu_index": cpu_index, "rests": rests})

    def ready(self) -> Ready | None:
        """Wait until the test has reached its `benchmark` call, or has ended."""
        reply = self._receive()
        return Ready(**reply) if reply else None

    def turn(self, order: Order) -> TurnTimes | None:
        """Its threads run only meanwhile, so that they cannot slow the other side's turn."""
        self._send(asdict(order))
        self.resume()
        if order.pinned and self._connection and sys.platform == "linux":
            _unpin_if_slow(self._connection)
        reply = self.reply()
        self.pause()
        return reply

    def order(self, order: Order) -> None:
        """For counts, which the other side cannot disturb."""
        self._send(asdict(order))

    def reply(self) -> TurnTimes | None:
        reply = self._receive()
        return TurnTimes(**reply) if reply else None

    def release(self) -> None:
        """Let the test go on to its end."""
        self.resume()
        if not (self.breakdown or self._ending):
            self._send(None)

    def ending(self) -> Ending:
        """Of a released test."""
        while not (ended := self.breakdown or self._ending):
            if self._receive():  # A plugin may run a failed test again.
                self._send(None)
        return ended

    def dismiss(self) -> None:
        self._send(None)

    def finish(self) -> str | None:
        """Wait for a dismissed pytest to exit. Returns how it crashed meanwhile, if it did."""
        if self.breakdown:
            return None
        deadline = min(time.monotonic() + self.timeout_seconds, self.deadline)
        while not select([self._listener], [], [], 0)[0]:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_POLL_SECONDS / 10)
            if (status := self._process.returncode) is not None:
                return ending(status) if status < 0 or status > _SIGNALLED else None
            if time.monotonic() > deadline:
                return None if deadline == self.deadline else "did not end"
        raise UsageError(
            f"--pytest: the {self.side} command starts pytest twice; give one pytest all the tests"
        )

    def last_words(self) -> str:
        return describe_output(tail_of(self._log), f"the {self.side} command")

    def _send(self, order: object) -> None:
        if self._connection:
            with suppress(ConnectionError):  # Its reply will be found missing.
                self._connection.sendall(json.dumps(order).encode() + b"\n")

    def _receive(self) -> dict[str, Any] | None:
        """None if the test has ended instead, or the process has."""
        deadline = time.monotonic() + self.timeout_seconds
        while b"\n" not in self._received:
            if self.breakdown:
                return None
            self._read(deadline)
        line, _, self._received = self._received.partition(b"\n")
        message: dict[str, Any] = json.loads(line)
        if message.pop("event") != "ended":
            return message
        self._ending = Ending(**message)
        return None

    def _read(self, deadline: float) -> None:
        if time.monotonic() > self.deadline:
            raise BudgetSpent
        status = self._process.poll()
        if select([self._connection or self._listener], [], [], _POLL_SECONDS)[0]:
            if self._connection is None:
                self._connection = self._resources.enter_context(self._listener.accept()[0])
                return
            with suppress(ConnectionError):
                if data := self._connection.recv(2**16):
                    self._received += data
                    return
            time.sleep(_POLL_SECONDS)  # It has closed the socket, and is about to exit.
        if status is not None:
            self.breakdown = Ending(f"pytest {ending(status)}", broken=Status.CRASHED)
        elif time.monotonic() > deadline:
            cause = f"pytest did not answer within {self.timeout_seconds:g} s"
            self.breakdown = Ending(cause, broken=Status.TIMEOUT)
            self.pause()


def _unpin_if_slow(connection: socket.socket) -> None:
    """Threads that spin for each other, as OpenMP's do, can take minutes on one CPU."""
    if select([connection], [], [], _MOST_PINNED_SECONDS)[0]:
        return
    pid = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)  # Its first field.
    for thread in Path(f"/proc/{pid}/task").glob("*"):
        with suppress(OSError):  # It has ended.
            os.sched_setaffinity(int(thread.name), cpus.allowed())


def _with_plugin(command: Command, folder: Path, address: Path, seed: int) -> Command:
    given = command.environment
    variables = {
        **command.variables,
        # The spaces shift the stack, which would else lie where the side's own variables put it.
        _VARIABLE: f"{seed}{' ' * secrets.randbelow(4096 if seed else 1)} {address}",
        "PYTHONPATH": os.pathsep.join(filter(None, [given.get("PYTHONPATH"), str(folder)])),
        "PYTEST_PLUGINS": ",".join(filter(None, [given.get("PYTEST_PLUGINS"), *_PLUGINS])),
        "PYTHONHASHSEED": given.get("PYTHONHASHSEED") or str(seed),
    }
    # As in `env PYTHONPATH=src pytest`, which would drop the plugin's folder.
    words = (word.replace("PYTHONPATH=", f"PYTHONPATH={folder}:") for word in command.words)
    return replace(command, words=tuple(words), variables=variables)
