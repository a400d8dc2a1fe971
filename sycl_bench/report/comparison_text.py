"""A comparison for the terminal. A name has a line to itself, so that it can be copied whole."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping

from rich.cells import cell_len, chop_cells

from sycl_bench.report import units
from sycl_bench.report.account import Account, Entry, ratio_column, word
from sycl_bench.report.layout import WIDTH
from sycl_bench.text import printable

FOOTNOTE_FROM = 3
"""A reason that this many rows share is given once."""
_MARGIN = 16
_LONGEST = 2000


def as_text(account: Account) -> str:
    entries = account.ranked
    shared = Counter(entry.remark for entry in entries if entry.remark)
    common = (remark for remark, count in shared.items() if count >= FOOTNOTE_FROM)
    footnotes = {remark: f"({number})" for number, remark in enumerate(common, 1)}
    ratio_heading, ratios = ratio_column(account)

    def columns(ratio: str, base: str, head: str, raw: str, threshold: str) -> str:
        if account.has_raw:
            return f"{ratio:<22} {base:>16} {head:>16} {raw:>7} {threshold:>10}"
        return f"{ratio:<28} {base:>17} {head:>17} {threshold:>10}"

    lines = list(_wrapped("", f"{account.conclusion}: {account.tally}"))
    if entries:
        heads = columns(ratio_heading, account.base_label, account.head_label, "raw", "threshold")
        lines += ["", *_wrapped("verdict".ljust(_MARGIN), heads)]
    for entry, ratio in zip(entries, ratios, strict=True):
        base, head = (units.amount(value, entry.unit) for value in (entry.base, entry.head))
        figures = columns(ratio, base, head, units.ratio(entry.raw_ratio), entry.threshold)
        lines += _row(entry, figures, footnotes)
    if footnotes or account.notes:
        lines.append("")
    for remark, mark in footnotes.items():
        lines += _wrapped(f"{mark} ", remark)
    for note in account.notes:
        lines += _wrapped("", note)
    return "\n".join(lines) + "\n"


def _row(entry: Entry, figures: str, footnotes: Mapping[str, str]) -> Iterator[str]:
    margin, remark = " " * _MARGIN, entry.remark
    yield from _wrapped(word(entry.verdict).ljust(_MARGIN), entry.name)
    if (entry.ratio, entry.base, entry.head) != (None, None, None):
        yield from _wrapped(margin, f"{figures} {footnotes.get(remark, '')}".rstrip())
    elif remark in footnotes:
        yield margin + footnotes[remark]
    if remark and remark not in footnotes:
        yield from _wrapped(margin, remark)
    for detail in entry.details:
        yield from _wrapped(margin + "  ", detail)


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
