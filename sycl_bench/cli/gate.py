"""`sycl-bench gate`."""

import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from enum import Flag, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sycl_bench.cli.compare import FormatOption, JUnitOption, show
from sycl_bench.cli.help import Topic, option
from sycl_bench.cli.judging import JudgingOptions
from sycl_bench.cli.options import Refs, Request, SideOptions, seconds_option
from sycl_bench.cli.output import check_report_file, output_option
from sycl_bench.cli.records import FromOptions, with_records
from sycl_bench.cli.run import save
from sycl_bench.cli.sides import worker_sides
from sycl_bench.cli.signals import forget_interrupt, ignore_signals
from sycl_bench.errors import Exit, UsageError
from sycl_bench.files import check_writable, write_atomically
from sycl_bench.judge.estimators.turns import by_arriving_commands, by_arriving_turns
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.live.budget import Limits
from sycl_bench.live.gate import live_gate, without_aids
from sycl_bench.live.loop import Loop
from sycl_bench.report import Format
from sycl_bench.results import Note, Run
from sycl_bench.results.metrics import SUBMISSIONS
from sycl_bench.runtime.progress import Progress
from sycl_bench.runtime.provenance import with_provenance

if TYPE_CHECKING:
    from sycl_bench.live.trees.audit import Audit

_QUICK_TIMEOUT_SECONDS = 10


class Gated(Flag):
    """What a gate judges."""

    FILES = auto()
    CASES = auto()
    COMMAND = auto()
    PYTEST = auto()
    LIVE = CASES | COMMAND | PYTEST


_APPLIES_TO = {
    Gated.FILES | Gated.LIVE: (
        *("words", "config", "only", "ignore", "threshold", "metric", "better"),
        *("output_format", "junit"),
    ),
    Gated.FILES: ("history", "same_machine", "branch"),
    Gated.LIVE: (
        *("budget", "min_pairs", "timeout", "seed", "output", "html", "pytest", "explain"),
        *("base_ref", "head_ref", "prepare", "install", "prepare_timeout"),
        *("base_command", "head_command", "base_env", "head_env"),
        *("device", "driver", "runtime", "library", "gpu", "driver_dir"),
        *("base_runtime", "base_library", "base_gpu", "base_driver_dir"),
        *("head_runtime", "head_library", "head_gpu", "head_driver_dir"),
    ),
    Gated.CASES | Gated.PYTEST: ("pin",),
}
"""The parameters of `command` by what they apply to. Any other applies only to our cases."""


@dataclass(frozen=True)
class LiveOptions:
    """The options of a gate that measures now."""

    budget: Annotated[
        float | None,
        seconds_option("Stop measuring after this long.  [default: 55, or the time of 20 pairs]"),
    ] = None
    min_pairs: Annotated[
        int | None,
        option(
            Topic.MEASURING,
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
            Topic.MEASURING, None, "Take turns inside the command's pytest benchmarks.", "--pytest"
        ),
    ] = False
    explain: Annotated[
        bool,
        option(
            Topic.MEASURING,
            None,
            "Sample a row that fails, to say which functions grew.",
            "--explain/--no-explain",
        ),
    ] = True
    output: Annotated[Path | None, output_option("Save head's measurements.")] = None
    html: Annotated[
        Path | None, option(Topic.OUTPUT, "FILE", "Write a page with the charts and flame graphs.")
    ] = None


