"""Profiling a program: run it under the watcher, sum its logs, and estimate what could be saved."""

import tempfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.judge.advice import advise, kinds_to_time
from sycl_bench.measure.options import Options
from sycl_bench.measure.profile.environment import prepare, with_stub_device
from sycl_bench.measure.profile.log import read_logs
from sycl_bench.measure.profile.program import check_runnable, is_running, run_program
from sycl_bench.measure.profile.sites import summed
from sycl_bench.measure.profile.symbols import check_tools
from sycl_bench.measure.progress import Progress
from sycl_bench.model import Run
from sycl_bench.model.profile import Advised, Gap, Kind, Problem, Profile
from sycl_bench.runtime.find import check_platform

_CASES = {Kind.KERNEL: "kernel", Kind.COPY: "memcpy"}
_PROCESSES = 2


def watch(command: Sequence[str], options: Options, progress: Progress) -> Profile:
    check_platform()
    check_runnable(command[0])
    check_tools()
    with tempfile.TemporaryDirectory(prefix="sycl-bench-", ignore_cleanup_errors=True) as folder:
        watching = prepare(command[0], with_stub_device(options), Path(folder), progress.tell)
        ended = run_program(command, watching.environment)
        logs = read_logs(Path(folder))
    still_running = len({log.process for log in logs if is_running(log.process)})
    ended = replace(ended, stubbed=options.stubbed, still_running=still_running)
    if watching.chosen_lib:
        chosen = {str(path.resolve()) for path in watching.chosen_lib.glob("libsycl*.so*")}
        if others := [path for log in logs for path in log.runtimes if path not in chosen]:
            return replace(ended, problems=(Problem(Gap.OTHER_RUNTIME, (others[0],)),))
    return summed(ended, logs, watching.watcher)


def with_advice(
    profile: Profile, options: Options, may_measure: bool, progress: Progress
) -> Advised:
    """Trouble with timing our own cases, or Ctrl-C, costs only the estimates that need them."""
    plain = Advised(profile, advise(profile, {}))
    kinds = kinds_to_time(profile)
    if not (kinds and may_measure):
        return plain
    progress.tell("Timing each route on this machine, for the estimates; Ctrl-C skips this")
    try:
        run = _time_routes(kinds, _with_runtime_of(profile, with_stub_device(options)))
    except UsageError as error:
        return replace(plain, costs_error=str(error))
    except KeyboardInterrupt:
        return plain
    kind_of = {name: kind for kind, name in _CASES.items()}
    costs = {(kind_of[row.id.family], row.route): row.value for row in run.rows if row.route}
    return Advised(profile, advise(profile, costs), run.system.device)


def _with_runtime_of(profile: Profile, options: Options) -> Options:
    """The program's own if that has headers, and a direct path to price. Else the bundled one."""
    prefix = Path(profile.runtimes[0]).parent.parent
    has_headers = (prefix / "include/sycl/sycl.hpp").exists()
    return replace(
        options, runtime=str(prefix) if has_headers and profile.has_direct_kernels else None
    )


def _time_routes(kinds: Collection[Kind], options: Options) -> Run:
    # Most profiles need none of this, and it is slow to import.
    from sycl_bench.cases.catalogue import CATALOGUE
    from sycl_bench.cases.expand import Selection, expand
    from sycl_bench.workflows.run import Plan, measure

    flags = {"in_order": True, "events": True}
    rows = expand(Selection(CATALOGUE[_CASES[kind]], flags) for kind in sorted(kinds)).rows
    return measure(options, rows, Plan(seed=0, processes=_PROCESSES), Progress(quiet=True))
