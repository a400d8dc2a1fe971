"""Counting instructions with valgrind's callgrind, and reading what it dumps."""

import re
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.model import Counts

_DUMP = "callgrind.out"
_NAME_LENGTH = 160
# The Unified Runtime is part of libsycl in some releases and libur_* in others.
_OWNERS = (
    ("runtime", re.compile(r"libsycl|libur_|libumf|libxpti")),
    ("headers", re.compile(r"module\.so")),
    ("libc", re.compile(r"lib(c|m|dl|pthread|gcc_s|stdc\+\+)[.-]|ld-|vgpreload|\?\?\?")),
)
_ALLOCATES = re.compile(
    r"(__libc_)?(malloc|calloc|realloc|memalign|aligned_alloc|posix_memalign)\b|operator new"
)
_LOCKS = re.compile(r"_*pthread_(mutex|rwlock|spin)_(try|timed|clock)?(rd|wr)?lock")


def find_valgrind() -> str:
    if program := shutil.which("valgrind"):
        return program
    raise UsageError(
        "--metric instructions needs valgrind; install it (Debian and Ubuntu: apt install valgrind)"
    )


def valgrind_command(scratch: Path) -> list[str]:
    return [
        find_valgrind(),
        "--tool=callgrind",
        "--quiet",
        "--vgdb=no",
        "--instr-atstart=no",
        "--separate-threads=yes",
        "--compress-strings=no",
        "--compress-pos=no",
        f"--callgrind-out-file={scratch / _DUMP}",
    ]


def take_counts(scratch: Path, submissions: int) -> Counts:
    """Read and remove the dumps in `scratch`."""
    lines: list[str] = []
    for dump in scratch.glob(f"{_DUMP}.*"):
        lines += dump.read_text(errors="replace").splitlines()
        dump.unlink()
    return parse_counts(lines, submissions)


def parse_counts(lines: Iterable[str], submissions: int) -> Counts:
    """Sum self costs by owner. What is neither runtime, headers nor libc counts as driver."""
    totals: Counter[str] = Counter()
    functions: Counter[str] = Counter()
    calls: Counter[str] = Counter()
    # A call through .plt.sec shows as a call to a nameless stub, which then calls the function.
    stub_targets: dict[str, str] = {}
    owner, function, callee, after_call = "driver", "", "", False
    for line in lines:
        key, _, value = line.partition("=")
        if key == "ob":
            library = Path(value).name
            owner = next((name for name, pattern in _OWNERS if pattern.match(library)), "driver")
        elif key == "fn":
            function = _short_name(value)
        elif key == "cfn":
            callee = value
        elif key == "calls":
            after_call = True  # the next line is the callee's inclusive cost
            if owner in ("runtime", "headers"):
                calls[callee] += int(value.split()[0])
            elif owner == "libc" and function.startswith("0x"):
                stub_targets[function] = callee
        elif line[:1].isdigit():
            if not after_call and len(fields := line.split()) > 1:
                totals[owner] += int(fields[1])
                if owner == "runtime":
                    functions[function] += int(fields[1])
            after_call = False

    for name, count in calls.items():
        target = stub_targets.get(name, name)
        totals["allocations"] += count * bool(_ALLOCATES.match(target))
        totals["locks"] += count * bool(_LOCKS.match(target))

    figures = ("runtime", "headers", "driver", "libc", "allocations", "locks")
    listed = ((name, cost) for name, cost in functions.most_common() if cost >= submissions)
    return Counts(
        **{name: totals[name] / submissions for name in figures},
        functions={name: cost / submissions for name, cost in listed},
    )


def _short_name(function: str) -> str:
    """Without its parameters, so that a function keeps its name when its signature changes."""
    name = function.replace("(anonymous namespace)::", "").replace("sycl::_V1::", "")
    return re.split(r"(?<!operator)\(|'\d+$| \[clone", name)[0][:_NAME_LENGTH]
