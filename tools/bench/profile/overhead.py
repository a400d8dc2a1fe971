"""What profiling adds to a program: a watched and a plain process take turns on one CPU."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random

from sycl_bench.judge.stats.ratios import paired
from sycl_bench.profiler.environment import prepare
from sycl_bench.profiler.log import LOG_VARIABLE, SAMPLE_LINK, EntryPoint, parse_logs, snapshot
from sycl_bench.profiler.program import Program
from sycl_bench.report import units
from sycl_bench.results.driver import STUB
from sycl_bench.runtime.find import default_runtime
from sycl_bench.suite.modules import COUNT_SPIRV
from sycl_bench.suite.options import Options
from tools.programs import BARE_LOOP, build_program

_TARGETS = {"OpenCL CPU": Options(device="opencl:cpu"), "Level Zero stub": Options(driver=STUB)}
_NATIVE_PAIRS, _DPNP_PAIRS, _ROUNDS = 30, 24, 40
_LAUNCHES_IN_A_TURN, _MANY_LAUNCHES = 100, 10_000_000
_DPNP_LOOP = """
import sys, time
import dpctl, dpnp

orders = {"i": dpctl.SyclQueue(property="in_order"), "o": dpctl.SyclQueue()}
arrays = {key: dpnp.ones(16, dtype="int32", sycl_queue=queue) for key, queue in orders.items()}
while key := sys.stdin.read(1):
    a, began = arrays[key], time.perf_counter()
    for _ in range(25):
        a + a
    orders[key].wait()
    print((time.perf_counter() - began) / 25, flush=True)
"""


class Looper:
    """One that answers each character with the seconds of one operation."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process

    def turn(self, key: str) -> float:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(key.encode())
        self._process.stdin.flush()
        return float(self._process.stdout.readline())

    @property
    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


@contextmanager
def _environment(command: Sequence[str], options: Options) -> Iterator[Mapping[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        watching = prepare(Program(command), options, Path(folder), print)
        Path(folder, SAMPLE_LINK).symlink_to("yes")
        yield {**watching.environment, "SYCL_CACHE_PERSISTENT": "1", "SYCL_CACHE_DIR": folder}


@contextmanager
def _pair(command: Sequence[str], watched: Mapping[str, str]) -> Iterator[list[Looper]]:
    """The plain program, then the watched one."""
    with ExitStack() as stack:
        processes = [
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables)
            for variables in ({**watched, "LD_PRELOAD": ""}, watched)
        ]
        yield [Looper(stack.enter_context(process)) for process in processes]


def _time(
    name: str, command: Sequence[str], options: Options, rows: Mapping[str, str], pairs: int
) -> None:
    random = Random(0)
    turns = [(key, side) for key in rows for side in (0, 1)]
    samples: dict[tuple[str, int], list[tuple[float, ...]]] = {turn: [] for turn in turns}
    with _environment(command, options) as environment:
        for _ in range(pairs):
            seconds: dict[tuple[str, int], list[float]] = {turn: [] for turn in turns}
            with _pair(command, environment) as programs:
                for _ in range(1 + _ROUNDS):
                    for key, side in random.sample(turns, len(turns)):
                        seconds[key, side].append(programs[side].turn(key))
            for turn, (_compiling, *rest) in seconds.items():
                samples[turn].append(tuple(rest))
    for key, row in rows.items():
        estimate = paired(tuple(samples[key, 1]), tuple(samples[key, 0]))
        plain = statistics.median(map(statistics.median, samples[key, 0]))
        print(
            f"{name}, {row}: {units.seconds(plain)} plain, "
            f"{units.seconds(plain * (estimate.ratio - 1), '+')} watched, "
            f"ratio {units.ratio(estimate.ratio, estimate.interval())}"
        )


def _memory(command: Sequence[str]) -> None:
    with (
        _environment(command, Options(driver=STUB)) as environment,
        _pair(command, environment) as (plain, watched),
    ):
        for name, program in (("plain", plain), ("watched", watched)):
            peaks = []
            for _ in range(10):
                for _ in range(_MANY_LAUNCHES // _LAUNCHES_IN_A_TURN // 10):
                    program.turn("d")
                peaks.append(f"{program.peak_bytes / 1e6:.2f}")
            print(f"{name}, peak MB after each tenth of the launches: {' '.join(peaks)}")
        folder = Path(environment[LOG_VARIABLE])
        records = [record for log in parse_logs(snapshot(folder)) for record in log.records]
        counted = sum(record.count for record in records if record.entry is EntryPoint.KERNEL)
        log_bytes = sum(path.stat().st_size for path in folder.glob("log-*"))
        print(f"{counted:,} launches counted, in a log of {log_bytes / 1e3:.0f} kB")


@contextmanager
def _on_one_cpu() -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


def native() -> None:
    loop = [str(build_program(BARE_LOOP, default_runtime())), str(COUNT_SPIRV), "any-device"]
    with _on_one_cpu():
        for name, options in _TARGETS.items():
            _time(name, loop, options, {"d": "direct", "h": "handler"}, _NATIVE_PAIRS)
        _memory(loop)


def dpnp() -> None:
    rows = {"i": "in-order", "o": "out-of-order"}
    command = [sys.executable, "-c", _DPNP_LOOP]
    with _on_one_cpu():
        _time("dpnp a + a", command, _TARGETS["OpenCL CPU"], rows, _DPNP_PAIRS)
