"""Counting the instructions of a user's program with callgrind, in all its threads."""

import os
import platform
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from sycl_bench.errors import UsageError
from sycl_bench.live.command import Command
from sycl_bench.live.meters import Counted
from sycl_bench.results import Measurement, Note, metrics
from sycl_bench.runtime.build.builder import build_shim
from sycl_bench.runtime.build.module import shim
from sycl_bench.runtime.environment import preloading
from sycl_bench.suite.counting.callgrind import find_valgrind
from sycl_bench.suite.counting.dump import NO_LIBRARY, Function

WHOLE_RUN = ""
"""In place of a region's name."""
_REGIONS = shim(Path(__file__).with_name("regions.cpp"))
_SPINNING = re.compile(
    r"lib(intelocl|cpu_device|task_executor|common_clang|opencl-clang|igdrcl|ze_intel_\w+|igc|pocl"
    r"|cuda|amdhip64|hsa-runtime64|tbb|tbbmalloc|gomp|iomp5|omp)(-[0-9a-f]+)*\.so"
)
"""Drivers and thread pools spin while they wait. A wheel may add a hash to their names."""
_HEAP_SEARCHES = ("_int_malloc", "_int_free", "_int_free_chunk")
"""glibc's work on its free lists depends on what was freed before. It moved the count of
`re.findall` by 13% between two processes of the same code."""
_LIBC = re.compile(r"lib(c|pthread|stdc\+\+|gcc_s|m)\.so|ld-linux")
_LABEL = re.compile(r"^desc: Trigger: Client Request: regions\t(.*)", re.MULTILINE)
_TOTAL = re.compile(r"\ntotals: (\d+)")
_LIBRARY = re.compile(r"\nob=(.*)")
_CALL = re.compile(r"\nc(?:ob=(.*)\nc)?(?:f[il]=.*\nc)?fn=(.*)\ncalls=(\d+).*\n\d+ (\d+)")
_COST = re.compile(r"\n\d+ (\d+)")
_STUB_INSTRUCTIONS = 4
"""The most that one call through a library's table of imports takes."""


def can_count_instructions() -> bool:
    with suppress(UsageError):
        return bool(shutil.which("valgrind") and _marks())
    return False


@cache
def _marks() -> Path:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise UsageError("--metric instructions needs Linux on x86-64")
    return build_shim(_REGIONS)


def with_marks(command: Command) -> Command:
    return command.with_variables(preloading(_marks(), command.environment))


def left_out_note(libraries: set[str]) -> Iterator[Note]:
    if libraries:
        names = ", ".join(sorted(libraries))
        yield Note(
            "not_counted",
            f"the counts leave out {names}, which spin while they wait, and a device's kernels",
        )


@dataclass
class InstructionMeter:
    in_regions: bool = True
    """Otherwise the whole run is counted, with every process that it starts."""

    metric = metrics.PROGRAM_INSTRUCTIONS
    slowdown = 80.0

    def __post_init__(self) -> None:
        self._valgrind = find_valgrind()
        _marks()

    def attached(self, command: Command, folder: Path) -> Command:
        # A dump zeroes the counts, which a forked process would else inherit and exec would lose.
        whole = ("--dump-before=fork", "--dump-before=execve")
        words = (
            self._valgrind,
            "--command-line-only=yes",  # VALGRIND_OPTS and .valgrindrc could change what is counted
            *("--tool=callgrind", "--vgdb=no", "--trace-children=yes", "--fair-sched=yes"),
            "--skip-plt=no",  # Zeroing the counts would miss what was skipped.
            "--separate-recs=1",
            *(f"--toggle-collect={function}" for function in _HEAP_SEARCHES),
            "--collect-atstart=yes",  # So they toggle it off.
            *("--dump-line=no", "--compress-strings=no", "--compress-pos=no"),
            *(("--instr-atstart=no",) if self.in_regions else whole),
            f"--log-file={_escaped(folder)}/log.%p",
            f"--callgrind-out-file={_escaped(folder)}/dump.%p",
            *command.words,
        )
        silent = {} if self.in_regions else {"SYCL_BENCH_NO_REGIONS": "1"}
        return with_marks(replace(command.without_loader_log(), words=words)).with_variables(silent)

    def read(self, folder: Path) -> Mapping[str, Counted]:
        dumps: dict[str, list[_Dump]] = defaultdict(list)
        for path in folder.glob("dump.*"):
            if not path.stat().st_size:  # Its process went on to exec, or was killed.
                continue
            dump = _Dump(os.fsdecode(path.read_bytes()))
            path.unlink()
            for name in dump.regions if self.in_regions else [WHOLE_RUN]:
                dumps[name].append(dump)
        return {name: _summed(each) for name, each in dumps.items()}


