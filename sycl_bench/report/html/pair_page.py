"""The report of two runs: the verdicts first, then the head's own charts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sycl_bench.judge.verdicts import FAILING, Outcome, Verdict
from sycl_bench.report import units
from sycl_bench.report.comparison import verdict_table
from sycl_bench.report.comparison_report import ComparedRow, ComparisonReport, Detail, describe
from sycl_bench.report.html import words
from sycl_bench.report.html.charts import CHANGE, MULTIPLE, Mark, Panel, Shape, Style, drawable
from sycl_bench.report.html.flame import differential_graphs
from sycl_bench.report.html.measured import gather
from sycl_bench.report.html.page import MOST_ROWS, Chart, Page, Section, Tile, rows_chart
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.html.run_page import context, facts, routes_section, run_sections
from sycl_bench.report.table import joined
from sycl_bench.results import Run

MOST_FINDINGS = 3
_STYLES: Mapping[Verdict | None, Style] = {
    Verdict.SLOWER: Style(Colour.RED, "slower", Shape.UP),
    Verdict.ACCEPTED: Style(Colour.ORANGE, "accepted", Shape.UP),
    Verdict.FASTER: Style(Colour.BLUE, "faster", Shape.DOWN),
    Verdict.SAME: Style(Colour.MUTED, "same"),
    Verdict.INCONCLUSIVE: Style(Colour.ORANGE, "inconclusive", Shape.DIAMOND),
}


def pair_page(base: Sequence[Run], head: Sequence[Run], outcome: Outcome) -> Page:
    account = describe(outcome, Detail.VERDICT)
    ranked, measured = account.ranked, gather(head)
    described = words.unique_titles(line.row for line in (*gather(base).cases, *measured.cases))
    compared = {e.name: each for e, each in zip(account.rows, outcome.comparisons, strict=True)}
    differences = differential_graphs({row.name: compared[row.name] for row in ranked}, described)
    if head[0].metric.by_site:  # Its rows are only what the gate counts; it has a page of its own.
        subject, of_head = " → ".join(dict.fromkeys(run.command for run in (*base, *head))), []
        subtitles = {row.name: row.note for run in head for row in run.rows}
    else:
        subject, of_head, subtitles = "", list(run_sections(measured)), described
    flames = (c for s in (*of_head, differences) for c in s.charts if c.anchor)
    links = {chart.labels[0]: chart.anchor for chart in flames}
    table = verdict_table(account, ranked, by_name=True)
    tiles = [
        Tile(cell.text.capitalize(), f"{n:,}", tone=cell.tone)
        for cell, n in Counter(row.cells[0] for row in table.rows).items()
    ]
    if len(outcome.costs) > 1:
        tiles.append(Tile("Geometric mean", units.ratio(account.geomean), "above 1 is worse"))
    rows = []
    for row, entry in zip(table.rows, ranked, strict=True):
        cells = [replace(row.cells[0], link=links.get(entry.name, "")), *row.cells[1:]]
        rows.append(replace(row, cells=cells, subtitle=subtitles.get(entry.name, "")))
    notes = ["A verdict links to its flame graph."] if links else []
    table = replace(table, rows=rows, notes=[*notes, *table.notes])
    return Page(
        context=words.dotted(subject, context(head[0])),
        headline=account.headline,
        findings=list(_findings(ranked, described)),
        warnings=account.notes,
        tiles=tiles,
        sections=[
            Section("Verdicts", charts=list(_chart(account, described)), table=table),
            routes_section({"base": base, "head": head}),
            differences,
            *(replace(each, title=f"{each.title} (head)") for each in of_head),
            Section("Setup", facts=[facts("Base", base), facts("Head", head)]),
        ],
    )


def _findings(ranked: Sequence[ComparedRow], described: Mapping[str, str]) -> Iterator[str]:
    changed = [each for each in ranked if each.verdict in {*FAILING, Verdict.FASTER}]
    for each in changed[:MOST_FINDINGS]:
        finding = f"{described.get(each.name, each.name)}: {each.verdict}"
        if each.ratio is not None and not each.failed_by_guards_alone:
            floor = "" if each.raw_ratio is None else " against the floor"
            finding += f", {words.change(each.ratio)}{floor} ({_sides(each)})"
        yield f"{joined(finding, each.remark).removesuffix('.')}."
    if len(changed) > MOST_FINDINGS:
        yield f"{len(changed) - MOST_FINDINGS:,} more changed; the table has them all."


def _sides(entry: ComparedRow) -> str:
    sides = " → ".join(units.amount(side, entry.unit) for side in (entry.base, entry.head))
    return f"{sides}, rescaled" if entry.is_rescaled else sides


def _chart(account: ComparisonReport, described: Mapping[str, str]) -> Iterator[Chart]:
    marks = [
        Mark(
            described.get(each.name, each.name),
            each.ratio,
            _STYLES[each.verdict],
            each.ci,
            words.change(each.ratio),
            joined(
                "higher is better" if each.higher_is_better else words.change_interval(each.ci),
                "failed by a guard" if each.failed_by_guards_alone else "",
            ),
            details=[_sides(each), each.reason],
        )
        for each in account.ranked
        if each.ratio and drawable(each.ratio) and each.verdict in _STYLES
    ]
    if shown := marks[:MOST_ROWS]:
        log = any(not 0.25 < mark.value < 4 for mark in shown)
        panel = Panel("head against base", MULTIPLE if log else CHANGE, shown, log=log, reference=1)
        caption = "The worst rows that have a ratio come first."
        if levels := " or ".join(sorted(account.confidences)):
            caption += f" Lines are {levels} intervals, where the data gives one."
        caption += words.left_out(len(shown), len(account.rows))
        yield rows_chart("What changed", (mark.row for mark in shown), [panel], caption, ())
