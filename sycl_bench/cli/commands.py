"""Each command's summary and examples, kept here so that `--help` imports no command."""

from dataclasses import dataclass
from enum import StrEnum


class Purpose(StrEnum):
    MEASURE = "Measure"
    JUDGE = "Judge and report"
    SET_UP = "Set up"


@dataclass(frozen=True)
class CommandHelp:
    """The command's code is `command`, a function or a Typer group, in the module of its name."""

    purpose: Purpose
    summary: str
    examples: tuple[str, ...]
    """What follows `sycl-bench` and the command's name."""


COMMANDS = {
    "run": CommandHelp(
        Purpose.MEASURE,
        "Measure what a submission costs by each route.",
        (
            "--config quick",
            "--flag in_order=on --param batch=1,10 -o run.json",
            "--device level_zero:gpu --driver stub --format csv",
        ),
    ),
    "routes": CommandHelp(
        Purpose.MEASURE,
        "Show the route and cost of every way to submit.",
        ("", "--flag in_order=on --format json", "--runtime 2026.0.0 --driver intel"),
    ),
    "list": CommandHelp(
        Purpose.MEASURE,
        "Show the rows that run would measure, and their axes.",
        ("--config full", "--only 'kernel[no_handler=on,*'"),
    ),
    "profile": CommandHelp(
        Purpose.MEASURE,
        "Show which submissions of any program miss the fast path.",
        ("-- python solver.py", "-o profile.html -- ./solver 1024", "--driver stub -- ./solver"),
    ),
    "tune": CommandHelp(
        Purpose.MEASURE,
        "Find the cheapest way to submit a case.",
        ("--case pipeline --budget 60 -o winner.toml",),
    ),
    "trace": CommandHelp(
        Purpose.MEASURE,
        "Write a batch of each row as a Chrome trace.",
        ("--flag in_order=on -o trace.json",),
    ),
    "gate": CommandHelp(
        Purpose.JUDGE,
        "Fail if head is slower than base.",
        (
            "--base-runtime 2026.0.0 --config quick",
            "--base-runtime 2026.1.2 --metric route",
            "--driver intel --head-library build/lib/libur_adapter_level_zero_v2.so",
            "--base-ref main --pytest -- pytest benchmarks",
            "--base-ref main --metric submissions -- python solve.py",
            "--head-cxxflags=-DFAST_PATH --metric instructions",
            "--base-command 'old/bench -o {output}' --head-command 'new/bench -o {output}'",
            "base.json head.json --config rows.toml --junit gate.xml",
            "--history nightly/ head.json --only '*SubmitKernel*'",
        ),
    ),
    "sweep": CommandHelp(
        Purpose.JUDGE,
        "Find the runtime at which each row changed.",
        (
            "2026.0.0 2026.1.2 2026.2.0 2026.2.1 --config quick --metric instructions",
            "build-old build-mid build-new --driver stub -o runs/",
        ),
    ),
    "compare": CommandHelp(
        Purpose.JUDGE,
        "Compare two saved runs, or one run by a flag.",
        ("base.json head.json --format markdown", "0001 0002", "run.json --by no_handler"),
    ),
    "history": CommandHelp(
        Purpose.JUDGE,
        "Find the runs at which each benchmark changed.",
        ("nightly/ --only '*SubmitKernel*'",),
    ),
    "report": CommandHelp(
        Purpose.JUDGE,
        "Write an HTML page of a run, a pair or a history.",
        ("run.json -o run.html", "base.json head.json -o change.html"),
    ),
    "doctor": CommandHelp(
        Purpose.SET_UP,
        "Check what is installed, and say how to fix it.",
        ("", "--device level_zero:gpu --driver stub"),
    ),
    "export": CommandHelp(
        Purpose.SET_UP,
        "Export a numba-dpex kernel as SPIR-V.",
        ("kernels.py scale --arg 'float32[:]' --arg float32 -o scale.spv",),
    ),
    "cache": CommandHelp(
        Purpose.SET_UP,
        "List, fill or clear the cache of builds and runtimes.",
        ("list", "add 2026.0.0", "clear"),
    ),
}
