"""The counting kernel through our own Python API."""

from sycl_bench.launcher.kernel import Kernel
from sycl_bench.native.module import COUNT_ENTRY, COUNT_SPIRV
from sycl_bench.protocol.batches import Options, Prepared
from sycl_bench.providers.counting import Counter
from sycl_bench.providers.python import Session


def prepare(session: Session, options: Options, _libraries: list[str]) -> Prepared:
    queue, counter = session.queue(options), Counter(session)
    launch = Kernel.from_spirv(COUNT_SPIRV, COUNT_ENTRY).bind(
        queue, counter.arguments, (1,), (1,), options["no_handler"], events=options["events"]
    )
    return lambda count, watch: counter.time([launch] * count, count, queue.wait, watch)
