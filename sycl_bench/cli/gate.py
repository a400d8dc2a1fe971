"""`sycl-bench gate`."""

import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sycl_bench.cli.compare import (
    BetterOption,
    BranchOption,
    FormatOption,
    JUnitOption,
    SameMachineOption,
    SavedMetricOption,
    ThresholdOption,
    check_report_file,
    directions,
    show,
)
from sycl_bench.cli.help import Panel, option
from sycl_bench.cli.options import BudgetOption, Refs, Request, SideOptions
from sycl_bench.cli.records import FromOptions, with_records
from sycl_bench.cli.run import save
from sycl_bench.cli.sides import worker_sides
from sycl_bench.cli.signals import ignore_signals
from sycl_bench.errors import Exit, UsageError
from sycl_bench.files import check_writable
from sycl_bench.judge.estimators.turns import by_arriving_commands, by_arriving_turns
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.live.budget import Limits
from sycl_bench.live.gate import DEFAULT_BUDGET_SECONDS, live_gate
from sycl_bench.live.loop import Loop
from sycl_bench.report.comparison import Format
from sycl_bench.results import Note
from sycl_bench.results.metrics import SUBMISSIONS
from sycl_bench.runtime.progress import Progress
from sycl_bench.runtime.provenance import with_provenance

if TYPE_CHECKING:
    from sycl_bench.live.trees.audit import Audit

_QUICK_TIMEOUT_SECONDS = 10
_FOR_ANY_GATE = {
    "config",
    "only",
    "ignore",
    "threshold",
    "metric",
    "better",
    "output_format",
    "junit",
}
_FOR_COMMANDS = {
    *_FOR_ANY_GATE,
    *("base_command", "head_command", "base_env", "head_env"),
    *("budget", "min_pairs", "timeout", "seed", "output", "words", "pytest"),
    *("base_ref", "head_ref", "prepare", "install", "prepare_timeout", "device", "driver"),
    *(side + name for side in ("", "base_", "head_") for name in ("runtime", "gpu", "driver_dir")),
}


@dataclass(frozen=True)
class Saved:
    """The options of a gate on saved files."""

    history: Annotated[
        Path | None, option(Panel.JUDGING, "DIR", "Judge HEAD against these past runs.")
    ] = None
    same_machine: SameMachineOption = False
    branch: BranchOption = None


@dataclass(frozen=True)
class Live:
    """The options of a gate that measures now."""

    budget: BudgetOption = DEFAULT_BUDGET_SECONDS
    min_pairs: Annotated[
        int | None,
        option(
            Panel.MEASURING,
            "N",
            "Measure at least this many pairs of processes, whatever the budget.  "
            "[default: 30 before passing, or as many as take 5 s]",
            min=1,
            max=10000,
        ),
    ] = None
    pytest: Annotated[
        bool,
        option(
            Panel.MEASURING, None, "Take turns inside the command's pytest benchmarks.", "--pytest"
        ),
    ] = False
    output: Annotated[
        Path | None, option(Panel.OUTPUT, "FILE", "Save head's measurements.", "-o", "--output")
    ] = None


