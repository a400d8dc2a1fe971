"""The steady temperature of a square plate with one hot edge, by Jacobi's method.

    python examples/jacobi.py

The sweep is the kernel `relax` of stencil.py, exported for float64 and for float32. The rest is
plain dpnp.
"""

from pathlib import Path

SWEEPS_PER_CHECK = 100


def solve(sweep, queue, size, tolerance=1e-4):
    """The temperatures and the number of sweeps. `sweep(u, out, dt)` writes the inside of `out`."""
    import dpnp

    u = dpnp.zeros((size + 2, size + 2), sycl_queue=queue)
    u[0] = 1
    previous, sweeps = u.copy(), 0
    while True:
        for _ in range(SWEEPS_PER_CHECK):
            sweep(u, previous, 0.25)
            u, previous = previous, u
        sweeps += SWEEPS_PER_CHECK
        if float(abs(u - previous).max()) < tolerance:
            return u, sweeps


def main(size=64):
    import sycl_bench

    sycl_bench.enable_cpu_device()  # before importing dpctl or dpnp

    import dpctl

    queue = dpctl.SyclQueue(property="in_order")  # ONEAPI_DEVICE_SELECTOR chooses the device
    # On a device with no fp64, dpnp's arrays are float32.
    spirv = "relax.spv" if queue.sycl_device.has_aspect_fp64 else "relax32.spv"
    kernel = sycl_bench.Kernel.from_spirv(Path(__file__).with_name(spirv), "relax")
    u, sweeps = solve(kernel.prepare(queue, (size, size)), queue, size)
    print(f"{sweeps} sweeps; the mean temperature is {float(u[1:-1, 1:-1].mean()):.3f}")


if __name__ == "__main__":
    main()
