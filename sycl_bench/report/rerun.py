"""The arguments that make a benchmark tool run only the rows that need another attempt."""

import re
import shlex
from collections import defaultdict
from dataclasses import dataclass

from sycl_bench.judge.evidence import ANOTHER_ATTEMPT
from sycl_bench.judge.verdicts import Outcome, Verdict
from sycl_bench.results import OUR_TOOL

_DUPLICATE_NUMBER = re.compile(r" #\d+$")
_SPECIAL_IN_REGEX = re.compile(r"[.\[\]()*+?{}|^$\\]")


@dataclass(frozen=True)
class Rerun:
    """The fields are the keys of the JSON output."""

    program: str
    arguments: tuple[str, ...]

    @property
    def line(self) -> str:
        return f"{self.program} {shlex.join(self.arguments)}"


def reruns(outcome: Outcome) -> tuple[Rerun, ...]:
    """Empty unless another attempt is wanted, and every undecided row's tool can choose rows."""
    undecided = [row for row in outcome.comparisons if row.verdict is Verdict.INCONCLUSIVE]
    if not any(reason.remedy == ANOTHER_ATTEMPT for row in undecided for reason in row.reasons):
        return ()
    names: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for row in undecided:
        if row.pair is None:
            return ()
        run = row.pair.head_run
        name = (row.id.full_name or row.id.name).removeprefix(f"{run.program}::")
        names[run.tool, run.program][_DUPLICATE_NUMBER.sub("", name)] = None
    found = [_rerun(tool, program, list(own)) for (tool, program), own in names.items()]
    return tuple(filter(None, found)) if all(found) else ()


def _rerun(tool: str, program: str, names: list[str]) -> Rerun | None:
    if tool == OUR_TOOL:
        return Rerun("sycl-bench run", tuple(word for name in names for word in ("--only", name)))
    if tool == "pytest-benchmark":
        return Rerun("pytest", tuple(names))
    if tool == "Google Benchmark":
        choices = "|".join(_SPECIAL_IN_REGEX.sub(r"\\\g<0>", name) for name in names)
        return Rerun(program or "PROGRAM", (f"--benchmark_filter=^({choices})$",))
    return None
