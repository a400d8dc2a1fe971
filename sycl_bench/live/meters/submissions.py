"""Counting what each region of a user's program submits, with the profiler."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.live.command import Command
from sycl_bench.live.meters import Counted
from sycl_bench.profiler.advice import Advised
from sycl_bench.profiler.environment import Watching, prepare
from sycl_bench.profiler.output import words
from sycl_bench.profiler.output.document import render_json
from sycl_bench.profiler.profile import Profile
from sycl_bench.profiler.program import Program
from sycl_bench.profiler.watch import by_region
from sycl_bench.results import Measurement, metrics
from sycl_bench.results.formats import profile_json
from sycl_bench.results.identity import ALL_SITES
from sycl_bench.suite.options import Options


@dataclass
class SubmissionMeter:
    options: Mapping[str, Options]
    """Of each side."""
    tell: Callable[[str], None]
    _watching: dict[Path, Watching] = field(default_factory=dict)

    metric = metrics.OF_PROGRAMS[metrics.SUBMISSIONS.name]
    slowdown = 1.0

    def attached(self, command: Command, folder: Path) -> Command:
        program = Program(command.words, command.environment, command.folder)
        self._watching[folder] = prepare(program, self.options[command.side], folder, self.tell)
        return command.with_variables(self._watching[folder].environment)

    def read(self, folder: Path) -> Mapping[str, Counted]:
        problems, profiles = by_region(self._watching.pop(folder), folder)
        if problems:
            raise UsageError(" ".join(map(words.problem, problems)))
        nothing = Counted({each: Measurement(0) for each in _METRICS})
        return defaultdict(lambda: nothing, {name: _counted(p) for name, p in profiles.items()})


_METRICS = [each for each in metrics.OF_PROGRAMS.values() if each != metrics.PROGRAM_INSTRUCTIONS]


def _counted(profile: Profile) -> Counted:
    """Its document is read back, so that it counts as a saved profile does. Sites become parts."""
    rows = profile_json.parse(json.loads(render_json(Advised(profile), None))).rows
    whole, sites = rows[0], [row for row in rows if row.id != ALL_SITES]
    counts = {}
    for metric in _METRICS:
        parts = {row.name: n for row in sites if (n := row.measurements[metric].value)}
        counts[metric] = replace(whole.measurements[metric], parts=parts)
    return Counted(counts)
