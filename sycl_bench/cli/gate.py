"""`sycl-bench gate`."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cases.case import PlannedRow
from sycl_bench.cases.flags import parse_flags, split_setting
from sycl_bench.cases.shipped import shipped_configs
from sycl_bench.cli import options
from sycl_bench.cli.choosing import row_filter
from sycl_bench.cli.compare import (
    FormatOption,
    JUnitOption,
    SameMachineOption,
    SavedMetricOption,
    ThresholdOption,
    check_report_file,
    show,
)
from sycl_bench.cli.help import Panel, option
from sycl_bench.cli.run import save
from sycl_bench.cli.signals import ignore_signals
from sycl_bench.errors import Exit, UsageError
from sycl_bench.files import check_writable
from sycl_bench.judge.estimators.turns import by_arriving_commands
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.measure.callgrind import find_valgrind
from sycl_bench.measure.options import DEFAULT_TIMEOUT_SECONDS
from sycl_bench.measure.progress import Progress
from sycl_bench.measure.recorder import Recorder
from sycl_bench.model import FLAGS, RowId
from sycl_bench.report.comparison import Format
from sycl_bench.workflows.live_gate import DEFAULT_BUDGET_SECONDS, LiveGate, PairSource
from sycl_bench.workflows.provenance import with_provenance
from sycl_bench.workflows.run import Plan
from sycl_bench.workflows.sources import WorkerPairs

SideRuntime = Annotated[str | None, option(Panel.SIDES, "DIR|VERSION", "This side's --runtime.")]
SideCompiler = Annotated[str | None, option(Panel.SIDES, "PATH", "This side's --compiler.")]
SideCxxFlags = Annotated[
    str | None, option(Panel.SIDES, "FLAGS", "This side's compiler flags, after any --cxxflags.")
]
SideConfig = Annotated[
    Path | None, option(Panel.SIDES, "FILE|NAME", "This side's --config.", offered=shipped_configs)
]
SideCommand = Annotated[
    str | None,
    option(
        Panel.SIDES,
        "COMMAND",
        "This side's program, in place of cases. It writes a result file to {output}; "
        "without that word, its wall time is judged.",
    ),
]
SideFlags = Annotated[
    options.Texts,
    option(Panel.SIDES, "NAME=on|off", "This side's --flag.", offered=options.flag_settings),
]
SideEnv = Annotated[
    options.Texts,
    option(Panel.SIDES, "NAME=VALUE", "A variable for this side's workers or command."),
]
_QUICK_TIMEOUT_SECONDS = 10
_FOR_ANY_GATE = {"config", "only", "ignore", "threshold", "metric", "output_format", "junit"}
_FOR_FILES = {*_FOR_ANY_GATE, "files", "history", "same_machine"}
_FOR_COMMANDS = {
    *_FOR_ANY_GATE,
    *("base_command", "head_command", "base_env", "head_env"),
    *("budget", "timeout", "seed", "output"),
}


def command(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[[BASE] HEAD]",
            help="Saved files, or folders of shards. With --history, HEAD alone.",
        ),
    ] = None,
    history: Annotated[
        Path | None, option(Panel.JUDGING, "DIR", "Judge one HEAD file against these past runs.")
    ] = None,
    threshold: ThresholdOption = None,
    output_format: FormatOption = Format.TEXT,
    junit: JUnitOption = None,
    budget: Annotated[
        float, options.seconds_option("Stop adding processes after this long.")
    ] = DEFAULT_BUDGET_SECONDS,
    base_runtime: SideRuntime = None,
    head_runtime: SideRuntime = None,
    base_flag: SideFlags = None,
    head_flag: SideFlags = None,
    base_env: SideEnv = None,
    head_env: SideEnv = None,
    base_compiler: SideCompiler = None,
    head_compiler: SideCompiler = None,
    base_cxxflags: SideCxxFlags = None,
    head_cxxflags: SideCxxFlags = None,
    base_config: SideConfig = None,
    head_config: SideConfig = None,
    base_command: SideCommand = None,
    head_command: SideCommand = None,
    config: options.ConfigOption = None,
    case: options.CaseOption = None,
    flag: options.FlagOption = None,
    param: options.ParamOption = None,
    only: options.OnlyOption = None,
    ignore: options.IgnoreOption = None,
    device: options.DeviceOption = None,
    runtime: options.RuntimeOption = None,
    compiler: options.CompilerOption = None,
    cxxflags: options.CxxFlagsOption = None,
    metric: SavedMetricOption = None,
    same_machine: SameMachineOption = False,
    driver: options.DriverOption = options.Driver.REAL,
    pin: options.PinOption = None,
    timeout: options.TimeoutOption = None,
    seed: options.SeedOption = None,
    rounds: options.RoundsOption = None,
    shard: options.ShardOption = None,
    output: Annotated[
        Path | None, option(Panel.OUTPUT, "FILE", "Save head's measurements.", "-o", "--output")
    ] = None,
    keep_callgrind: options.KeepCallgrindOption = None,
) -> None:
    """Exit 1 if head is slower than base, or 3 if undecided. With no files, measure both now."""
    check_report_file("--junit", junit, ".xml", [*(files or ()), output, config])
    request = options.Request(
        config, case, flag, param, shard, device, runtime, compiler, driver, pin, timeout
    )
    request = replace(request, rows=row_filter(only, ignore), cxxflags=cxxflags)
    policy = Policy(threshold, rows=request.rows)
    if files or history:
        _refuse_all_but(_FOR_FILES, context, "is for a live gate; leave out the files")
        policy = replace(request.policy(policy), metric_name=metric, same_machine=same_machine)
        outcome, interrupted = _saved(files or [], history, policy), False
    elif base_command is not None or head_command is not None:
        _refuse_all_but(_FOR_COMMANDS, context, "does not reach a command; make it part of that")
        source: PairSource = _commands(
            {"base": (base_command, base_env), "head": (head_command, head_env)},
            timeout or request.config.settings.timeout or max(budget, DEFAULT_TIMEOUT_SECONDS),
            request.plan(seed).seed,
        )
        if output:
            check_writable(output)
        policy = replace(request.policy(policy), metric_name=metric)
        gate = LiveGate(source, policy, Progress().tell, estimator=by_arriving_commands)
        outcome, interrupted = _live(gate, budget, output)
    else:
        base = _side(request, "base", base_runtime, base_compiler, base_flag, base_env)
        head = _side(request, "head", head_runtime, head_compiler, head_flag, head_env)
        if not config and (base_config is None) != (head_config is None):
            raise UsageError("give both --base-config and --head-config, or --config for the other")
        base, head = (
            _built(base, base_config, base_cxxflags),
            _built(head, head_config, head_cxxflags),
        )
        plan = head.plan(seed, metric, rounds=rounds)
        names = frozenset(row.name for row in head.whole.rows)
        policy = replace(head.policy(policy), unmeasured_names=names)
        if output:
            check_writable(output)
        base, head = (
            replace(side, callgrind_folder=options.callgrind_folder(keep_callgrind, plan, name))
            for name, side in (("base", base), ("head", head))
        )
        progress = Progress()
        with closing(_workers(base, head, plan, progress)) as source:
            gate = LiveGate(source, policy, progress.tell)
            outcome, interrupted = _live(gate, budget, output, head.shard_numbers)
    show(outcome, output_format, junit)
    raise typer.Exit(Exit.INTERRUPTED if interrupted else outcome.exit_status)


def _live(
    gate: LiveGate, budget_seconds: float, output: Path | None, shard: tuple[int, int] | None = None
) -> tuple[Outcome, bool]:
    outcome, interrupted = gate.run(budget_seconds)
    ignore_signals()
    if output:
        run = with_provenance(gate.source.runs()[1])
        save(replace(run, shard=shard, interrupted=interrupted), output)
    return outcome, interrupted


def _commands(
    sides: Mapping[str, tuple[str | None, options.Texts]], timeout_seconds: float, seed: int
) -> PairSource:
    # It brings in the readers of result files, which a gate on cases does without.
    from sycl_bench.workflows.commands import Command, CommandPairs

    commands = []
    for side, (text, variables) in sides.items():
        if text is None:
            raise UsageError("give both --base-command and --head-command")
        commands.append(Command.parse(side, text, _variables(side, variables)))
    base, head = commands
    return CommandPairs(base, head, timeout_seconds, seed, Progress().tell)


def _variables(side: str, texts: options.Texts) -> dict[str, str]:
    return dict(split_setting(text, f"--{side}-env", "NAME=VALUE") for text in texts or ())


def _refuse_all_but(allowed: set[str], context: typer.Context, complaint: str) -> None:
    for name in context.params.keys() - allowed:
        if (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE":
            raise UsageError(f"--{name.replace('_', '-')} {complaint}")


def _saved(files: list[Path], history: Path | None, policy: Policy) -> Outcome:
    if len(files) != (1 if history else 2):
        raise UsageError("give BASE and HEAD, or --history DIR and HEAD, or no file to measure now")
    from sycl_bench.formats.reader import read_shards  # Its schemas are slow to build.

    if history is None:
        return compare_runs(read_shards(files[0]), read_shards(files[1]), policy)
    # Finding change points needs libraries that are slow to import.
    from sycl_bench.cli.history import past_runs
    from sycl_bench.judge.history.gate import compare_with_history

    head = read_shards(files[0])
    with past_runs(history, may_be_empty=True) as past:
        return compare_with_history(past, head, policy)


def _side(
    shared: options.Request,
    name: str,
    runtime: str | None,
    compiler: str | None,
    flags: options.Texts,
    variables: options.Texts,
) -> options.Request:
    return replace(
        shared,
        runtime=runtime or shared.runtime,
        compiler=compiler or shared.compiler,
        side_flags=parse_flags(flags or (), f"--{name}-flag"),
        side_environment=_variables(name, variables),
    )


def _built(side: options.Request, config: Path | None, cxxflags: str | None) -> options.Request:
    flags = " ".join(filter(None, (side.cxxflags, cxxflags)))
    return replace(side, config_path=config or side.config_path, cxxflags=flags)


def _workers(
    base: options.Request, head: options.Request, plan: Plan, progress: Progress
) -> WorkerPairs:
    differing = [flag for flag in FLAGS if base.side_flags.get(flag) != head.side_flags.get(flag)]
    if differing and base.shard:
        raise UsageError("--shard needs the same rows on both sides; split by --case or --flag")
    if plan.metric.exact:
        find_valgrind()
    head_rows = head.expansion().rows
    asked = [
        (base.options(_QUICK_TIMEOUT_SECONDS), _base_rows(base, head, head_rows, differing)),
        (head.options(_QUICK_TIMEOUT_SECONDS), head_rows),
    ]
    base_recorder, head_recorder = (Recorder(chosen, rows, progress) for chosen, rows in asked)
    return WorkerPairs(base_recorder, head_recorder, differing, plan)


def _base_rows(
    base: options.Request,
    head: options.Request,
    head_rows: Sequence[PlannedRow],
    differing: Sequence[str],
) -> list[PlannedRow]:
    """Patterns go by head's names, so a row of base is measured if its partner in head is."""
    partnered = {row.id.without(differing) for row in head.whole.rows}
    wanted = {row.id.without(differing) for row in head_rows}

    def is_wanted(row: RowId) -> bool:
        key = row.without(differing)
        return key in wanted if key in partnered else base.rows.chooses(row)

    return [row for row in base.whole.rows if is_wanted(row.id)]