@with_records
def command(
    context: typer.Context,
    refs: Annotated[Refs, FromOptions()],
    live: Annotated[LiveOptions, FromOptions()],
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
    history: Annotated[
        Path | None, option(Topic.JUDGING, "DIR", "Judge HEAD against these past runs.")
    ] = None,
    *,
    judging: Annotated[JudgingOptions, FromOptions(without=("config", "only", "ignore"))],
    output_format: FormatOption = Format.TEXT,
    junit: JUnitOption = None,
) -> None:
    """Exit 1 if head is slower than base, or 3 if undecided. With no files, measure both now."""
    files = [Path(word) for word in words or () if refs.base_ref is None]
    check_report_file("--junit", junit, ".xml", [*files, live.output, request.config])
    policy = replace(judging.policy(), rows=request.rows)
    if refs.base_ref is None and refs != Refs():
        raise UsageError("--head-ref, --prepare and --install need --base-ref, such as main")
    if files or history:
        _check_options(context, Gated.FILES)
        outcome = _saved(files, history, request.policy(policy))
        show(outcome, output_format, junit)
        raise typer.Exit(outcome.exit_status)

    policy = replace(policy, same_machine=False)  # It applies only to saved files.
    if words:
        if base.command is not None and head.command is not None:
            raise UsageError("give `-- COMMAND` or each side's own command, and not both")
        base, head = (replace(s, command=s.command or shlex.join(words)) for s in (base, head))
    if base.command is not None or head.command is not None:
        _check_options(context, Gated.PYTEST if live.pytest else Gated.COMMAND)
        if policy.routes_only:
            raise UsageError("--metric route is for cases; for a command, use --metric submissions")
    elif live.pytest:
        raise UsageError("--pytest needs a command, as in --base-ref main --pytest -- pytest")
    elif judging.metric == SUBMISSIONS.name:
        raise UsageError("--metric submissions needs a command, as in --base-ref main -- ./solver")
    else:  # Our cases are measured for the metric, and are then judged by it.
        request = replace(request, metric=judging.metric)
        policy = replace(policy, metric_name=None)
    sides = request.for_side("base", base), request.for_side("head", head)

    def gate(
        base: Request, head: Request, audit: "Audit | None" = None, notes: Sequence[Note] = ()
    ) -> Outcome:
        outcome, interrupted = _live(base, head, live, policy, audit)
        show(replace(outcome, notes=(*notes, *outcome.notes)), output_format, junit)
        if interrupted:
            raise typer.Exit(Exit.INTERRUPTED)
        return outcome

    check_report_file("--html", live.html, ".html", [junit, live.output, request.config])
    if live.output:
        check_writable(live.output)
    if refs.base_ref is None:
        raise typer.Exit(gate(*sides).exit_status)
    from sycl_bench.cli.refs import gate_refs  # A gate on cases starts sooner without it.

    raise typer.Exit(gate_refs(refs, *sides, gate))


def _live(
    base: Request, head: Request, live: LiveOptions, policy: Policy, audit: "Audit | None"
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
            limits = replace(limits, max_pairs=1) if policy.routes_only else limits
            workers = worker_sides([base, head], head.plan(), _QUICK_TIMEOUT_SECONDS)
            loop, estimator = Loop(workers, limits, tell), by_arriving_turns
        else:
            # It brings in the readers of result files, which a gate on cases does without.
            from sycl_bench.cli.programs import Method, command_sampling, save_profile

            method = Method.chosen(head, live.pytest, policy.metric_name)
            loop = command_sampling(base, head, method, limits, audit, stack)
            estimator = by_arriving_turns if live.pytest else by_arriving_commands
        outcome = live_gate(loop, policy, estimator, live.explain)
        ignore_signals()
        if not loop.interrupted:  # Ctrl-C may have stopped only the sampling.
            forget_interrupt()
    if audit:
        outcome = replace(outcome, notes=(audit.conclude(), *outcome.notes))
    if live.output:
        run = with_provenance(loop.subject.runs()[-1], head.tree.commit if head.tree else None)
        if run.metric.by_site:
            save_profile(loop.subject, run, live.output)
        else:
            run = replace(run, shard=head.shard_numbers, interrupted=loop.interrupted)
            save(without_aids(run), live.output)
    if live.html:
        _write_page(live.html, loop.subject.runs(), outcome)
    return outcome, loop.interrupted


def _write_page(path: Path, runs: Sequence[Run], outcome: Outcome) -> None:
    from sycl_bench.report.html.page import render  # It is slow to import.
    from sycl_bench.report.html.pair_page import pair_page

    base, head = map(without_aids, runs)
    write_atomically(path, render(pair_page([base], [head], outcome)))


def _check_options(context: typer.Context, gated: Gated) -> None:
    """Refuse an option that was typed and does not apply."""
    applicable = {name for kinds, names in _APPLIES_TO.items() if gated in kinds for name in names}
    if gated is Gated.FILES:
        complaint = "is for a live gate; leave out the files"
    else:
        complaint = "does not reach a command; make it part of that"
    for name in context.params.keys() - applicable:
        if (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE":
            raise UsageError(f"--{name.replace('_', '-')} {complaint}")


def _saved(files: Sequence[Path], history: Path | None, policy: Policy) -> Outcome:
    if len(files) != (1 if history else 2):
        raise UsageError(
            "give BASE and HEAD, or --history DIR and HEAD, or no file to measure now. "
            "A command after -- needs --base-ref"
        )
    # The readers' schemas are slow to build.
    from sycl_bench.results.formats.reader import read_shards

    if history is None:
        if policy.branch is not None:
            raise UsageError("--branch chooses among the runs of a history; give --history DIR too")
        return compare_runs(read_shards(files[0]), read_shards(files[1]), policy)
    # Finding change points needs libraries that are slow to import.
    from sycl_bench.cli.history import warn_of_skipped
    from sycl_bench.judge.history.gate import compare_with_history
    from sycl_bench.results.formats.folder import read_folder, whole_runs

    head = read_shards(files[0])
    outlines = list(read_folder(history, warn_of_skipped, as_base=True))
    return compare_with_history(outlines, head, policy, whole_runs(outlines, warn_of_skipped))
