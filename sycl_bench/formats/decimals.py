"""Numbers as a spreadsheet writes them, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable

_NUMBER = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{group}'\s]\d{{3}})+|(?=[{mark}]\d))([{mark}]\d*)?(e[+-]?\d+)?",
        re.I,
    )
    for mark, group in (".,", ",.")
}


def number(cell: str, mark: str) -> float | None:
    """None if `cell` is no number with the decimal mark `mark`."""
    if not _NUMBER[mark].fullmatch(cell):
        return None
    return float(re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(mark, "."))


def certain_mark(cells: Iterable[str]) -> str | None:
    """The mark of most cells that have only one reading, as `2,92` has and `17,272` has not."""
    votes = []
    for cell in cells:
        marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            votes += marks
    return max(".,", key=votes.count) if votes else None
