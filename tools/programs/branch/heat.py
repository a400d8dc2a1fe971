"""A small dpnp solver, for the gate on submissions. Integers always launch kernels."""

import dpnp


def change(u: dpnp.ndarray) -> dpnp.ndarray:
    return (u[2:] + u[:-2] - 2 * u[1:-1]) // 4


def step(u: dpnp.ndarray) -> None:
    u[1:-1] += change(u)


u = dpnp.arange(64, dtype="int32")
for index in range(200):
    step(u)
    if index % 1000 == 0:
        u += 1
print(int(u.sum()))
