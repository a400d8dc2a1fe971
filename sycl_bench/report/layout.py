"""Plain text within a terminal's width."""

import textwrap
from collections.abc import Sequence

from sycl_bench.text import printable

WIDTH = 100


def paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_on_hyphens=False,
    )


def aligned(rows: Sequence[Sequence[str]], left: int) -> list[str]:
    """Columns, the first `left` of them flush left and the rest flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    gap = "  " if sum(widths) + 2 * len(widths) <= WIDTH else " "
    return [
        gap.join(
            cell.ljust(width) if index < left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
