"""Tables and sentences as GitHub's Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable, Iterator

from sycl_bench.report.table import Cell, Table, Tone
from sycl_bench.text import clipped

_LONGEST = 400
_PLAIN_WORD = re.compile(
    r"\(?(?!www\.)(?:[a-z0-9.,%+'/=-]|(?<=\w)_(?=[a-z]))*\)?[.,;:]?"
    r"|\[?(?!www\.)[a-z0-9.%+-]{2,}[],]?",  # either end of an interval
    re.IGNORECASE,
)
_NEEDS_ENTITIES = re.compile(r"[`|\\<>&@]|^ | $|^$")


def prose(text: str) -> str:
    """Sentences that may quote a file. Any word that Markdown could act on is set as code."""
    words = clipped(text, _LONGEST).split()
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else code(word) for word in words)


def code(text: str) -> str:
    """As code, where GitHub makes no mention, link or emoji of it."""
    text = clipped(text, _LONGEST)
    if not _NEEDS_ENTITIES.search(text):
        return f"`{text}`"
    entities = "".join(c if c.isalnum() or c == " " else f"&#{ord(c)};" for c in text)
    return f"<code>{entities}</code>"


def size(text: str) -> int:
    return len(text.encode())


def bullets(notes: Iterable[str], room: int) -> str:
    """As many as fit in `room` bytes."""
    lines = []
    for note in notes:
        line = f"- {prose(note)}"
        if (room := room - size(line) - 1) < 0:
            break
        lines.append(line)
    return "\n".join(lines)


def markdown_table(table: Table, room: int) -> str:
    """As many rows as fit in `room` bytes, their footnotes, and a count of the rest."""
    notes = list(map(prose, table.notes))
    room -= sum(size(note) + 2 for note in notes)
    rows, footnotes = [], []
    for row, footnote in _rows(table):
        if (room := room - size(row) - size(footnote) - 3) < 0:
            break
        rows.append(row)
        footnotes.append(footnote)
    parts = ["\n".join(rows), *footnotes, *notes] if rows else []
    if left_out := len(table.rows) - len(rows):
        parts.append(f"{left_out:,} more left out to fit a comment; `--format csv` has every row.")
    return "\n\n".join(filter(None, parts))


def _rows(table: Table) -> Iterator[tuple[str, str]]:
    """Each row, after any headings that it is the first under, and its footnote if that is new."""
    shown, numeric, marks = table.filled, table.numeric, table.footnotes
    unwritten = dict(marks)
    lines = [
        _line([*(prose(table.columns[i]) for i in shown), "note"]),
        _line([*("---:" if i in numeric else "---" for i in shown), "---"]),
    ]
    for title, rows in table.sections.items():
        if title:
            lines.append(_line([f"**{code(title)}**"]))
        for row in rows:
            cells = [_cell(row.cells[i], is_name=i == table.name_column) for i in shown]
            note = " ".join(filter(None, (marks.get(row.footnote), prose(row.subtitle))))
            footnote = ""
            if mark := unwritten.pop(row.footnote, None):
                remark, *details = row.footnote
                footnote = "<br>".join([f"{mark} {prose(remark)}", *map(code, details)])
            yield "\n".join([*lines, _line([*cells, note])]), footnote
            lines = []


def _cell(cell: Cell, is_name: bool) -> str:
    text = code(cell.text) if is_name else prose(cell.inline) + cell.mark.replace("*", r"\*")
    return f"**{text}**" if cell.tone is Tone.BAD else text


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
