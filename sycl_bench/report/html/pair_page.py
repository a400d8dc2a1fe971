"""The report of two runs: the verdicts first, then the head's own charts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sycl_bench.judge.verdicts import FAILING, UNDECIDED, Verdict
from sycl_bench.model import Row, Run
from sycl_bench.report import sentences
from sycl_bench.report.account import Account, Entry, word
from sycl_bench.report.html import svg, words
from sycl_bench.report.html.measured import gather
from sycl_bench.report.html.page import Cell, Chart, Page, Section, Table, Tile, Tone
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.html.run_page import context, facts, ratio_cell, run_sections
from sycl_bench.report.html.strips import Mark, Panel, Style, strips

MOST_ROWS = 40
MOST_FINDINGS = 5
_STYLES: Mapping[Verdict | None, tuple[Colour, str]] = {
    Verdict.SLOWER: (Colour.RED, "^"),
    Verdict.ACCEPTED: (Colour.ORANGE, "^"),
    Verdict.FASTER: (Colour.BLUE, "v"),
    Verdict.SAME: (Colour.MUTED, "o"),
    Verdict.INCONCLUSIVE: (Colour.ORANGE, "D"),
}


def pair_page(base: Sequence[Run], head: Sequence[Run], account: Account) -> Page:
    ranked = account.ranked
    counts = Counter(each.verdict for each in ranked)
    measured = gather(head)
    rows = {line.row.name: line.row for line in measured.lines}
    return Page(
        context=context(head[0]),
        headline=f"{account.conclusion}: {account.tally}",
        findings=list(_findings(ranked, rows)),
        warnings=[sentences.STUB_WARNING] if account.stubbed else [],
        tiles=[
            Tile(word(verdict).capitalize(), f"{n:,}", tone=_tone(verdict))
            for verdict, n in counts.items()
        ],
        sections=[
            Section(
                "Verdicts",
                charts=list(_chart(ranked, rows)),
                table=_table(ranked),
                notes=account.notes,
            ),
            *(replace(each, title=f"{each.title} (head)") for each in run_sections(measured)),
            Section("Setup", facts=[facts("Base", base), facts("Head", head)]),
        ],
    )


def _tone(verdict: Verdict | None) -> Tone:
    if verdict in FAILING:
        return Tone.BAD
    return (
        Tone.UNSURE
        if verdict in UNDECIDED
        else Tone.GOOD
        if verdict is Verdict.FASTER
        else Tone.PLAIN
    )


def _findings(ranked: Sequence[Entry], rows: Mapping[str, Row]) -> Iterator[str]:
    changed = [each for each in ranked if each.verdict in {*FAILING, Verdict.FASTER}]
    for each in changed[:MOST_FINDINGS]:
        name = words.describe(rows[each.name]) if each.name in rows else each.name
        if each.ratio is None:
            yield f"{name}: {each.verdict}. {each.reason}".strip()
        else:
            floor = "" if each.raw_ratio is None else " against the floor"
            sides = " → ".join(words.amount(side, each.unit) for side in (each.base, each.head))
            guards = f" But {each.reason}." if each.failed_guards else ""
            yield f"{name}: {each.verdict}, {each.ratio - 1:+.1%}{floor} ({sides}).{guards}"
    if len(changed) > MOST_FINDINGS:
        yield f"{len(changed) - MOST_FINDINGS:,} more changed; the table has them all."


def _chart(ranked: Sequence[Entry], rows: Mapping[str, Row]) -> Iterator[Chart]:
    marks = []
    for each in ranked:
        if each.ratio and svg.drawable(each.ratio) and each.verdict in _STYLES:
            colour, marker = _STYLES[each.verdict]
            style = Style(colour, word(each.verdict), marker)
            name = words.describe(rows[each.name]) if each.name in rows else each.name
            text = f"{each.ratio - 1:+.1%}" + " (higher is better)" * each.higher_is_better
            marks.append(Mark(name, each.ratio, style, each.ci, text))
    if shown := marks[:MOST_ROWS]:
        log = any(not 0.25 < mark.value < 4 for mark in shown)
        unit = svg.MULTIPLE if log else svg.CHANGE
        panel = Panel("", "head against base", unit, shown, log=log, reference=1)
        caption = "The worst news comes first. Lines are 95% intervals, where the data gives one."
        picture = strips(list(dict.fromkeys(mark.row for mark in shown)), [panel])
        yield Chart("What changed", picture, caption + words.left_out(len(shown), len(marks)))


def _table(ranked: Sequence[Entry]) -> Table:
    rows = [
        [
            Cell(each.name, remarks=[each.remark, *each.details]),
            Cell(word(each.verdict), tone=_tone(each.verdict)),
            ratio_cell(each.ratio, each.ci),
            Cell(words.amount(each.base, each.unit), each.base),
            Cell(words.amount(each.head, each.unit), each.head),
            ratio_cell(each.raw_ratio, None),
            Cell(each.threshold.strip("-"), each.threshold_percent),
        ]
        for each in ranked
    ]
    return Table(["name", "verdict", "head / base", "base", "head", "raw", "threshold"], rows)
