"""A Python program with known submissions: each sum is one kernel and one host task."""

import ctypes
import sys
import time
from pathlib import Path

import dpctl
import dpctl.program
import dpnp
import numpy

import sycl_bench

count, spirv = int(sys.argv[1]), Path(sys.argv[2]).read_bytes()
ones = numpy.ones(2, dtype="int32")
queues = dpctl.SyclQueue(property="in_order"), dpctl.SyclQueue()
a, b = (dpnp.asarray(ones, sycl_queue=queue) for queue in queues)  # up
for _ in range(count):
    first = a + a  # in order
    second = b + b  # out of order
for total in (first, second):
    print(total.asnumpy().tolist())  # down

queue = queues[0]
x, y = (dpnp.asarray(ones.astype(float), sycl_queue=queue) for _ in "xy")  # floats up
matrix = dpnp.asarray(numpy.ones((2, 2)), sycl_queue=queue)  # matrix up
one = numpy.float64(1)
axpy = sycl_bench.Kernel.from_spirv(spirv, "_ZTS4Axpy").bind(queue, [x, x, one, y, y], (2,))
kernel = dpctl.program.create_program_from_spirv(queue, spirv).get_sycl_kernel("_ZTS4Axpy")
x_memory, y_memory = (each.get_array().usm_data for each in (x, y))
arguments = [x_memory, x_memory, ctypes.c_double(1), y_memory, y_memory]
for _ in range(count):
    axpy()  # launcher
    queue.submit(kernel, arguments, [2])  # dpctl
print(float((matrix @ x)[0]))  # oneMKL
third = (  # statement
    a  # A comment.
    + a * a
    - 1
)


def spin():
    end = time.thread_time() + 0.05
    while time.thread_time() < end:
        pass


spin()
