"""Starting and ending the pytest processes of both sides, and finding the tests that they share."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.live.command import Command
from sycl_bench.live.pytest_turns.layout import AddressSpace
from sycl_bench.live.pytest_turns.session import Ending, Session, Suite
from sycl_bench.results import RowId, Status
from sycl_bench.runtime import cpus

_MOST_PAIRS_AHEAD = 2


@dataclass
class Sessions:
    """Whatever still runs is killed when `resources` closes."""

    folder: Path
    """That of the plugin."""
    resources: ExitStack
    tell: Callable[[str], None]
    ahead: deque[list[Session]] = field(default_factory=deque)
    """The next pairs, which start on spare cores."""
    hung_seconds: float = 0
    crashes_at_exit: dict[str, list[str]] = field(default_factory=dict)
    """By side, how each ended."""
    _told: set[str] = field(default_factory=set)

    def start(
        self, commands: Sequence[Command], addresses: AddressSpace, timeout_seconds: float
    ) -> list[Session]:
        sessions = []
        for command in commands:
            sessions.append(Session(command, self.folder, addresses, timeout_seconds))
            self.resources.callback(sessions[-1].kill)
        return sessions

    def start_ahead(self, start: Callable[[], list[Session]]) -> None:
        while len(self.ahead) < min(len(allowed_cpus()) // 2, _MOST_PAIRS_AHEAD):
            self.ahead.append(start())

    def drop_ahead(self) -> None:
        while self.ahead:
            for session in self.ahead.pop():
                session.kill()

    @contextmanager
    def collected(
        self, sessions: Sequence[Session], deadline: float
    ) -> Iterator[dict[Session, Suite]]:
        """They end with the block."""
        for session in sessions:
            session.deadline = deadline
        suites = {session: session.collect() for session in sessions}
        if any(suite.tests for suite in suites.values()):  # Else `shared_tests` says it once.
            for session in sessions:
                self.note_breakdown(session, "while it collected tests")
        yield suites
        for session in sessions:
            session.dismiss()
        for session in sessions:
            if crash := session.finish():
                self.crashes_at_exit.setdefault(session.side, []).append(crash)
                self._tell_once(session, f"{crash} after its last test")
            session.kill()

    def note_breakdown(self, session: Session, where: str) -> None:
        if broken := session.breakdown:
            self.hung_seconds += session.timeout_seconds * (broken.status is Status.TIMEOUT)
            self._tell_once(session, f"{(broken.failure or '').removeprefix('pytest ')} {where}")

    def _tell_once(self, session: Session, what: str) -> None:
        """Head's failures are confirmed by a second run."""
        headline = f"In {session.side}, pytest {what}."
        if headline not in self._told:
            self._told.add(headline)
            for line in f"{headline} {session.last_words()}".splitlines():
                self.tell(line.expandtabs())


def shared_tests(
    suites: Mapping[Session, Suite], collect_base_again: Callable[[], Suite]
) -> dict[str, RowId]:
    """The tests of either side in head's order, and the modules that would not show theirs."""
    ordered = sorted(suites, key=lambda each: each.side)
    base, head = suites[ordered[0]], suites[ordered[-1]]
    if not (base.tests or head.tests):
        ordered[-1].dismiss()
        ordered[-1].finish()
        raise UsageError(f"pytest ran no benchmark. {ordered[-1].last_words()}")
    # A test with a random parameter would be missing from head, though the code is equal.
    if base.tests.keys() - head.tests.keys() and head.tests.keys() - base.tests.keys():
        again = collect_base_again().tests
        if again and (lost := [test for test in base.tests if test not in again]):
            raise UsageError(
                f"--pytest: {lost[0]} has another name in each process, so it cannot be paired; "
                "give its parameters fixed ids, or deselect it"
            )
    if base.tests and head.tests and base.tests.keys().isdisjoint(head.tests):
        raise UsageError(
            f"--pytest: the sides share no test: base has {next(iter(base.tests))}, and head "
            f"{next(iter(head.tests))}. Tests pair by file and name. If only the folders "
            "differ, give each a --rootdir"
        )
    tests, ids = {**head.tests, **base.tests, **head.tests}, {}
    for test, params in tests.items():
        name = test.partition("[")[0].rpartition("::")[2]
        ids[test] = RowId.of_benchmark(name + "".join(test.partition("[")[1:]), params, name, test)
    for module in {**head.errors, **base.errors}:
        if not any(_is_within(test, module) for test in tests):
            ids[module] = RowId.of_benchmark(module)
    return ids


def why_absent(test: str, session: Session, suite: Suite) -> Ending:
    errors = (f"cannot collect: {why}" for at, why in suite.errors.items() if _is_within(test, at))
    return session.breakdown or Ending(next(errors, None))


def allowed_cpus() -> Sequence[int]:
    return cpus.allowed() if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)


def _is_within(test: str, module: str) -> bool:
    return module in ("", ".", test) or test.startswith((f"{module}::", f"{module}/"))
