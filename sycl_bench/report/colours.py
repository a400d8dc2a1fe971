"""The colours of verdicts on a terminal."""

from enum import StrEnum

_PLAIN = "\x1b[0m"


class Colour(StrEnum):
    RED = "\x1b[1;31m"
    GREEN = "\x1b[32m"
    YELLOW = "\x1b[33m"
    CYAN = "\x1b[36m"


def painted(line: str, word: str, colour: Colour | None) -> str:
    """`line`, with the first `word` in it coloured."""
    return line.replace(word, colour + word + _PLAIN, 1) if colour else line
