"""The gate on commands: a rare fault, and two builds of one program."""

import shlex
from itertools import permutations

from sycl_bench.runtime.find import default_runtime
from sycl_bench.suite.modules import COUNT_SPIRV
from tools.bench.calibrate.builds import shuffled
from tools.bench.calibrate.gates import gate, tally
from tools.command import LEVEL_ZERO_STUB
from tools.programs import BARE_LOOP, build_program

_REPORT = """xargs printf '[{"name": "loop", "unit": "s", "value": %s}]' > {output}"""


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


def program_layouts() -> None:
    """Two plain commands: one launch loop, linked in two orders."""
    runtime = default_runtime()

    def median_of(seed: int) -> str:
        loop = build_program(BARE_LOOP, runtime, *shuffled(seed), name=f"loop-{seed}")
        words = shlex.join(["taskset", "-c", "0", str(loop), str(COUNT_SPIRV), "any"])
        return f"printf 'h%.0s' {{1..201}} | {words} | sort -g | sed -n 101p"

    options = (*LEVEL_ZERO_STUB, f"--runtime={runtime.prefix}")
    finished = [gate(*options, *_commands(*s)) for s in permutations(map(median_of, (1, 2, 3)), 2)]
    tally("a relinked program", finished, "loop")
