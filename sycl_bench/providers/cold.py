"""The cold loop, with the time that this worker took to start the runtime."""

from dataclasses import replace

from sycl_bench.native.binding import Core
from sycl_bench.protocol.batches import Batch, Options, Prepared, Watch


def prepare(session: Core, options: Options, libraries: list[str]) -> Prepared:
    loop = session.prepare(libraries[0], options)

    def run(count: int, watch: Watch) -> Batch:
        batch = loop(count, watch)
        return replace(batch, figures={"start_seconds": session.start_seconds, **batch.figures})

    return run
