"""A comparison for the terminal. A name has a line to itself, so that it can be copied whole."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping

from rich.cells import cell_len, chop_cells

from sycl_bench.judge.verdicts import Comparison, Outcome
from sycl_bench.report import comparison_words as words
from sycl_bench.text import printable

WIDTH = 100
FOOTNOTE_FROM = 3
"""A reason that this many rows share is given once."""
_MARGIN = 16
_LONGEST = 2000


def as_text(outcome: Outcome) -> str:
    comparisons = words.ranked(outcome)
    shared = Counter(filter(None, map(words.remark, comparisons)))
    common = (remark for remark, count in shared.items() if count >= FOOTNOTE_FROM)
    footnotes = {remark: f"({number})" for number, remark in enumerate(common, 1)}
    with_raw = any(comparison.raw_ratio is not None for comparison in comparisons)

    lines = list(_wrapped("", ": ".join(words.headline(outcome))))
    if comparisons:
        heads = _columns(
            "ratio [95% interval]",
            outcome.base_label,
            outcome.head_label,
            "raw" if with_raw else None,
            "threshold",
        )
        lines += ["", *_wrapped("verdict".ljust(_MARGIN), heads)]
    for comparison in comparisons:
        lines += _row(comparison, footnotes, with_raw)
    if footnotes or outcome.notes:
        lines.append("")
    for remark, mark in footnotes.items():
        lines += _wrapped(f"{mark} ", remark)
    for note in outcome.notes:
        lines += _wrapped("", note)
    return "\n".join(lines) + "\n"


def _row(comparison: Comparison, footnotes: Mapping[str, str], with_raw: bool) -> Iterator[str]:
    margin = " " * _MARGIN
    remark = words.remark(comparison)
    verdict = words.word(comparison.verdict).ljust(_MARGIN)
    yield from _wrapped(verdict, comparison.name)
    if (comparison.ratio, comparison.base, comparison.head) != (None, None, None):
        figures = _columns(
            words.ratio(comparison.ratio, comparison.ci),
            words.amount(comparison.base, comparison.unit),
            words.amount(comparison.head, comparison.unit),
            words.ratio(comparison.raw_ratio) if with_raw else None,
            words.threshold(comparison),
        )
        yield from _wrapped(margin, f"{figures} {footnotes.get(remark, '')}".rstrip())
    elif remark in footnotes:
        yield margin + footnotes[remark]
    if remark and remark not in footnotes:
        yield from _wrapped(margin, remark)
    for detail in comparison.details:
        yield from _wrapped(margin + "  ", detail)


def _columns(ratio: str, base: str, head: str, raw: str | None, threshold: str) -> str:
    if raw is None:
        return f"{ratio:<22} {base:>20} {head:>20} {threshold:>10}"
    return f"{ratio:<22} {base:>16} {head:>16} {raw:>7} {threshold:>10}"


def _wrapped(lead: str, text: str) -> Iterator[str]:
    """`text` after `lead`, with further lines indented as far."""
    text = printable(text if len(text) <= _LONGEST else f"{text[:_LONGEST]}...")
    room = WIDTH - len(lead)
    if cell_len(text) <= room:
        yield lead + text
        return
    lines = textwrap.wrap(text, room, break_on_hyphens=False)
    pieces = (piece for line in lines for piece in chop_cells(line, room))
    for index, piece in enumerate(pieces):
        yield (" " * len(lead) if index else lead) + piece
