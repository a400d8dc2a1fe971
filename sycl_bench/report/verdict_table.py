"""What the verdict tables in text and in Markdown share: sections, labels and footnotes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from sycl_bench.report.account import Entry
from sycl_bench.report.grouping import grouped

LABEL_HEADINGS = ("queue", "event", "observed route")
UNOBSERVED = "A route in parentheses is the one that the row's flags ask for."


@dataclass(frozen=True)
class Footnote:
    remark: str
    details: tuple[str, ...]


@dataclass
class Footnotes:
    """Rows with the same remark share a number."""

    numbers: dict[Footnote, int] = field(default_factory=dict)

    def mark(self, entry: Entry, *further: str) -> str:
        """The row's mark, which is empty if it has no remark."""
        asked = f"asked for {entry.label.asked_route}" if entry.label.took_another_route else ""
        remark = "; ".join(filter(None, (entry.remark, asked, *further)))
        if not (lines := [*filter(None, [remark]), *entry.details]):
            return ""
        note = Footnote(lines[0], tuple(lines[1:]))
        return f"({self.numbers.setdefault(note, len(self.numbers) + 1)})"


def by_kind(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Our cases and other tools' rows have different columns, so each kind has its own table."""
    return list(grouped(entries, lambda entry: entry.label.section is None).values())


def in_sections(entries: Iterable[Entry]) -> Iterator[tuple[str | None, Entry]]:
    """The rows section by section, the first of each with its title."""
    for title, (first, *others) in grouped(entries, lambda entry: entry.label.section).items():
        yield title, first
        yield from ((None, entry) for entry in others)


def label_cells(entry: Entry) -> list[str]:
    label = entry.label
    unobserved = f"({label.asked_route})" if label.asked_route else "-"
    return [label.queue, label.event, label.route or unobserved]


def label_notes(entries: Iterable[Entry]) -> list[str]:
    unobserved = any(each.label.asked_route and not each.label.route for each in entries)
    return [UNOBSERVED] if unobserved else []
