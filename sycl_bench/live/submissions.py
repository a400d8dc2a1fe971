"""A user's two commands as the sides of a live gate, each counted by the profiler."""

import os
import statistics
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sycl_bench.live.command import KEPT_BYTES, Command, Finished
from sycl_bench.live.commands import CommandPairs
from sycl_bench.live.standard_input import standard_input
from sycl_bench.profiler.profile import Profile
from sycl_bench.profiler.program import Program
from sycl_bench.profiler.watch import watch
from sycl_bench.results import Measurement, Row, Run, metrics
from sycl_bench.results.identity import ALL_SITES
from sycl_bench.runtime.processes import orphans_killed
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.options import Options


@dataclass(kw_only=True)
class SubmissionPairs(CommandPairs):
    """Each profile is read back from its file, so that a live gate judges as a saved one does."""

    options: Mapping[str, Options]
    """Of each side."""
    as_json: Callable[[Profile], str]

    _is_timed = False
    _whole_row = ALL_SITES

    def __post_init__(self) -> None:
        super().__post_init__()
        self._has_results = True
        self.profiles: dict[str, Profile] = {}
        """The latest of each side."""

    def _execute(self, command: Command, results: Path) -> Finished:
        seconds = self.timeout_seconds
        with (
            tempfile.TemporaryFile() as output,
            orphans_killed(),
            standard_input().replayed() as stdin,
        ):
            words, environment = command.words, command.environment
            program = Program(words, environment, command.folder, output, seconds, stdin)
            profile = watch(program, self.options[command.side], Progress())
            output.seek(max(output.seek(0, os.SEEK_END) - KEPT_BYTES, 0))
            text = output.read().decode(errors="replace")
        self.profiles[command.side] = profile
        results.write_text(self.as_json(profile))
        return Finished(
            None if profile.seconds >= seconds else profile.status, profile.seconds, text
        )

    @staticmethod
    def _gathered(runs: Sequence[Run]) -> Run:
        """A partial profile stands for them all, since it allows no verdict."""
        if partial := next((run for run in runs if run.interrupted), None):
            return partial
        by_run = [{row.id: row for row in run.rows} for run in runs]

        def joined(row: Row) -> Row:
            measurements = {}
            for metric in metrics.BY_SITE:
                found = (rows.get(row.id) for rows in by_run)
                counts = [each.measurements[metric].value if each else 0 for each in found]
                samples = tuple((count,) for count in counts)
                measurements[metric] = Measurement(statistics.median_low(counts), samples)
            return replace(row, measurements=measurements)

        sites = {site: row for rows in by_run for site, row in rows.items()}
        return replace(runs[-1], rows=tuple(map(joined, sites.values())))
