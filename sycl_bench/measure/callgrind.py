"""Counting instructions with valgrind's callgrind, and reading what it dumps."""

import hashlib
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.files import write_atomically
from sycl_bench.model import Measurement, Metric, metrics
from sycl_bench.model.run import with_total
from sycl_bench.native.module import MODULE_FILE

_DUMP = "callgrind.out"
_NAME_LENGTH = 160
_FILE_NAME_LENGTH = 180
# The Unified Runtime is part of libsycl in some releases and libur_* in others.
_OWNERS = (
    (metrics.RUNTIME, re.compile(r"libsycl|libur_|libumf|libxpti")),
    (metrics.HEADERS, re.compile(re.escape(MODULE_FILE))),
    (metrics.LIBC, re.compile(r"lib(c|m|dl|pthread|gcc_s|stdc\+\+)[.-]|ld-|vgpreload|\?\?\?")),
)
_OURS = (metrics.RUNTIME, metrics.HEADERS)
_CALL_KINDS = {
    metrics.ALLOCATIONS: re.compile(
        r"(__libc_)?(malloc|calloc|realloc|memalign|aligned_alloc|posix_memalign)\b|operator new"
    ),
    metrics.LOCKS: re.compile(r"_*pthread_(mutex|rwlock|spin)_(try|timed|clock)?(rd|wr)?lock"),
}
_COLUMNS = {"positions": "line", "events": "Ir"}


@dataclass(frozen=True)
class _Function:
    owner: Metric
    name: str

    @property
    def is_stub(self) -> bool:
        """A call through .plt.sec shows as a call to a nameless stub, which calls the function."""
        return self.owner == metrics.LIBC and self.name.startswith("0x")


@dataclass(frozen=True)
class _Cost:
    """A function's own instructions, or with a `callee` all those under its calls of that."""

    function: _Function
    instructions: int
    callee: _Function | None = None
    calls: int = 0


def find_valgrind() -> str:
    if program := shutil.which("valgrind"):
        return program
    raise UsageError(
        "--metric instructions needs valgrind; install it (Debian and Ubuntu: apt install valgrind)"
    )


def valgrind_command(scratch: Path) -> list[str]:
    return [
        find_valgrind(),
        "--command-line-only=yes",  # VALGRIND_OPTS and .valgrindrc could change what is counted
        "--tool=callgrind",
        "--quiet",
        "--vgdb=no",
        "--instr-atstart=no",
        "--separate-threads=yes",
        "--compress-strings=no",
        "--compress-pos=no",
        f"--callgrind-out-file={scratch / _DUMP}",
    ]


def kept_path(folder: Path | None, row_name: str) -> Path | None:
    """KCachegrind offers the files whose names begin with `callgrind.out`."""
    if folder is None:
        return None
    plain = row_name.replace("[", ".").removesuffix("]")
    name = re.sub(r"[^\w=,.-]", "_", plain, flags=re.ASCII)[:_FILE_NAME_LENGTH]
    if name != plain:
        name += "." + hashlib.sha256(row_name.encode(errors="replace")).hexdigest()[:8]
    return folder / f"{_DUMP}.{name}"


def take_counts(
    scratch: Path, submissions: int, keep_as: Path | None = None
) -> dict[Metric, Measurement]:
    """Read and remove the dumps in `scratch`, of which each submitting thread leaves one."""
    lines: list[str] = []
    for index, dump in enumerate(sorted(scratch.glob(f"{_DUMP}.*"))):
        text = dump.read_text(errors="replace")
        dump.unlink()
        if "\ntotals:" not in text:
            raise UsageError(
                f"callgrind's dump is cut short; is the disk of {scratch.parent} full?"
            )
        if keep_as:
            write_atomically(Path(f"{keep_as}-{index + 1}") if index else keep_as, text)
        lines += text.splitlines()
    if not lines:
        raise UsageError(f"callgrind wrote no dump; is the disk of {scratch.parent} full?")
    return parse_counts(lines, submissions)


def parse_counts(lines: Iterable[str], submissions: int) -> dict[Metric, Measurement]:
    """Sum self costs by owner. What is neither runtime, headers nor libc counts as driver."""
    costs = list(_costs(lines))
    stub_targets = {c.function: c.callee for c in costs if c.callee and c.function.is_stub}
    totals: Counter[Metric] = Counter()
    functions: dict[Metric, Counter[str]] = defaultdict(Counter)
    for cost in costs:
        owner = cost.function.owner
        if cost.callee is None:
            totals[owner] += cost.instructions
            if owner in _OURS:
                functions[owner][_short_name(cost.function.name)] += cost.instructions
        elif owner in _OURS:
            target = stub_targets.get(cost.callee, cost.callee)
            if target.owner == metrics.LIBC:
                totals[metrics.RUNTIME_LIBC] += cost.instructions
            for kind, pattern in _CALL_KINDS.items():
                if pattern.match(target.name):
                    totals[kind] += cost.calls

    def measurement(metric: Metric) -> Measurement:
        listed = (each for each in functions[metric].most_common() if each[1] >= submissions)
        parts = {name: instructions / submissions for name, instructions in listed}
        return Measurement(totals[metric] / submissions, parts=parts)

    return with_total({metric: measurement(metric) for metric in metrics.COUNTS})


def _costs(lines: Iterable[str]) -> Iterator[_Cost]:
    owner = metrics.DRIVER
    function = callee = _Function(owner, "")
    callee_owner: Metric | None = None
    calls: int | None = None
    for line in lines:
        key, _, value = line.partition("=")
        if line[:1].isdigit():
            instructions = sum(map(int, line.split()[1:]))
            if calls is None:
                yield _Cost(function, instructions)
            else:
                yield _Cost(function, instructions, callee, calls)
            calls = callee_owner = None
        elif key == "ob":
            owner = _owner(value)
        elif key == "fn":
            function = _Function(owner, value)
        elif key == "cob":
            callee_owner = _owner(value)
        elif key == "cfn":
            callee = _Function(callee_owner or owner, value)
        elif key == "calls":
            calls = int(value.split()[0])
        else:
            _check_columns(line)


def _check_columns(line: str) -> None:
    key, _, value = line.partition(":")
    if key in _COLUMNS and value.strip() != _COLUMNS[key]:
        raise UsageError(f"callgrind's dump has '{line}' in place of '{key}: {_COLUMNS[key]}'")


def _owner(path: str) -> Metric:
    library = Path(path).name
    return next((owner for owner, pattern in _OWNERS if pattern.match(library)), metrics.DRIVER)


def _short_name(function: str) -> str:
    """Without its parameters, so that a function keeps its name when its signature changes."""
    name = function.replace("(anonymous namespace)::", "").replace("sycl::_V1::", "")
    return re.split(r"(?<!operator)\(|'\d+$| \[clone", name)[0][:_NAME_LENGTH]
