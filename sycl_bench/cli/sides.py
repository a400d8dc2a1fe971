"""From each side's request to the workers or the commands that measure it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sycl_bench.cli.options import Request
from sycl_bench.errors import UsageError
from sycl_bench.live.subjects.cases import Cases
from sycl_bench.results import FLAGS, RowId
from sycl_bench.runtime.libraries import LibraryError
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.cases.case import PlannedRow
from sycl_bench.suite.counting.callgrind import find_valgrind
from sycl_bench.suite.options import DEFAULT_TIMEOUT_SECONDS
from sycl_bench.suite.run import Plan
from sycl_bench.suite.workers.adapters import check_differences_in_use
from sycl_bench.suite.workers.side import WorkerSide
from sycl_bench.suite.workers.testbed import Testbed


def worker_sides(
    sides: Sequence[Request], plan: Plan, quick_timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
) -> Cases:
    """The last side is head, whose rows the others follow."""
    *earlier, head = sides
    differing = [flag for flag in FLAGS if len({side.own_flags.get(flag) for side in sides}) > 1]
    if differing and head.shard:
        raise UsageError("--shard needs the same rows on both sides; split by --case or --flag")
    if plan.metric.exact:
        find_valgrind()
    rows = [*(_partners(side, head, differing) for side in earlier), head.expansion().rows]
    options = [side.options(quick_timeout_seconds) for side in sides]
    recorders = []
    for side, own_options, own_rows in zip(sides, options, rows, strict=True):
        with naming_side(side.side):
            recorders.append(WorkerSide(own_options, own_rows, Progress()))
    if not differing:
        check_sides_differ([recorder.testbed for recorder in recorders])
    return Cases(recorders, plan, differing)


@contextmanager
def naming_side(side: str) -> Iterator[None]:
    try:
        yield
    except LibraryError as error:
        raise UsageError(f"{side}: {error}") from error


def check_sides_differ(testbeds: Sequence[Testbed]) -> None:
    """Refuse sides whose only difference is an adapter that does not serve the device."""
    setups = {
        (each.loop_build, each.options.driver, frozenset(each.options.variables.items()))
        for each in testbeds
    }
    if len(setups) == 1:
        check_differences_in_use([each.system for each in testbeds])


def _partners(base: Request, head: Request, differing: Sequence[str]) -> Sequence[PlannedRow]:
    """Patterns go by head's names, so a row of base is measured if its partner in head is."""
    partnered = {row.id.without(differing) for row in head.whole.rows}
    wanted = {row.id.without(differing) for row in head.expansion().rows}

    def is_wanted(row: RowId) -> bool:
        key = row.without(differing)
        return key in wanted if key in partnered else base.rows.chooses(row)

    return [row for row in base.whole.rows if is_wanted(row.id)]
