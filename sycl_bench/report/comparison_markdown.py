"""A comparison as a pull-request comment: the verdict, the changed rows, and the rest folded."""

import re
from collections.abc import Iterable, Iterator, Sequence

from sycl_bench.judge.verdicts import FAILING, Verdict
from sycl_bench.report import units
from sycl_bench.report.account import Account, Entry, ratio_cell, ratio_heading, word
from sycl_bench.report.verdict_table import (
    LABEL_HEADINGS,
    Footnotes,
    by_kind,
    in_sections,
    label_cells,
    label_notes,
)
from sycl_bench.text import counted, printable

MOST_BYTES = 65_000
"""GitHub refuses a comment of more than 65,536 characters."""
_FRAME_BYTES = 1000
"""Kept back for the folding tags and the lines that count what was left out."""
_NOTES_BYTES = 8000
_LONGEST = 400
_CHANGED = FAILING | {Verdict.ACCEPTED, Verdict.FASTER}

_PLAIN_WORD = re.compile(r"\(?(?!www\.)(?:[A-Za-z0-9.,%+'/=-]|(?<=\w)_(?=[a-z]))*\)?[.,;:]?", re.I)
_NEEDS_ENTITIES = re.compile(r"[`|\\<>&@]|^ | $|^$")


def as_markdown(account: Account) -> str:
    ranked = account.ranked
    changed = [entry for entry in ranked if entry.verdict in _CHANGED]
    rest = [entry for entry in ranked if entry.verdict not in _CHANGED]

    title = f"**{_prose(account.conclusion)}**: {account.tally}"
    listed = (f"- {_prose(note)}" for note in (*label_notes(ranked), *account.notes))
    notes = "\n".join(_fitting(listed, _NOTES_BYTES))
    room = MOST_BYTES - _FRAME_BYTES - _size(title) - _size(notes)
    shown = _tables(account, changed, room)
    folded = _tables(account, rest, room - _size(shown))
    if folded:
        summary = counted(len(rest), "other row" if changed else "row")
        folded = f"<details><summary>{summary}</summary>\n\n{folded}\n\n</details>"
    return "\n\n".join(filter(None, (title, shown, notes, folded))) + "\n"


def _tables(account: Account, entries: Sequence[Entry], room: int) -> str:
    """As many rows as fit in `room` bytes, with their footnotes."""
    rows, footnotes = [], []
    for row, footnote in _rows(account, entries):
        room -= _size(row) + _size(footnote) + 3
        if room < 0:
            break
        rows.append(row)
        footnotes.append(footnote)
    parts = ["\n".join(rows).strip(), *footnotes]
    if left_out := len(entries) - len(rows):
        parts.append(f"{left_out:,} more left out to fit a comment; `--format csv` has every row.")
    return "\n\n".join(filter(None, parts))


def _rows(account: Account, entries: Sequence[Entry]) -> Iterator[tuple[str, str]]:
    """Each row with the headings that it comes under, and its footnote if that is new."""
    footnotes, levels, has_raw = Footnotes(), account.confidences, account.has_raw
    figures = [ratio_heading(levels), _prose(account.base_label), _prose(account.head_label)]
    figures += ["raw", "threshold"] if has_raw else ["threshold"]
    for kind in by_kind(entries):
        named = kind[0].label.section is None
        words = ["verdict", *(["name"] if named else LABEL_HEADINGS)]
        alignments = [*("---" for _ in words), *("---:" for _ in figures), "---"]
        lines = ["", _line([*words, *figures, "note"]), _line(alignments)]
        for title, entry in in_sections(kind):
            if title:
                lines.append(_line([f"**{_code(title)}**"]))
            known = len(footnotes.numbers)
            mark = footnotes.mark(entry)
            verdict = word(entry.verdict)
            cells = [
                f"**{verdict}**" if entry.verdict in FAILING else verdict,
                *([_code(entry.name)] if named else map(_prose, label_cells(entry))),
                ratio_cell(entry, levels),
                _prose(units.amount(entry.base, entry.unit)),
                _prose(units.amount(entry.head, entry.unit)),
                *([units.ratio(entry.raw_ratio)] if has_raw else []),
                entry.threshold,
                mark,
            ]
            footnote = ""
            if len(footnotes.numbers) > known:
                new = next(reversed(footnotes.numbers))
                footnote = "<br>".join([f"{mark} {_prose(new.remark)}", *map(_code, new.details)])
            yield "\n".join([*lines, _line(cells)]), footnote
            lines = []


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _fitting(lines: Iterable[str], room: int) -> Iterator[str]:
    for line in lines:
        room -= _size(line) + 1
        if room < 0:
            return
        yield line


def _size(text: str) -> int:
    return len(text.encode())


def _clipped(text: str) -> str:
    text = printable(text[: _LONGEST + 1])
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def _code(text: str) -> str:
    """As code, where GitHub makes no mention, link or emoji of it."""
    text = _clipped(text)
    if not _NEEDS_ENTITIES.search(text):
        return f"`{text}`"
    entities = "".join(c if c.isalnum() or c == " " else f"&#{ord(c)};" for c in text)
    return f"<code>{entities}</code>"


def _prose(text: str) -> str:
    """Sentences that may quote a file. Any word that Markdown could act on is set as code."""
    return " ".join(w if _PLAIN_WORD.fullmatch(w) else _code(w) for w in _clipped(text).split())
