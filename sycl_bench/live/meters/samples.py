"""Sampling where a user's program spends its time, by Python's functions and native ones."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from sycl_bench.judge.sampled import Function
from sycl_bench.live.command import Command
from sycl_bench.profiler.coverage import WATCHER_FILE
from sycl_bench.profiler.environment import WATCHER, with_watcher
from sycl_bench.profiler.log import SAMPLE_LINK
from sycl_bench.profiler.samples import Sample, read_samples
from sycl_bench.runtime.build.builder import build_shim
from sycl_bench.suite.workers.sampling import Place, functions_at

SHORTEST_PERIOD_SECONDS = 101e-6
"""Ten times what taking a sample costs. Each wait is drawn around the period."""
_SERVES_PYTHON = re.compile(r"/((lib)?python|lib[cm]\.so|ld-linux|lib-dynload/)[^/]*$|vdso|^$")
_PLUGIN = "/sycl_bench_turns/"


@dataclass(frozen=True)
class Sampler:
    """It samples the main thread, or each that enters a region, through the profiler's library."""

    in_regions: bool
    period_seconds: float = SHORTEST_PERIOD_SECONDS

    slowdown = 1.0

    def attached(self, command: Command, folder: Path) -> Command:
        request = f"{self.period_seconds * 1e9:.0f}{' regions' * self.in_regions}"
        (folder / SAMPLE_LINK).symlink_to(request)
        environment = with_watcher(command.environment, build_shim(WATCHER), folder)
        return command.without_loader_log().with_variables(
            environment | {"SYCL_BENCH_SAMPLED": "1"}
        )

    def read(self, folders: Sequence[Path]) -> list[Mapping[str, Counter[Function]]]:
        """For each process tree, the samples in each region. The whole run has no name."""
        runs = [list(filter(_is_programs, read_samples(folder))) for folder in folders]
        native = functions_at({_place(each) for run in runs for each in run if not _python(each)})
        found = []
        for samples in runs:
            by_region: dict[str, Counter[Function]] = defaultdict(Counter)
            for sample in samples:
                for region in set(sample.regions) if self.in_regions else [""]:
                    by_region[region][_python(sample) or native[_place(sample)]] += 1
            found.append(by_region)
        return list(found)


def _is_programs(sample: Sample) -> bool:
    return not _place(sample).path.endswith(WATCHER_FILE)


def _place(sample: Sample) -> Place:
    native = sample.native
    return Place(native.library, native.address) if native and native.library else Place("?", 0)


def _python(sample: Sample) -> Function | None:
    """The interpreter and libc work for the innermost Python function."""
    python, library = sample.python, sample.native.library if sample.native else ""
    if not python or _PLUGIN in python.file or not _SERVES_PYTHON.search(library):
        return None
    if python.file.startswith("<"):  # Generated code, whose name may hold a serial number.
        return Function("generated Python", python.function)
    file = PurePath(python.file)
    is_package = file.stem == "__init__"
    return Function(f"{file.parent.name}/{file.name}" if is_package else file.name, python.function)
