"""The section of a page that draws calls against releases."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from sycl_bench.report.html.page import Section
from sycl_bench.report.routes import across, call_of, has_calls
from sycl_bench.results import Run


def routes_section(runs: Sequence[Run], headings: Sequence[str] = ()) -> Section:
    """Empty unless the runs hold the case `api`."""
    table = across(runs, headings or [run.system.runtime for run in runs])
    return Section("Routes", "The observed route of each way to submit.", table=table)


def joined_shards(runs: Sequence[Run]) -> Run:
    return replace(
        runs[0],
        rows=tuple(row for run in runs for row in run.rows),
        failures=tuple(failure for run in runs for failure in run.failures),
    )


@dataclass
class Releases:
    """The newest routes of each release and backend in a history, which is read only once."""

    _newest: dict[tuple[str, str], Run] = field(default_factory=dict)

    def noting(self, runs: Iterable[Run]) -> Iterator[Run]:
        for run in runs:
            if has_calls(run):
                key = run.system.backend, run.system.runtime
                calls = replace(run, rows=tuple(filter(call_of, run.rows)))
                both = sorted([self._newest.get(key, calls), calls], key=lambda r: str(r.date))
                rows = {row.id: row for each in both for row in each.rows}
                self._newest[key] = replace(both[-1], rows=tuple(rows.values()))
            yield run

    def sections(self) -> Iterator[Section]:
        backends = sorted({backend for backend, _ in self._newest})
        for backend in backends:
            runs = [run for (own, _), run in self._newest.items() if own == backend]
            runs.sort(key=lambda run: [part.zfill(8) for part in run.system.runtime.split(".")])
            section = routes_section(runs)
            yield replace(section, title=f"Routes on {backend}") if backends[1:] else section
