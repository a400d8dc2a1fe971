"""From `--base-ref` to each side's request, whose paths then lie in that side's tree."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sycl_bench.cli.options import Refs, Request
from sycl_bench.errors import Exit, UsageError
from sycl_bench.judge.matching import LOST_ROUTE
from sycl_bench.judge.verdicts import Outcome, Verdict
from sycl_bench.live.command import Command
from sycl_bench.live.trees.audit import Audit
from sycl_bench.live.trees.packages import interpreter_of
from sycl_bench.live.trees.tree import Build, BuildError, Tree, made
from sycl_bench.results import Note
from sycl_bench.runtime.build.compilers import CxxFlags
from sycl_bench.runtime.git import Repository, is_bisecting
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.cases.shipped import shipped_configs
from sycl_bench.text import plural

_FLAG_WITH_PATH = re.compile(r"(-I|-L|-isystem|@|)([^-].*)")


Gate = Callable[[Request, Request, Audit, Sequence[Note]], Outcome]
"""Judges base and head, and shows the outcome with some further notes."""


def gate_refs(refs: Refs, base: Request, head: Request, gate: Gate) -> int:
    """The exit status. `git bisect run` takes 1 to 124 for a bad commit, and so gets its own."""
    repository = Repository.around(Path.cwd())
    if not is_bisecting():
        return _in_trees(repository, refs, base, head, gate).exit_status
    try:
        outcome = _in_trees(repository, refs, base, head, gate)
    except BuildError as error:
        if error.side != head.side:
            raise
        Progress().tell(f"sycl-bench: {error}")
        return Exit.BISECT_SKIP
    codes = {reason.code for row in outcome.comparisons for reason in row.reasons}
    if LOST_ROUTE in codes or any(row.verdict is Verdict.SLOWER for row in outcome.comparisons):
        return Exit.FAILED
    return Exit.BISECT_SKIP if outcome.exit_status else Exit.FINE


def _in_trees(
    repository: Repository, refs: Refs, base: Request, head: Request, gate: Gate
) -> Outcome:
    old = repository.commit("--base-ref", refs.base_ref or "")
    new = None if refs.head_ref is None else repository.commit("--head-ref", refs.head_ref)
    name = f"{refs.head_ref} ({new[:7]})" if new else "the working tree"
    notes = [Note("git_refs", f"base is {refs.base_ref} ({old[:7]}), and head is {name}")]
    if (tip := new or repository.find("HEAD")) and (ahead := repository.commits_only_in(old, tip)):
        notes.append(
            Note(
                "base_is_ahead",
                f"base has {ahead} {plural('commit', ahead)} that head lacks. To judge the branch "
                f"alone, give --base-ref {refs.base_ref}...",
            )
        )

    def tree(request: Request, commit: str | None) -> Tree:
        build = Build(
            refs.prepare, _python(request) if refs.install else None, refs.prepare_timeout
        )
        return Tree(request.side, repository, commit, build, request.variables)

    with (
        made(tree(base, old), tree(head, new), Progress().tell) as trees,
        closing(Audit(trees)) as audit,
    ):
        return gate(_in_tree(base, trees.base), _in_tree(head, trees.head), audit, notes)


def _python(request: Request) -> str:
    if request.own.command is None:
        raise UsageError("--install needs a command, as in --base-ref main --install -- pytest")
    command = Command.parse(request.side, request.own.command, request.variables)
    return interpreter_of(command.words, command.environment.get("PATH"))


def _in_tree(request: Request, tree: Tree) -> Request:
    def moved(option: str, value: str, may_be_name: bool = False) -> str:
        """A version, a shipped config and a compiler on PATH are no files here, and stay."""
        found = tree.locate(value)
        if found is None and (os.path.exists(value) or not (may_be_name or os.path.isabs(value))):
            raise UsageError(
                f"{option} {value}: {tree.side}'s tree has no such file. If it is new or git "
                "ignores it, make it with --prepare, or share it by its absolute path"
            )
        return found or value

    def moved_flag(word: str) -> str:
        parts = _FLAG_WITH_PATH.fullmatch(word)
        return parts[1] + found if parts and (found := tree.locate(parts[2])) else tree.own(word)

    def moved_setting(name: str, value: str) -> str:
        parts = (("/" in part and tree.locate(part)) or part for part in value.split(os.pathsep))
        return f"{name}={os.pathsep.join(parts)}"

    config = request.config
    if config and request.own.command is None:  # For a command, it only says how to judge.
        config = Path(moved("--config", str(config), str(config) in shipped_configs()))
    settings = [moved_setting(*setting) for setting in request.variables.items()]
    own = replace(
        request,
        tree=tree,
        config=config,
        runtime=request.runtime
        and moved("--runtime", request.runtime, request.runtime[0].isdigit()),
        library=[Path(moved("--library", str(path))) for path in request.library or ()],
        compiler=request.compiler
        and moved("--compiler", request.compiler, "/" not in request.compiler),
        driver_dir=request.driver_dir and Path(moved("--driver-dir", str(request.driver_dir))),
        cxxflags=shlex.join(map(moved_flag, CxxFlags.parse(request.cxxflags).words)),
        own=replace(request.own, env=settings),
    )
    paths = [config, own.runtime, own.compiler, own.driver_dir, own.cxxflags, *settings]
    paths += own.library or ()
    if own.own.command is None and not any(str(tree.root) in str(path) for path in paths):
        raise UsageError(
            f"nothing that would be measured comes from {tree.side}'s tree. Give `-- COMMAND`, or "
            "a relative path to --config, --runtime, --library, --compiler or --driver-dir"
        )
    return own
