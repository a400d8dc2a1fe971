"""A small conjugate-gradient solver in dpnp. --fused follows the profile's first advice."""

import sys
import time
from pathlib import Path

import sycl_bench

sycl_bench.enable_cpu_device()

import dpnp  # noqa: E402

SIZE, ITERATIONS, SOLVES = 256, 128, 10


def solve(matrix, b, axpy=None):
    x, r, p = dpnp.zeros_like(b), b.copy(), b.copy()
    norm = r @ r
    for _ in range(ITERATIONS):
        product = matrix @ p
        alpha = norm / (p @ product)
        if axpy:
            axpy(x, x, 1.0, alpha, p)
            axpy(r, r, -1.0, alpha, product)
        else:
            x += alpha * p
            r -= alpha * product
        previous, norm = norm, r @ r
        beta = norm / previous
        if axpy:
            axpy(p, r, 1.0, beta, p)
        else:
            p = r + beta * p
    return x


def main():
    matrix = 2 * dpnp.eye(SIZE) - dpnp.eye(SIZE, k=1) - dpnp.eye(SIZE, k=-1)
    b = dpnp.ones(SIZE)
    axpy = None
    if "--fused" in sys.argv:
        # On a device with no fp64, dpnp's arrays are float32.
        spirv = "axpy.spv" if b.dtype == "float64" else "axpy32.spv"
        kernel = sycl_bench.Kernel.from_spirv(Path(__file__).with_name(spirv), "_ZTS4Axpy")
        axpy = kernel.prepare(b.sycl_queue, SIZE)

    seconds = []
    for _ in range(SOLVES):
        began = time.perf_counter()
        x = solve(matrix, b, axpy)
        b.sycl_queue.wait()
        seconds.append(time.perf_counter() - began)
    error = float(abs(matrix @ x - b).max())
    typical = sorted(seconds)[SOLVES // 2]
    print(f"{SOLVES} solves, typically {typical * 1e3:.1f} ms each; largest residual {error:.0e}")


if __name__ == "__main__":
    main()
