"""Profiling a program: run it under the watcher, sum its logs, and estimate what could be saved."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.profiler import coverage
from sycl_bench.profiler.advice import Advised, CallCost, advise, calls_to_time
from sycl_bench.profiler.environment import Watching, prepare
from sycl_bench.profiler.log import SAMPLE_LINK, SKIP_LINK, Log, parse_logs, snapshot
from sycl_bench.profiler.profile import Gap, Problem, Profile, RunPart
from sycl_bench.profiler.program import Program, run_program
from sycl_bench.profiler.samples import read_samples
from sycl_bench.profiler.sites import summed
from sycl_bench.results import Run
from sycl_bench.runtime.binutils import check_tools
from sycl_bench.runtime.find import check_platform
from sycl_bench.runtime.mapped import other_runtimes
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.options import Options

_PROCESSES = 2
_GRACE_SECONDS = 1.0
"""For helpers that end when the program does, such as multiprocessing's resource tracker."""


def watch(
    program: Program,
    options: Options,
    progress: Progress,
    part: RunPart | None = None,
    sample: bool = False,
) -> Profile:
    """With `sample`, the profile also says what the program did outside SYCL's calls."""
    part = part or RunPart()
    with _watching(program, options, progress) as (watching, folder):
        (folder / SKIP_LINK).symlink_to(str(part.skip))
        if sample:
            (folder / SAMPLE_LINK).symlink_to("yes")
        ended = run_program(replace(program, environment=watching.environment))
        ended = replace(ended, part=part, driver=options.driver)
        return _read(ended, watching, folder)


def status_under_profiler(program: Program, options: Options, progress: Progress) -> int:
    """For a program that reads its own counts."""
    with _watching(program, options, progress) as (watching, _):
        return run_program(replace(program, environment=watching.environment)).status


@contextmanager
def _watching(
    program: Program, options: Options, progress: Progress
) -> Iterator[tuple[Watching, Path]]:
    check_platform()
    program.executable()
    check_tools()
    with tempfile.TemporaryDirectory(prefix="sycl-bench-", ignore_cleanup_errors=True) as name:
        yield prepare(program, options, Path(name), progress.tell), Path(name)


def _read(ended: Profile, watching: Watching, folder: Path) -> Profile:
    deadline = time.monotonic() + _GRACE_SECONDS
    while (running := coverage.survivors(folder)) and time.monotonic() < deadline:
        time.sleep(0.05)
    logs = parse_logs(snapshot(folder))
    runtimes = tuple(dict.fromkeys(path for log in logs for path in log.runtimes))
    omissions = (
        *ended.omissions,
        *([Problem(Gap.OUTLIVED, tuple(running))] if running else []),
        *coverage.unreached(ended.command[0], logs, folder, watching.environment),
    )
    problems = coverage.problems(logs, folder, watching.watcher)
    if watching.chosen_lib:
        others = other_runtimes(runtimes, watching.chosen_lib)
        problems += (Problem(Gap.OTHER_RUNTIME, (path,)) for path in others)
    ended = replace(ended, runtimes=runtimes, omissions=omissions, problems=tuple(problems))
    if problems:
        return ended
    direct = all(coverage.has_direct_kernels(path, watching.watcher) for path in runtimes)
    return summed(replace(ended, has_direct_kernels=direct), logs, read_samples(folder))


def by_region(watching: Watching, folder: Path) -> tuple[list[Problem], dict[str, Profile]]:
    """For a program that ran in `watching.environment`: a profile of each outermost region."""
    logs = parse_logs(snapshot(folder))
    records = defaultdict(list)
    for record in (record for log in logs for record in log.records if record.regions):
        records[record.regions[0]].append(record)
    ended = Profile(command=(), status=0, signal=None, seconds=0)
    profiles = {
        name: summed(replace(ended, part=RunPart(name)), [Log(records=tuple(own))])
        for name, own in records.items()
    }
    return coverage.problems(logs, folder, watching.watcher), profiles


def with_advice(
    profile: Profile, options: Options, may_measure: bool, progress: Progress
) -> Advised:
    """If timing our own cases fails or is interrupted, only the estimates from them are lost."""
    plain = Advised(profile, advise(profile, {}))
    calls = calls_to_time(profile)
    if not (calls and may_measure):
        return plain
    progress.tell("Timing each route on this machine, for the estimates; Ctrl-C skips this")
    options = _with_runtime_of(profile, options)
    try:
        run = _time_on_device_of(profile, calls, options)
    except UsageError as error:
        return replace(plain, costs_error=str(error))
    except KeyboardInterrupt:
        return plain
    costs = {
        str(row.params["call"]): CallCost(row.value, row.route if options.runtime else None)
        for row in run.rows
    }
    return Advised(profile, advise(profile, costs), run.system.device)


def _with_runtime_of(profile: Profile, options: Options) -> Options:
    """With the program's own runtime if that has headers, or else the bundled one."""
    prefix = Path(profile.runtimes[0]).parent.parent
    has_headers = (prefix / "include/sycl/sycl.hpp").exists()
    return replace(options, runtime=str(prefix) if has_headers else None)


def _time_on_device_of(profile: Profile, calls: Collection[str], options: Options) -> Run:
    """Among several devices of one type, the program's is known by its name."""
    if profile.device is None:
        raise UsageError("the program's device is not known")
    index, device = count(1), profile.device.filter
    while True:  # until a filter matches no device, which is an error
        run = _time_routes(calls, replace(options, device=device))
        if run.system.device.strip() == profile.device.name.strip():
            return run
        device = f"{profile.device.filter}:{next(index)}"


def _time_routes(calls: Collection[str], options: Options) -> Run:
    # Most profiles need none of this, and it is slow to import.
    from sycl_bench.suite.cases.api import API_CASE
    from sycl_bench.suite.cases.selection import Selection, expand
    from sycl_bench.suite.run import Plan, measure

    rows = expand([Selection(API_CASE, {"in_order": True}, {"call": tuple(sorted(calls))})]).rows
    return measure(options, rows, Plan(seed=0, processes=_PROCESSES), Progress(quiet=True))
