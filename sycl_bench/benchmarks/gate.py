"""`--sycl-gate BASE`: the session's benchmarks, judged as `sycl-bench gate BASE HEAD` would.

It reads pytest-benchmark's private `config._benchmarksession`: see `_head`.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from pytest_benchmark.utils import get_machine_id, safe_dumps

from sycl_bench.benchmarks.session import MEASURED, request_of, row_of
from sycl_bench.errors import Exit, UsageError
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.report import Format
from sycl_bench.report.comparison import render
from sycl_bench.report.comparison_report import Detail, describe
from sycl_bench.results import RowId, Run
from sycl_bench.results.formats import pytest_json
from sycl_bench.results.formats.reader import read_shards
from sycl_bench.results.formats.run_numbers import locate
from sycl_bench.results.run import Entry


class SessionGate:
    def __init__(self, config: pytest.Config, base: Path) -> None:
        """Read BASE now, so that a bad one fails early and the session may overwrite it."""
        try:
            asked = request_of(config)
            storage = Path(config.getoption("--benchmark-storage").removeprefix("file://"))
            self._base = read_shards(locate(base, storage, get_machine_id()))
            self._policy = asked.policy(Policy(rows=asked.rows))
        except UsageError as error:
            raise pytest.UsageError(f"--sycl-gate: {error}") from error
        self._deselected: set[RowId] = set()
        self._summary = ""

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        for item in items:
            row = row_of(item)
            self._deselected.add(row.id if row else RowId.of_benchmark(item.nodeid))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        ran = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        if not ran or session.config.getoption("--collect-only"):
            return
        if head := _head(session.config):
            base = [self._selected(run) for run in self._base]
            outcome = compare_runs(base, [head], self._policy)
            self._summary = render(describe(outcome, Detail.VERDICT), Format.TEXT)
            status = outcome.exit_status
        else:
            self._summary = "Undecided: no benchmark ran in this process. Under xdist none does.\n"
            status = Exit.UNDECIDED
        session.exitstatus = session.exitstatus or status

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("sycl-bench gate")
            terminalreporter.write(self._summary)

    def _selected(self, run: Run) -> Run:
        """Drop the rows that `-k` deselected. Floors stay: other rows are compared with them."""

        def is_kept(entry: Entry) -> bool:
            return entry.id.is_floor or entry.id not in self._deselected

        rows, failures = tuple(filter(is_kept, run.rows)), tuple(filter(is_kept, run.failures))
        return replace(run, rows=rows, failures=failures)


def _head(config: pytest.Config) -> Run | None:
    """The session's results, as `--benchmark-json` would save them."""
    measured = config.stash.get(MEASURED, None)
    # pytest-benchmark has no public interface to its results before it saves them.
    benchmarks = config._benchmarksession  # type: ignore[attr-defined]
    ours = {row.name for row in measured.rows} if measured else set()
    others = [each for each in benchmarks.benchmarks if each and each.fullname not in ours]
    if not others:
        return measured
    document = config.hook.pytest_benchmark_generate_json(
        config=config,
        benchmarks=others,
        include_data=False,
        machine_info=benchmarks.get_machine_info(),
        commit_info={},
    )
    run = pytest_json.parse(json.loads(safe_dumps(document)))
    return replace(measured, rows=(*measured.rows, *run.rows)) if measured else run
