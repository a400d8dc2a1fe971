"""A C++ loop, which times and verifies itself."""

from sycl_bench.native.binding import Core
from sycl_bench.protocol.batches import Options, Prepared


def prepare(session: Core, options: Options, libraries: list[str]) -> Prepared:
    return session.prepare(libraries[0], options)
