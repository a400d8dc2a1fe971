"""What ran in place of the hardware, if anything."""

from sycl_bench.results.notes import Note

ON_STUB = Note(
    "stubbed",
    "Measured on a stub driver, so no kernel ran. A ratio is the runtime's alone, and not what a "
    "GPU would show. A difference in nanoseconds carries over only while the driver gets the same "
    "calls.",
)
NO_HARDWARE = "no_hardware"


def posing_as(family: str) -> Note:
    return Note(
        NO_HARDWARE,
        f"Measured above Intel's real driver posing as {family}, with no hardware. No kernel ran, "
        "and the figures leave out the kernel-mode driver, handing commands to the GPU and waiting "
        "for it.",
        subject=family,
    )
