"""The worker of every row that needs Python. It answers the requests of `suite.protocol`.

It uses the standard library alone, so that it starts fast, also under valgrind and in
numba-dpex's old environment. suite/native/worker/main.cpp does the same for pure C++ rows.
"""

import ctypes
import os
import resource
import signal
import socket
import statistics
import sys
import textwrap
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from sycl_bench.runtime.mapped import mapped_libraries
from sycl_bench.suite import protocol
from sycl_bench.suite.protocol import (
    OBSERVER,
    STUB_REFUSAL,
    Batch,
    Device,
    Fault,
    Prepared,
    Span,
    Watch,
)

_PR_SET_PDEATHSIG = 1


class Worker:
    """Each method answers the request of its name."""

    def __init__(self) -> None:
        self._session: Any = None
        self._rows: dict[str, Prepared] = {}
        self._first_folder = Path.cwd()
        self._unsupported_calls: Any = None
        self._watch_stub: Any = None

    def open(self, request: protocol.Open) -> Device:
        os.sched_setaffinity(0, request.process_cpus)
        for library in request.preload:
            ctypes.CDLL(library)
        module, _, name = str(request.session).partition(":")
        self._session = getattr(import_module(module), name)(request)
        os.sched_setaffinity(0, request.thread_cpus)
        if request.stub:
            stub = ctypes.CDLL(request.stub)
            self._unsupported_calls = _text_function(stub, "sycl_bench_stub_unsupported")
            self._watch_stub = _text_function(stub, "sycl_bench_stub_watch")
        os.chdir(request.scratch)
        device: Device = self._session.device
        return device

    def refused_calls(self) -> str:
        """The unsupported calls that the stub driver has received since the last check."""
        return self._unsupported_calls().decode() if self._unsupported_calls else ""

    def inspect(self, request: protocol.Inspect) -> protocol.Loaded:
        exports = {}
        for name in request.libraries:
            path = self._first_folder / name if "/" in name else name
            with suppress(OSError):
                library = ctypes.CDLL(str(path), os.RTLD_NOLOAD | os.RTLD_LAZY)
                exports[name] = [symbol for symbol in request.symbols if hasattr(library, symbol)]
        return protocol.Loaded(mapped_libraries(), exports)

    def prepare(self, request: protocol.Prepare) -> None:
        provider = import_module(f"sycl_bench.suite.providers.{request.provider}")
        run = provider.prepare(self._session, request.options, request.libraries)
        self._rows[request.row] = run
        if request.warm_up_count:
            run(request.warm_up_count, Watch())

    def copycode(self, request: protocol.CopyCode) -> bool:
        copy = ctypes.CDLL(request.library).sycl_bench_copy_code
        copy.restype = ctypes.c_bool
        return bool(copy())

    def turn(self, request: protocol.Turn) -> protocol.Timed:
        run, batches = self._rows[request.row], request.warm_ups + request.batches
        return _timed([run(request.count, Watch()) for _ in range(batches)][request.warm_ups :])

    def probe(self, request: protocol.Probe) -> protocol.Seen:
        """Count handlers by the preloaded probe, and scheduler submissions by their .dot files."""
        handler_calls = ctypes.CDLL(request.library).sycl_bench_handler_calls
        handlers = scheduled = 0
        driver_calls: list[bytes] = []

        def observe(submitting: int) -> None:
            nonlocal handlers, scheduled
            graphs = list(Path().glob("graph_*after_addCG.dot"))
            for graph in graphs:
                graph.unlink()
            if submitting:
                handlers -= handler_calls()
            else:
                handlers += handler_calls()
                scheduled += len(graphs)
            if self._watch_stub:
                driver_calls.append(self._watch_stub(submitting))

        if request.row is None:
            observe(1)
            self._session.run_host_task()
            observe(0)
        else:
            self._rows[request.row](request.count, Watch(OBSERVER(observe)))
        return protocol.Seen(handlers, scheduled, b"".join(driver_calls).decode())

    def count(self, request: protocol.Count) -> protocol.Timed:
        callgrind, run = ctypes.CDLL(request.library), self._rows[request.row]
        callgrind.sycl_bench_instrument(1)
        for _ in range(request.warm_ups):
            run(request.count, Watch())
        return _timed([run(request.count, Watch(OBSERVER(("sycl_bench_observe", callgrind))))])

    def sampleturn(self, request: protocol.SampleTurn) -> protocol.Sampled:
        sampler, run = ctypes.CDLL(request.library), self._rows[request.row]
        sampler.sycl_bench_start_sampling.restype = ctypes.c_bool
        watch = Watch(OBSERVER(("sycl_bench_observe", sampler)))
        for _ in range(request.warm_ups):
            run(request.count, Watch())
        if not sampler.sycl_bench_start_sampling():
            raise Fault(Fault.UNUSABLE, "the system refuses a timer")
        try:
            batches = [run(request.count, watch) for _ in range(request.batches)]
        finally:
            places = _text_function(sampler, "sycl_bench_stop_sampling")()
        return protocol.Sampled(_timed(batches), os.fsdecode(places))

    def trace(self, request: protocol.Trace) -> list[Span]:
        spans: list[Span] = []
        self._rows[request.row](request.count, Watch(spans=spans))
        return spans


def _text_function(library: ctypes.CDLL, name: str) -> Any:
    """None if the library lacks it."""
    if function := getattr(library, name, None):
        function.restype = ctypes.c_char_p
    return function


def _timed(batches: list[Batch]) -> protocol.Timed:
    return protocol.Timed(
        [batch.submissions for batch in batches],
        [batch.submit_seconds for batch in batches],
        [batch.complete_seconds for batch in batches],
        {name: statistics.median(b.figures[name] for b in batches) for name in batches[0].figures},
    )


def serve(descriptor: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    worker = Worker()
    with socket.socket(fileno=descriptor) as channel, channel.makefile("rb") as requests:
        for request in map(protocol.decode, requests):
            try:
                reply = getattr(worker, type(request).__name__.lower())(request)
            except Fault as fault:
                reply = protocol.Failed(fault.status, str(fault))
            except Exception as error:
                # An OSError comes from a missing file or library, never from the runtime.
                status = Fault.UNUSABLE if isinstance(error, OSError) else "crashed"
                message = textwrap.shorten(f"{type(error).__name__}: {error}", 500)
                reply = protocol.Failed(status, message)
            if calls := worker.refused_calls():  # even if the runtime ignored the errors
                reply = protocol.Failed("crashed", f"{STUB_REFUSAL} {calls}")
            channel.sendall(protocol.as_json(reply))


if __name__ == "__main__":
    serve(int(sys.argv[1]))