@with_records
def command(
    context: typer.Context,
    saved: Annotated[Saved, FromOptions()],
    refs: Annotated[Refs, FromOptions()],
    live: Annotated[Live, FromOptions()],
    base: Annotated[SideOptions, FromOptions(prefix="base_")],
    head: Annotated[SideOptions, FromOptions(prefix="head_")],
    request: Annotated[Request, FromOptions(without=("metric", "processes"))],
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[[BASE] HEAD | -- COMMAND...]",
            help="Saved files, folders of shards, or pytest-benchmark runs such as 0001. "
            "With --history, HEAD alone. With --base-ref, the command that both sides run.",
        ),
    ] = None,
    threshold: ThresholdOption = None,
    metric: SavedMetricOption = None,
    better: BetterOption = None,
    output_format: FormatOption = Format.TEXT,
    junit: JUnitOption = None,
) -> None:
    """Exit 1 if head is slower than base, or 3 if undecided. With no files, measure both now."""
    files = [Path(word) for word in words or () if refs.base_ref is None]
    check_report_file("--junit", junit, ".xml", [*files, live.output, request.config])
    policy = Policy(
        threshold, metric_name=metric, higher_is_better=directions(better), rows=request.rows
    )
    if refs.base_ref is None and refs != Refs():
        raise UsageError("--head-ref, --prepare and --install need --base-ref, such as main")
    if files or saved.history:
        allowed = {*_FOR_ANY_GATE, *vars(saved), "words"}
        _refuse_all_but(allowed, context, "is for a live gate; leave out the files")
        outcome = _saved(files, saved, request.policy(policy))
        show(outcome, output_format, junit)
        raise typer.Exit(outcome.exit_status)

    if words:
        if base.command is not None and head.command is not None:
            raise UsageError("give `-- COMMAND` or each side's own command, and not both")
        base, head = (replace(s, command=s.command or shlex.join(words)) for s in (base, head))
    if base.command is not None or head.command is not None:
        allowed = _FOR_COMMANDS | {"pin"} if live.pytest else _FOR_COMMANDS
        _refuse_all_but(allowed, context, "does not reach a command; make it part of that")
    elif live.pytest:
        raise UsageError("--pytest needs a command, as in --base-ref main --pytest -- pytest")
    elif metric == SUBMISSIONS.name:
        raise UsageError("--metric submissions needs a command, as in --base-ref main -- ./solver")
    else:  # Our cases are measured for the metric, and are then judged by it.
        request, policy = replace(request, metric=metric), replace(policy, metric_name=None)
    sides = request.for_side("base", base), request.for_side("head", head)

    def gate(
        base: Request, head: Request, audit: "Audit | None" = None, notes: Sequence[Note] = ()
    ) -> Outcome:
        outcome, interrupted = _live(base, head, live, policy, audit)
        show(replace(outcome, notes=(*notes, *outcome.notes)), output_format, junit)
        if interrupted:
            raise typer.Exit(Exit.INTERRUPTED)
        return outcome

    if live.output:
        check_writable(live.output)
    if refs.base_ref is None:
        raise typer.Exit(gate(*sides).exit_status)
    from sycl_bench.cli.refs import gate_refs  # A gate on cases starts sooner without it.

    raise typer.Exit(gate_refs(refs, *sides, gate))


def _live(
    base: Request, head: Request, live: Live, policy: Policy, audit: "Audit | None"
) -> tuple[Outcome, bool]:
    """The outcome, and whether Ctrl-C cut it short."""
    limits, tell = Limits(live.budget, live.min_pairs), Progress().tell
    policy = head.policy(policy)
    with ExitStack() as stack:
        if base.own.command is None and head.own.command is None:
            if (base.config is None) != (head.config is None):
                raise UsageError(
                    "give both --base-config and --head-config, or --config for the other"
                )
            policy = replace(policy, unmeasured_names=frozenset(r.name for r in head.whole.rows))
            workers = worker_sides([base, head], head.plan(), _QUICK_TIMEOUT_SECONDS)
            loop, estimator = Loop(workers, limits, tell), by_arriving_turns
        else:
            # It brings in the readers of result files, which a gate on cases does without.
            from sycl_bench.cli.programs import Method, command_sampling, save_profile

            method = Method.chosen(head, live.pytest, policy.metric_name)
            loop = command_sampling(base, head, method, limits, audit, stack)
            estimator = by_arriving_turns if live.pytest else by_arriving_commands
        outcome = live_gate(loop, policy, estimator)
        ignore_signals()
    if audit:
        outcome = replace(outcome, notes=(audit.conclude(), *outcome.notes))
    if live.output:
        run = with_provenance(loop.subject.runs()[-1], head.tree.commit if head.tree else None)
        if run.metric.by_site:
            save_profile(loop.subject, run, live.output)
        else:
            run = replace(run, shard=head.shard_numbers, interrupted=loop.interrupted)
            save(run, live.output)
    return outcome, loop.interrupted


def _refuse_all_but(allowed: set[str], context: typer.Context, complaint: str) -> None:
    for name in context.params.keys() - allowed:
        if (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE":
            raise UsageError(f"--{name.replace('_', '-')} {complaint}")


def _saved(files: Sequence[Path], saved: Saved, policy: Policy) -> Outcome:
    policy = replace(policy, same_machine=saved.same_machine, branch=saved.branch)
    if len(files) != (1 if saved.history else 2):
        raise UsageError(
            "give BASE and HEAD, or --history DIR and HEAD, or no file to measure now. "
            "A command after -- needs --base-ref"
        )
    from sycl_bench.results.formats.reader import (
        read_run,
        read_shards,  # Its schemas are slow to build.
    )

    if saved.history is None:
        if saved.branch is not None:
            raise UsageError("--branch chooses among the runs of a history; give --history DIR too")
        return compare_runs(read_shards(files[0]), read_shards(files[1]), policy)
    # Finding change points needs libraries that are slow to import.
    from sycl_bench.cli.history import past_runs
    from sycl_bench.judge.history.gate import compare_with_history

    head = read_shards(files[0])
    with past_runs(saved.history, may_be_empty=True) as past:
        return compare_with_history(past, head, policy, lambda source: read_run(Path(source)))
