"""The worker process: it answers one JSON line with another, on a descriptor of its own.

It uses the standard library alone, so that it starts fast, also under valgrind and in
numba-dpex's old environment. Each request names a method of `Worker` in `op`.
"""

import ctypes
import json
import os
import resource
import signal
import socket
import sys
import textwrap
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

from sycl_bench.protocol.batches import (
    OBSERVER,
    BackToBack,
    Fault,
    Options,
    Prepared,
    Span,
    Watch,
)
from sycl_bench.runtime.mapped import mapped_runtimes

Reply = dict[str, Any]
_PR_SET_PDEATHSIG = 1


class Worker:
    def __init__(self) -> None:
        self._session: Any = None
        self._cases: dict[str, Prepared] = {}

    def open(
        self, session: str, cpu: int | None, scratch: str, preload: list[str], settings: Options
    ) -> Reply:
        if cpu is not None:
            # Before the runtime starts, so that the driver sizes its thread pool for one CPU.
            os.sched_setaffinity(0, {cpu})
        for library in preload:
            ctypes.CDLL(library)
        module, _, name = session.partition(":")
        self._session = getattr(import_module(module), name)(settings)
        os.chdir(scratch)
        return {"device": asdict(self._session.device), "libsycl": mapped_runtimes()}

    def prepare(
        self, name: str, provider: str, options: Options, libraries: list[str], warm_up: int
    ) -> Reply:
        module = import_module(f"sycl_bench.providers.{provider}")
        run = self._cases[name] = module.prepare(self._session, options, libraries)
        if warm_up:
            run(warm_up, Watch())
        return {}

    def turn(self, name: str, count: int, warm_ups: int, batches: int) -> Reply:
        run, unwatched = self._cases[name], Watch()
        if isinstance(run, BackToBack):
            done = run.back_to_back(count, warm_ups + batches, unwatched)
        else:
            done = [run(count, unwatched) for _ in range(warm_ups + batches)]
        return {"batches": [vars(batch) for batch in done[warm_ups:]]}

    def probe(self, name: str, count: int, library: str) -> Reply:
        """Count handlers by the preloaded probe, and scheduler submissions by their .dot files."""
        handler_calls = ctypes.CDLL(library).sycl_bench_handler_calls
        seen = {"handler": 0, "scheduler": 0}

        def observe(submitting: int) -> None:
            seen["handler"] += -handler_calls() if submitting else handler_calls()
            for graph in Path().glob("*.dot"):
                seen["scheduler"] += not submitting
                graph.unlink()

        self._cases[name](count, Watch(OBSERVER(observe)))
        return seen

    def count(self, name: str, count: int, warm_ups: int, library: str) -> Reply:
        """Have callgrind dump the costs of one batch into the scratch folder."""
        callgrind, run = ctypes.CDLL(library), self._cases[name]
        callgrind.sycl_bench_instrument(1)
        for _ in range(warm_ups):
            run(count, Watch())
        batch = run(count, Watch(OBSERVER(("sycl_bench_observe", callgrind))))
        return {"submissions": batch.submissions}

    def trace(self, name: str, count: int) -> Reply:
        spans: list[Span] = []
        self._cases[name](count, Watch(spans=spans))
        return {"spans": [vars(span) for span in spans]}


def serve(descriptor: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    worker = Worker()
    with socket.socket(fileno=descriptor) as channel, channel.makefile("rb") as requests:
        for line in requests:
            request = json.loads(line)
            try:
                reply = getattr(worker, request.pop("op"))(**request)
            except Fault as fault:
                reply = {"status": fault.status, "message": str(fault)}
            except Exception as error:
                message = textwrap.shorten(f"{type(error).__name__}: {error}", 500)
                reply = {"status": "crashed", "message": message}
            channel.sendall(json.dumps(reply).encode() + b"\n")


if __name__ == "__main__":
    serve(int(sys.argv[1]))
