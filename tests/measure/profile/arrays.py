"""A dpnp program with known submissions: each sum is one kernel and one host task."""

import sys

import dpctl
import dpnp
import numpy

count = int(sys.argv[1])
ones = numpy.ones(2, dtype="int32")
queues = dpctl.SyclQueue(property="in_order"), dpctl.SyclQueue()
a, b = (dpnp.asarray(ones, sycl_queue=queue) for queue in queues)  # up
for _ in range(count):
    first = a + a  # in order
    second = b + b  # out of order
for total in (first, second):
    print(total.asnumpy().tolist())  # down
