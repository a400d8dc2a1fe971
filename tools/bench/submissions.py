"""`gate --base-ref main --metric submissions`, in scratch repositories.

Each program has branches with the same code, a refactoring, and one planted fault each. The C++
program needs icpx 2025.3: give its path in ICPX.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from tools.command import ROOT, sycl_bench

_PROGRAMS = ROOT / "tools/programs/branch"
_GATES, _GATES_A_FAULT = 20, 2

Edits = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Subject:
    source: Path
    options: Sequence[str]
    command: Sequence[str]
    refactoring: Edits
    faults: Mapping[str, Edits]
    prepare: str = "true"


def _edited(text: str, edits: Edits) -> str:
    for old, new in edits:
        assert old in text, old
        text = text.replace(old, new)
    return text


def _trials(subject: Subject) -> None:
    text, file = subject.source.read_text(), Path(subject.source.name)
    options = ("--base-ref=main", "--metric=submissions", "--format=json", *subject.options)
    words = ("gate", *options, f"--prepare={subject.prepare}", "--", *subject.command)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        file.write_text(text)
        identity = "-c user.name=bench -c user.email=bench@example.invalid"
        commit = f"git init -qb main && git add . && git {identity} commit -qm main"
        subprocess.run(f"{commit} && {subject.prepare}", shell=True, check=True)
        profile = ("profile", "--no-measure-costs", *subject.options, "--", *subject.command)
        seconds = statistics.median(sycl_bench(*profile).seconds for _ in range(3))
        print(f"one profiled run: {seconds:.1f} s; the limit is {4 * seconds + 3:.1f} s")

        for name, edits in {
            "same": (),
            "refactored": subject.refactoring,
            **subject.faults,
        }.items():
            file.write_text(_edited(text, edits))
            sycl_bench(*words)  # builds
            count = _GATES_A_FAULT if name in subject.faults else _GATES
            gates = [sycl_bench(*words) for _ in range(count)]
            times = [gate.seconds for gate in gates]
            print(
                f"{name}: exit statuses {dict(Counter(gate.status for gate in gates))}, median "
                f"{statistics.median(times):.1f} s, slowest {max(times):.1f} s",
                flush=True,
            )
            rows = (row for gate in gates for row in json.loads(gate.output)["comparisons"])
            worse = (row for row in rows if row["verdict"] in ("slower", "inconclusive"))
            for line in dict.fromkeys(f"  {row['name']}: {row['reason']}" for row in worse):
                print(line)


def dpnp() -> None:
    update = "    u[1:-1] += change(u)\n"
    _trials(
        Subject(
            _PROGRAMS / "heat.py",
            (),
            (sys.executable, "heat.py"),
            [("-> None:\n", '-> None:\n    """One step."""\n'), ("change", "laplacian")],
            {
                "one launch in a hundred": [("% 1000 == 0", "% 100 == 0")],
                "one wait": [("print(", "u.sycl_queue.wait()\nprint(")],
                "a check in each step": [(update, f"{update}    assert dpnp.isfinite(u).all()\n")],
            },
        )
    )


def cg() -> None:
    edits = [("product", "image"), ("def solve(", "def minimise("), ("= solve(", "= minimise(")]
    _trials(Subject(ROOT / "examples/cg.py", (), (sys.executable, "cg.py"), edits, {}))


def cpp() -> None:
    launch = "h.parallel_for<Scale>"
    build = f"{os.environ.get('ICPX', 'icpx')} -fsycl -O2 -g scale.cpp -o scale"
    _trials(
        Subject(
            _PROGRAMS / "scale.cpp",
            ("--driver=stub", "--runtime=2025.3.3"),
            ("./scale",),
            [("step(", "advance("), ("#include", "// A comment.\n\n#include")],
            {
                "one launch in a hundred": [("index < 100", "index < 101")],
                "one wait": [("  sycl::free", "  queue.wait();\n  sycl::free")],
                "one lost bypass": [(launch, f"sycl::accessor unused(flags, h);\n    {launch}")],
            },
            f"test scale -nt scale.cpp || {build}",
        )
    )


PARTS = (dpnp, cpp, cg)
