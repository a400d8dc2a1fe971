"""A comparison as a pull-request comment: the verdict, the changed rows, and the rest folded."""

import re
from collections.abc import Iterable, Iterator, Sequence

from sycl_bench.judge.verdicts import FAILING, Comparison, Outcome, Verdict
from sycl_bench.report import comparison_words as words
from sycl_bench.text import printable

MOST_BYTES = 65_000
"""GitHub refuses a comment of more than 65,536 characters."""
_FRAME_BYTES = 1000
"""Kept back for the folding tags and the lines that count what was left out."""
_NOTES_BYTES = 8000
_LONGEST = 400
_CHANGED = FAILING | {Verdict.FASTER}

_PLAIN_WORD = re.compile(r"\(?(?!www\.)(?:[A-Za-z0-9.,%+'/=-]|(?<=\w)_(?=[a-z]))*\)?[.,;:]?", re.I)
_NEEDS_ENTITIES = re.compile(r"[`|\\<>&@]|^ | $|^$")


def as_markdown(outcome: Outcome) -> str:
    conclusion, tally = words.headline(outcome)
    comparisons = words.ranked(outcome)
    changed = [each for each in comparisons if each.verdict in _CHANGED]
    rest = [each for each in comparisons if each.verdict not in _CHANGED]
    with_raw = any(each.raw_ratio is not None for each in comparisons)

    title = f"**{_prose(conclusion)}**: {tally}"
    notes = "\n".join(_fitting((f"- {_prose(note)}" for note in outcome.notes), _NOTES_BYTES))
    room = MOST_BYTES - _FRAME_BYTES - _size(title) - _size(notes)
    shown = _table(outcome, changed, with_raw, room)
    folded = _table(outcome, rest, with_raw, room - _size(shown))
    if folded:
        summary = f"{len(rest):,} {'other ' if changed else ''}row{'s' if len(rest) > 1 else ''}"
        folded = f"<details><summary>{summary}</summary>\n\n{folded}\n\n</details>"
    return "\n\n".join(filter(None, (title, shown, notes, folded))) + "\n"


def _table(outcome: Outcome, comparisons: Sequence[Comparison], with_raw: bool, room: int) -> str:
    if not comparisons:
        return ""
    figures = ["ratio [95% interval]", _prose(outcome.base_label), _prose(outcome.head_label)]
    figures += ["raw", "threshold"] if with_raw else ["threshold"]
    head = "\n".join(
        (
            _line(["verdict", "name", *figures, "remarks"]),
            _line(["---", "---", *("---:" for _ in figures), "---"]),
        )
    )
    rows = list(_fitting((_row(each, with_raw) for each in comparisons), room - _size(head)))
    parts = ["\n".join((head, *rows))] if rows else []
    if left_out := len(comparisons) - len(rows):
        parts.append(f"{left_out:,} more left out to fit a comment; `--format csv` has every row.")
    return "\n\n".join(parts)


def _row(comparison: Comparison, with_raw: bool) -> str:
    verdict = words.word(comparison.verdict)
    remarks = [_prose(words.remark(comparison)), *map(_code, comparison.details)]
    return _line(
        [
            f"**{verdict}**" if comparison.verdict in FAILING else verdict,
            _code(comparison.name),
            words.ratio(comparison.ratio, comparison.ci),
            _prose(words.amount(comparison.base, comparison.unit)),
            _prose(words.amount(comparison.head, comparison.unit)),
            *([words.ratio(comparison.raw_ratio)] if with_raw else []),
            words.threshold(comparison),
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
