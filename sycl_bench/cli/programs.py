"""From each side's request to its command, in its tree and on its device, runtime and driver."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from sycl_bench.cli.options import Request
from sycl_bench.cli.sides import check_sides_differ, naming_side
from sycl_bench.errors import UsageError
from sycl_bench.files import write_atomically
from sycl_bench.live.budget import Limits
from sycl_bench.live.command import OUTPUT, Command
from sycl_bench.live.instruments import Instrument, ResultFile, SubmissionCounter, WallClock
from sycl_bench.live.loaded import LoadedCode
from sycl_bench.live.loop import Loop
from sycl_bench.live.meters import Meter
from sycl_bench.live.meters.instructions import InstructionMeter
from sycl_bench.live.meters.submissions import SubmissionMeter
from sycl_bench.live.subjects import Subject
from sycl_bench.live.subjects.commands import Commands
from sycl_bench.live.subjects.pytest_suites import PytestSuites
from sycl_bench.live.trees.audit import Audit
from sycl_bench.live.trees.origins import ImportedModule
from sycl_bench.live.trees.tree import Tree
from sycl_bench.profiler.environment import (
    chosen_runtime,
    on_target,
    required_lib,
    with_stub_device,
)
from sycl_bench.profiler.program import Program
from sycl_bench.results import Run, metrics
from sycl_bench.runtime.environment import SELECTOR, driver_variables
from sycl_bench.runtime.find import Runtime, embedded_driver
from sycl_bench.runtime.libraries import check_replacements_loaded
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.options import DEFAULT_TIMEOUT_SECONDS, Options
from sycl_bench.suite.workers.adapters import FORCE_LOAD, SEARCH_PATH
from sycl_bench.suite.workers.testbed import Testbed

_INSTRUCTIONS, _SUBMISSIONS = metrics.INSTRUCTIONS.name, metrics.SUBMISSIONS.name
_ADAPTER_SETTINGS = ("UR_ADAPTERS_", "SYCL_UR_", SELECTOR)


class Method(NamedTuple):
    in_pytest: bool
    counted: str | None
    """What is counted in place of the time, as `--metric` names it."""

    @classmethod
    def chosen(cls, head: Request, pytest: bool, metric: str | None) -> "Method":
        """A command that writes results may have figures of its own with these names."""
        is_count = metric in (_INSTRUCTIONS, _SUBMISSIONS)
        return cls(pytest, metric if is_count and OUTPUT not in (head.own.command or "") else None)


@dataclass
class _LoadedLibraries(LoadedCode):
    """It also checks that a run has loaded the libraries that replace the runtime's."""

    runtime: Runtime | None = None

    def take_new(self, has_run: bool) -> tuple[set[Path], set[ImportedModule]]:
        binaries, modules = super().take_new(has_run)
        if self.runtime and has_run and binaries:
            with naming_side(self.side):
                check_replacements_loaded(self.runtime, sorted(self.files))
        return binaries, modules


def command_sampling(
    base: Request,
    head: Request,
    method: Method,
    limits: Limits,
    audit: Audit | None,
    stack: ExitStack,
) -> Loop:
    """What the commands need on disk lasts as long as `stack`."""
    scratch = tempfile.TemporaryDirectory(prefix="sycl-bench-", ignore_cleanup_errors=True)
    folder = Path(stack.enter_context(scratch))
    options = {side.side: replace(side, cxxflags=None).target_options() for side in (base, head)}
    has_target = bool(head.tree) or any(own != Options() for own in options.values())
    has_target &= method.counted != _SUBMISSIONS  # The profiler sees to it.
    _check_adapters((base, head), options)
    (old, old_code), (new, new_code) = (
        _command(side, options[side.side], folder / side.side, has_target) for side in (base, head)
    )
    timeout = head.timeout or head.loaded_config.timeout
    timeout = timeout or max(limits.budget_seconds or 0, DEFAULT_TIMEOUT_SECONDS)
    tell = Progress().tell
    shared = (old, new, timeout, head.plan().seed, tell, (old_code, new_code), audit)
    if method.in_pytest:
        meter = meter_for(method.counted, options) if method.counted else None
        suites = stack.enter_context(PytestSuites(*shared, may_pin=head.may_pin, meter=meter))
        return Loop(suites, limits, tell, suites.clock)
    instrument: Instrument = ResultFile() if new.writes_results else WallClock()
    if method.counted == _SUBMISSIONS:
        instrument = SubmissionCounter(options)
    commands = Commands(*shared, instrument=instrument, counts=method.counted == _INSTRUCTIONS)
    return Loop(commands, limits, tell)


def meter_for(count: str, options: Mapping[str, Options]) -> Meter:
    return (
        InstructionMeter() if count == _INSTRUCTIONS else SubmissionMeter(options, Progress().tell)
    )


def save_profile(subject: Subject, made: Run, path: Path) -> None:
    assert isinstance(subject, Commands) and isinstance(subject.instrument, SubmissionCounter)
    write_atomically(path, subject.instrument.document("head", made))


def _check_adapters(sides: Sequence[Request], options: Mapping[str, Options]) -> None:
    """A command's log cannot tell which adapter serves its device, so a worker finds that out."""
    folders = {side.runtime for side in sides if side.runtime and Path(side.runtime).is_dir()}
    one_program = sides[0].own.command == sides[1].own.command and not sides[0].tree
    compares_folders = one_program and bool(folders) and sides[0].runtime != sides[1].runtime
    testbeds = []
    for side in sides:
        target = with_stub_device(options[side.side])
        variables = {k: v for k, v in side.variables.items() if k.startswith(_ADAPTER_SETTINGS)}
        gives_adapter = target.libraries or variables.keys() & {SEARCH_PATH, FORCE_LOAD}
        if target.device and (gives_adapter or compares_folders):
            with naming_side(side.side):
                testbeds.append(Testbed(replace(target, variables=variables), (), Progress().tell))
    if compares_folders and sides[0].variables == sides[1].variables:
        check_sides_differ(testbeds)


def _command(
    side: Request, target: Options, scratch: Path, has_target: bool
) -> tuple[Command, LoadedCode]:
    if side.own.command is None:
        raise UsageError("give both --base-command and --head-command")
    scratch.mkdir()
    command = Command.parse(side.side, side.own.command, side.variables)
    if side.tree:
        command = _in_tree(command, side.tree)
    environment = command.environment
    program = Program(command.words, environment, command.folder)
    with naming_side(side.side):
        runtime = chosen_runtime(program, target)
        if has_target:
            environment = on_target(program, target, scratch, Progress().tell)
        else:  # Its libraries stay its own, and it only gains the CPU device.
            environment |= driver_variables(environment, embedded_driver())
    lib = required_lib(runtime, target)
    code = _LoadedLibraries(side.side, command.words[0], scratch, side.tree, lib, runtime)
    environment |= code.variables(environment)
    variables = {name: v for name, v in environment.items() if v != os.environ.get(name)}
    return replace(command, variables=variables, driver=target.driver), code


def _in_tree(command: Command, tree: Tree) -> Command:
    def moved(word: str) -> str:
        """A path that leaves the checkout, or leads into its virtual environment, is shared."""
        if word.startswith("/") or not os.path.exists(word) or (tree.folder / word).exists():
            return tree.own(word)
        if not (shared := tree.locate(word)):
            Progress().tell(
                f"{tree.side}'s tree has no {word}, which is new or ignored by git. Build a "
                "program with --prepare, or share data by its absolute path"
            )
        return shared if shared and "/" in word else word

    words = tuple(map(moved, command.words))
    return replace(command, words=words, variables=tree.moved_variables, folder=tree.folder)
