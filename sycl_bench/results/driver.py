"""What took the submissions: a real driver, a stub, or Intel's driver with no hardware."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from sycl_bench.results.notes import Note

_ON_STUB = Note(
    "stubbed",
    "Measured on a stub driver, so no kernel ran. A ratio is the runtime's alone, and not what a "
    "GPU would show. A difference in nanoseconds carries over only while the driver gets the same "
    "calls.",
)
_NO_HARDWARE = "no_hardware"


@dataclass(frozen=True, order=True)
class Driver:
    """`REAL`, `STUB`, or `Driver.posing_as(family)`."""

    stubbed: bool = False
    """Whether no hardware ran, which holds for Intel's posing driver too."""
    gpu: str = ""
    """The family that Intel's real driver posed as."""

    @classmethod
    def posing_as(cls, family: str) -> Self:
        return cls(True, family)

    @property
    def is_stub(self) -> bool:
        """Whether the driver's own work was left out, besides the hardware's."""
        return self.stubbed and not self.gpu

    @property
    def record(self) -> dict[str, bool | str | None]:
        """Its keys in JSON and CSV."""
        return {"stubbed": self.stubbed, "gpu": self.gpu or None}

    @property
    def label(self) -> str:
        """For the name of a job or a series. A real driver has none."""
        if self.gpu:
            return f"{self.gpu} with no hardware"
        return "stub driver" if self.stubbed else ""

    @property
    def notes(self) -> list[Note]:
        """The warning that no hardware ran, if none did."""
        return no_hardware([self])


REAL = Driver()
STUB = Driver(stubbed=True)


def no_hardware(drivers: Iterable[Driver]) -> list[Note]:
    """A warning for the stub if it is among `drivers`, and one for all the GPU families."""
    distinct = dict.fromkeys(drivers)
    notes = [_ON_STUB] if STUB in distinct else []
    if families := " and ".join(driver.gpu for driver in distinct if driver.gpu):
        notes.append(_posing_note(families))
    return notes


def warned_of(notes: Collection[Note]) -> Driver:
    """The inverse of `no_hardware`. Where two sides differ, its family names both."""
    for note in notes:
        if note.code == _NO_HARDWARE:
            return Driver.posing_as(note.subject)
    return STUB if _ON_STUB in notes else REAL


def _posing_note(family: str) -> Note:
    return Note(
        _NO_HARDWARE,
        f"Measured above Intel's real driver posing as {family}, with no hardware. No kernel ran, "
        "and the figures leave out the kernel-mode driver, handing commands to the GPU and waiting "
        "for it.",
        subject=family,
    )
