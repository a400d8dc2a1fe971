"""A comparison as a pull-request comment: the verdict, the changed rows, and the rest folded."""

import re
from collections.abc import Iterable, Iterator, Sequence

from sycl_bench.judge.verdicts import FAILING, Verdict
from sycl_bench.report import labels, units
from sycl_bench.report.account import Account, Entry, ratio_column, word
from sycl_bench.text import printable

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
    ratio_heading, ratios = ratio_column(account)
    figures = [ratio_heading, _prose(account.base_label), _prose(account.head_label)]
    figures += ["raw", "threshold"] if account.has_raw else ["threshold"]
    alignments = ["---", "---", *("---:" for _ in figures), "---"]
    heading = "\n".join((_line(["verdict", "name", *figures, "remarks"]), _line(alignments)))
    changed: list[str] = []
    rest: list[str] = []
    has_raw = account.has_raw
    for entry, ratio in zip(account.ranked, ratios, strict=True):
        (changed if entry.verdict in _CHANGED else rest).append(_row(entry, ratio, has_raw))

    title = f"**{_prose(account.conclusion)}**: {account.tally}"
    notes = "\n".join(_fitting((f"- {_prose(note)}" for note in account.notes), _NOTES_BYTES))
    room = MOST_BYTES - _FRAME_BYTES - _size(title) - _size(notes)
    shown = _table(heading, changed, room)
    folded = _table(heading, rest, room - _size(shown))
    if folded:
        summary = labels.count(len(rest), "other row" if changed else "row")
        folded = f"<details><summary>{summary}</summary>\n\n{folded}\n\n</details>"
    return "\n\n".join(filter(None, (title, shown, notes, folded))) + "\n"


def _table(heading: str, rows: Sequence[str], room: int) -> str:
    kept = list(_fitting(rows, room - _size(heading)))
    parts = ["\n".join((heading, *kept))] if kept else []
    if left_out := len(rows) - len(kept):
        parts.append(f"{left_out:,} more left out to fit a comment; `--format csv` has every row.")
    return "\n\n".join(parts)


def _row(entry: Entry, ratio: str, with_raw: bool) -> str:
    verdict = word(entry.verdict)
    remarks = [_prose(entry.remark), *map(_code, entry.details)]
    return _line(
        [
            f"**{verdict}**" if entry.verdict in FAILING else verdict,
            _code(entry.name),
            ratio,
            _prose(units.amount(entry.base, entry.unit)),
            _prose(units.amount(entry.head, entry.unit)),
            *([units.ratio(entry.raw_ratio)] if with_raw else []),
            entry.threshold,
            "<br>".join(filter(None, remarks)),
        ]
    )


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