def _escaped(folder: Path) -> str:
    return str(folder).replace("%", "%%")


def _summed(dumps: Sequence["_Dump"]) -> Counted:
    total = sum(dump.total for dump in dumps)
    measurement = Measurement(total, parts=_LazyParts(dumps))
    left_out = frozenset(name for dump in dumps for name in dump.spinning)
    return Counted({metrics.PROGRAM_INSTRUCTIONS: measurement}, left_out)


class _LazyParts(Mapping[str, float]):
    """Most batches are wanted only for their total, which is a hundred times quicker to read."""

    def __init__(self, dumps: Sequence["_Dump"]) -> None:
        self._dumps = dumps

    @cached_property
    def _parts(self) -> Counter[str]:
        parts: Counter[str] = Counter()
        for dump in self._dumps:
            for function, instructions in dump.counted.items():
                parts[function.name] += instructions
        return +parts

    def __getitem__(self, name: str) -> float:
        return dict.__getitem__(self._parts, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)


class _Call(NamedTuple):
    callee: Function
    times: int
    instructions: int
    """All those under it."""


class _Dump:
    def __init__(self, text: str) -> None:
        if not (total := _TOTAL.search(text, max(len(text) - 100, 0))):
            raise UsageError("callgrind's dump is cut short; is the temporary folder's disk full?")
        label = _LABEL.search(text, 0, 2**16)
        self.regions = set(label[1].split("\t")) if label else set()
        self._text = text
        libraries = (Path(path).name for path in set(_LIBRARY.findall(text)))
        self.spinning = {name.partition(".so")[0] for name in libraries if _SPINNING.match(name)}
        self.total = self.counted.total() if self.spinning else int(total[1])

    @cached_property
    def counted(self) -> Counter[Function]:
        """Each function's own instructions. What spins loses its own, with those of its calls into
        libc and into compiled kernels. Code that it calls back, as a parallel loop's, stays."""
        own: Counter[Function] = Counter()
        calls: dict[Function, list[_Call]] = defaultdict(list)
        for section in self._text.split("\nob=")[1:]:
            library = section.partition("\n")[0]
            for block in section.split("\nfn=")[1:]:
                function = Function(library, block.partition("\n")[0])
                own[function] += sum(map(int, _COST.findall(block)))
                for other, symbol, times, under in _CALL.findall(block):
                    callee = Function(other or library, symbol)
                    calls[function].append(_Call(callee, int(times), int(under)))
                    own[function] -= int(under)
        stubs = {
            function: (made[0].callee, own[function] // max(made[0].times, 1))
            for function, made in calls.items()
            if function.library == NO_LIBRARY and len(made) == 1
            if own[function] <= _STUB_INSTRUCTIONS * made[0].times
        }
        for function in [each for each in own if _spins(each.library)]:
            del own[function]
            for call in calls[function]:
                target, stub_instructions = stubs.get(call.callee, (call.callee, 0))
                if target.library == NO_LIBRARY or _LIBC.match(Path(target.library).name):
                    own[target] -= call.instructions
                elif stub_instructions:
                    own[call.callee] -= stub_instructions * call.times
        return own


@cache
def _spins(library: str) -> bool:
    return bool(_SPINNING.match(Path(library).name))
