"""The counting kernel through our own Python API."""

from functools import partial

from sycl_bench.launcher.kernel import Kernel
from sycl_bench.suite.modules import COUNT_ENTRY, COUNT_SPIRV
from sycl_bench.suite.protocol import Prepared, RowOptions
from sycl_bench.suite.providers.python import Call, DpctlSession, LaunchCounter


def prepare(session: DpctlSession, options: RowOptions, _libraries: list[str]) -> Prepared:
    queue, kernel = session.queue(options), Kernel.from_spirv(COUNT_SPIRV, COUNT_ENTRY)
    if options["call"] == "prepare":
        counter = LaunchCounter(session, options)
        launch: Call = partial(kernel.prepare(queue, 1, 1), counter.arguments[0], 1)
    else:
        counter, direct, events = LaunchCounter(session), options["no_handler"], options["events"]
        launch = kernel.bind(
            queue, counter.arguments, (1,), (1,), direct, events=events, unordered=True
        )
    return lambda count, watch: counter.time([launch] * count, count, queue.wait, watch)
