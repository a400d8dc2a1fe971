"""What the user is told about a row or a comparison, worded where it arises."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    code: str
    """Stable, since JSON gives it in `reason_codes`. One that logic tests for is a constant."""
    text: str
    """A phrase in lower case, as a table's remarks show it."""
    remedy: str = ""
    """What a gate that this leaves undecided would need. It follows "To decide, it needs"."""
    standing: bool = False
    """Whether every run of its kind would repeat it."""
    subject: str = ""
    """The side, fact or GPU family that it is about. Set only where logic asks, and never shown."""

    @property
    def sentence(self) -> str:
        return f"{self.text[0].upper()}{self.text[1:].removesuffix('.')}."
