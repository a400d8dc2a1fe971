"""What a launch costs above Intel's driver on each GPU family, and how gates do there."""

import tempfile
from collections import Counter
from pathlib import Path

from sycl_bench.report import units
from sycl_bench.results import metrics
from sycl_bench.suite.backends.intel_driver import FAMILIES
from sycl_bench.suite.counting.dump import parse_counts
from sycl_bench.suite.modules import INTERPOSER_FILE
from tools.bench.calibrate.gates import gates, tally
from tools.command import DIRECT, HANDLER, LEVEL_ZERO_STUB, paired_ratio, rows, run

_INTEL = "--driver=intel"
_ONE_OF_EACH_PATH = ("bmg", "pvc", "mtl")
_WITH_EVENT = DIRECT.replace("events=off", "events=on")
_IN_ORDER = ("--case=floor", "--case=kernel", "--flag=in_order=on,scheduler_bypass=on")


def families() -> None:
    """The table of docs/level-zero.md."""
    targets = {
        **{gpu: (_INTEL, f"--gpu={gpu}") for gpu in FAMILIES},
        "stub-v2": LEVEL_ZERO_STUB,
        "stub-v1": LEVEL_ZERO_STUB,
    }
    print(
        "family | adapter, lists | floor | direct | handler | direct / handler | no event / event"
    )
    for name, target in targets.items():
        variables = {"SYCL_UR_USE_LEVEL_ZERO_V2": "0"} if name == "stub-v1" else {}
        result, _ = run(name, *target, *_IN_ORDER, "--processes=20", variables=variables)
        direct, handler, with_event = (rows(result)[row] for row in (DIRECT, HANDLER, _WITH_EVENT))
        floor = next(row for row in result.rows if row.id.is_floor)
        print(
            name,
            f"{result.system.adapter}, {result.system.command_lists}",
            *(units.seconds(row.value) for row in (floor, direct, handler)),
            *(paired_ratio(direct.samples(), row.samples()) for row in (handler, with_event)),
            sep=" | ",
            flush=True,
        )


def leak() -> None:
    soak = ("--case=soak", "--flag=no_handler=on,in_order=on", "--processes=1")
    for gpu in FAMILIES:
        result, _ = run(f"soak-{gpu}", _INTEL, f"--gpu={gpu}", *soak)
        for row in result.rows:
            print(f"{gpu} {row.name}: {row.figures[metrics.figure('growth_bytes')]:.2f} B a launch")
        for failure in result.failures:
            print(f"{gpu} {failure.name}: {failure.message}", flush=True)


def interposer() -> None:
    """The instructions that our interposer adds to a launch. They are timed, and in no count."""
    for gpu in _ONE_OF_EACH_PATH:
        with tempfile.TemporaryDirectory() as folder:
            counting = ("--metric=instructions", f"--only={DIRECT}", f"--keep-callgrind={folder}")
            result, _ = run(f"interposer-{gpu}", _INTEL, f"--gpu={gpu}", *counting)
            dump = next(Path(folder).rglob("*kernel*")).read_text()
        without, with_interposer = (
            parse_counts(text, 1)[metrics.DRIVER].value
            for text in (dump, dump.replace(INTERPOSER_FILE, "counted_as_driver"))
        )
        counts = {m: each.value for m, each in rows(result)[DIRECT].measurements.items()}
        own = counts[metrics.DRIVER] * (with_interposer / without - 1)
        whole = own + sum(counts[m] for m in (metrics.INSTRUCTIONS, metrics.DRIVER, metrics.LIBC))
        print(
            f"{gpu}: driver {counts[metrics.DRIVER]:,.0f}, interposer {own:.0f}, {own / whole:.1%}"
        )


def timed_gates() -> None:
    gates(1, _INTEL)  # This fills the cache of builds.
    tally("same code", gates(20, _INTEL))


def full() -> None:
    for gpu in _ONE_OF_EACH_PATH:
        result, finished = run(f"full-{gpu}", _INTEL, f"--gpu={gpu}", "--config=full")
        print(f"{gpu}: {len(result.rows)} rows in {finished.seconds:.0f} s")
        for failure in result.failures:
            print(f"  {failure.name}: {failure.status}: {failure.message}")
        for reason, count in Counter(skip.message for skip in result.skipped).items():
            print(f"  {count} skipped: {reason}", flush=True)


PARTS = (families, leak, interposer, timed_gates, full)
