"""The gate on commands: a rare fault, and the bias between two copies of a program."""

import shlex
import tempfile
from pathlib import Path

from sycl_bench.report import units
from sycl_bench.runtime.find import default_runtime
from sycl_bench.suite.modules import COUNT_SPIRV
from tools.bench.calibrate import copies
from tools.bench.calibrate.gates import gate, row_of, tally
from tools.bench.stability.harness import BARE_LOOP, build_program
from tools.command import LEVEL_ZERO_STUB

_REPORT = """xargs printf '[{"name": "loop", "unit": "s", "value": %s}]' > {output}"""
_PAIRS = 200


def _commands(base: str, head: str) -> list[str]:
    """Each script prints one time."""
    scripts = {"base": base, "head": head}
    return [
        f"--{side}-command={shlex.join(['bash', '-c', f'{script} | {_REPORT}'])}"
        for side, script in scripts.items()
    ]


def rare_fault() -> None:
    usual = "echo $((1000 + RANDOM % 20))"
    sides = _commands(usual, f"{usual}e$((RANDOM % 10 == 0))")
    tally("10 times slower in a tenth of its runs", [gate(*sides) for _ in range(20)])


def program_copies() -> None:
    """A command gets no private copy of its code, as a worker does, but new pages for it."""
    program = build_program(BARE_LOOP, default_runtime())

    def median_of(loop: Path) -> str:
        words = shlex.join(["taskset", "-c", "0", str(loop), str(COUNT_SPIRV), "any"])
        return f"printf 'h%.0s' {{1..201}} | {words} | sort -g | sed -n 101p"

    def show(label: str, *arguments: str) -> None:
        options = (*LEVEL_ZERO_STUB, f"--min-pairs={_PAIRS}", "--budget=0.1", "--threshold=0")
        row = row_of(gate(*options, f"--runtime={default_runtime().prefix}", *arguments), "loop")
        print(f"{label}: {units.ratio(row['ratio'], row['ci'])}", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        by_cp, in_blocks = Path(folder, "a"), Path(folder, "b")
        copies.copy_file(program, by_cp, in_small_blocks=False)
        copies.copy_file(program, in_blocks, in_small_blocks=True)
        show("one file", *_commands(median_of(by_cp), median_of(by_cp)))
        show("two copies of the program", *_commands(median_of(by_cp), median_of(in_blocks)))
        for sides in copies.arrangements()[::2]:
            show("two copies of its runtime", *sides, *_commands(*[median_of(by_cp)] * 2))
