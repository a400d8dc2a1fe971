"""A comparison in each output format. Text, Markdown and the HTML page share `verdict_table`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from sycl_bench.errors import Exit
from sycl_bench.judge.estimators.floor_ratios import NO_FLOOR
from sycl_bench.judge.naming import first_few
from sycl_bench.judge.verdicts import FAILING, UNDECIDED, Verdict
from sycl_bench.report import Format, labels, markdown, units
from sycl_bench.report.comparison_report import ComparedRow, ComparisonReport, Detail, verdict_word
from sycl_bench.report.junit import as_junit
from sycl_bench.report.layout import LONGEST, fits, painted, paragraph, text_table
from sycl_bench.report.records import as_csv, as_json
from sycl_bench.report.table import Cell, Table, TableRow, Tone, grouped, joined, ratio_cell
from sycl_bench.text import clipped, counted, printable

TONES: Mapping[Verdict | None, Tone] = {
    **dict.fromkeys(FAILING, Tone.BAD),
    **dict.fromkeys(UNDECIDED, Tone.UNSURE),
    Verdict.SAME: Tone.UNCHANGED,
    Verdict.FASTER: Tone.GOOD,
    Verdict.ACCEPTED: Tone.ACCEPTED,
}
_STATUS_TONES: Mapping[Exit | None, Tone] = {
    Exit.FAILED: Tone.BAD,
    Exit.FINE: Tone.GOOD,
    Exit.UNDECIDED: Tone.UNSURE,
}
_NOTABLE = FAILING | UNDECIDED | {Verdict.ACCEPTED, Verdict.FASTER}
_FEW_ROWS = 6
"""A gate with no more rows than this lists them all."""
_RAW_LEGEND = (
    "Ratios are taken against the floor, which is the same launch without SYCL. Raw is as measured."
)
_COMMENT_BYTES = 64_000
"""GitHub refuses more than 65,536 characters. The rest is for the tags and the counts of rows."""
_NOTES_BYTES = 8000


def render(report: ComparisonReport, format: Format, coloured: bool = False) -> str:
    """The whole output, ending in a newline."""
    renderers: dict[Format, Callable[[ComparisonReport], str]] = {
        Format.TEXT: partial(_as_text, coloured=coloured),
        Format.MARKDOWN: _as_markdown,
        Format.JSON: _as_json,
        Format.CSV: _as_csv,
        Format.JUNIT: as_junit,
    }
    return renderers[format](report)


def verdict_table(report: ComparisonReport, rows: Sequence[ComparedRow], by_name: bool) -> Table:
    """Rows go by their full name, or else by their case, queue, event and route."""
    levels = report.confidences

    def table_row(row: ComparedRow) -> TableRow:
        label, level = row.label, row.confidence if len(levels) > 1 else None
        cells = [
            Cell(verdict_word(row.verdict), tone=TONES.get(row.verdict, Tone.PLAIN)),
            *([Cell(row.name)] if by_name else label.cells),
            ratio_cell(row.ratio, row.ci),
            Cell(units.confidence(level), level) if level else Cell(),
            _amount(row.base, row.unit),
            replace(_amount(row.head, row.unit), mark="*" if row.is_rescaled else ""),
            ratio_cell(row.raw_ratio),
            Cell(row.threshold, row.threshold_percent),
        ]
        if by_name:
            return TableRow(cells, remark=row.remark, details=row.details)
        asked = f"asked for {label.asked_route}" if label.took_another_route else ""
        remark = joined(row.remark, asked)
        return TableRow(cells, label.section or "", remark=remark, details=row.details)

    interval = f"{min(levels)} interval" if len(levels) == 1 else "interval"
    columns = [
        "verdict",
        *(["name"] if by_name else labels.SHORT_HEADINGS),
        f"ratio [{interval}]" if levels else "ratio",
        "confidence",
        *(("off", "on") if report.flag else (report.base_label, report.head_label)),
        "raw",
        "threshold",
    ]
    notes = list(_table_notes(rows, by_name))
    return Table(columns, list(map(table_row, rows)), notes, 1 if by_name else None, kind_column=0)


def _amount(value: float | None, unit: str) -> Cell:
    return Cell(units.amount(value, unit), value, unit=unit)


def _table_notes(rows: Sequence[ComparedRow], by_name: bool) -> Iterator[str]:
    if any(row.is_rescaled for row in rows):
        yield labels.RESCALED_LEGEND
    if not by_name and any(row.label.asked_route and not row.label.route for row in rows):
        yield "A route in parentheses was not observed: it is the one that the row's flags ask for."
    if any(row.raw_ratio is not None for row in rows):
        yield _RAW_LEGEND
    elif any(row.label.is_floor or NO_FLOOR.code in row.reason_codes for row in rows):
        yield labels.FLOOR_LEGEND


def _tables(report: ComparisonReport, rows: Sequence[ComparedRow]) -> list[Table]:
    """Our cases and other tools' rows have different columns, so each kind has its own table."""
    kinds = grouped(rows, lambda row: row.label.section is None)
    return [verdict_table(report, alike, by_name) for by_name, alike in kinds.items()]


def _as_text(report: ComparisonReport, coloured: bool) -> str:
    headline = paragraph(report.headline)
    if coloured:
        tone = _STATUS_TONES.get(report.status, Tone.PLAIN)
        headline = painted(headline, Cell(report.conclusion, tone=tone))
    # A program has hundreds of call sites, and those that did not change have no remark.
    shown = [row for row in report.ranked if row.reason or not row.label.is_site]
    hidden = ["Sites that did not change are not listed."] * (len(shown) < len(report.rows))
    folds = report.detail is Detail.VERDICT
    shown, summaries = _folded(shown, report.status) if folds else (shown, [])
    tables = (text_table(_narrowed(t), coloured) for t in _tables(report, shown))
    rerun = _rerun_lines(report)
    needs = report.needs if rerun else ()
    notes = [note for note in report.notes if note not in needs]
    *paragraphs, to_decide = (
        "\n".join(paragraph(clipped(line, LONGEST)) for line in lines)
        for lines in ((*summaries, *hidden), notes, needs)
    )
    next_step = "\n".join(filter(None, (to_decide, rerun)))
    return "\n\n".join(filter(None, (headline, *tables, *paragraphs, next_step))) + "\n"


def _rerun_lines(report: ComparisonReport) -> str:
    """They are not wrapped, so that they can be copied."""
    lines = [f"  {printable(each.line)}" for each in report.reruns]
    if not lines or sum(map(len, lines)) > _NOTES_BYTES:
        return ""
    return "\n".join(["That attempt may run only these rows:", *lines])


def _folded(
    rows: Sequence[ComparedRow], status: Exit | None
) -> tuple[list[ComparedRow], list[str]]:
    """The rows to list, and a line for each group of fine rows with one verdict and reason."""
    if len(rows) <= _FEW_ROWS:
        return list(rows), []

    def kind(row: ComparedRow) -> tuple[Verdict | None, str] | None:
        if _was_left(row, status):
            return row.verdict, "too few pairs of processes"
        return (row.verdict, row.reason) if _is_fine(row) else None

    groups = {key: group for key, group in grouped(rows, kind).items() if key and len(group) > 1}
    listed = [row for row in rows if kind(row) not in groups]
    return listed, [_summary(group, reason) for (_, reason), group in groups.items()]


def _was_left(row: ComparedRow, status: Exit | None) -> bool:
    """A gate that fails early leaves the rows that it had no cause to suspect."""
    is_unseen = row.reason_codes == ("too_few_pairs",) and row.is_within_threshold
    return is_unseen and status is Exit.FAILED


def _is_fine(row: ComparedRow) -> bool:
    """A row that was not judged may have failed on both sides, so only a floor counts as fine."""
    return row.verdict in (Verdict.SAME, Verdict.NEW) or (not row.verdict and row.label.is_floor)


def _summary(rows: Sequence[ComparedRow], reason: str) -> str:
    """Such as "39 same: ratio 0.981 to 1.019; threshold 10%"."""

    def span(noun: str, values: Iterable[float | None], spell: Callable[[float], str]) -> str:
        known = sorted(value for value in values if value is not None)
        ends = dict.fromkeys(map(spell, known[:1] + known[-1:]))
        return f"{noun} {' to '.join(ends)}" if ends else ""

    facts = joined(
        span("ratio", (row.ratio for row in rows), units.ratio),
        span("threshold", (row.threshold_percent for row in rows), "{:g}%".format),
        reason,
    )
    if "skipped" in rows[0].reason_codes:
        facts += f" ({first_few(str(row.params.get('call') or row.name) for row in rows)})"
    return ": ".join(filter(None, (f"{len(rows):,} {verdict_word(rows[0].verdict)}", facts)))


def _narrowed(table: Table) -> Table:
    """Give up columns, the least needed first, until the table fits a terminal."""
    last = len(table.columns) - 1
    threshold, raw, confidence = last, last - 1, table.columns.index("confidence")
    for column in (threshold, raw, confidence):
        if column not in table.filled or fits(table):
            continue
        if column == raw:
            note = "The raw ratios do not fit here; the other formats have them."
            table = replace(table.without(raw), notes=[*table.notes, note])
        else:
            table = table.folded(column)
    return table


def _as_markdown(report: ComparisonReport) -> str:
    """A pull-request comment: the verdict, the notable rows, why, and the rest folded away."""
    title = f"**{markdown.prose(report.conclusion)}**: {report.tally}"
    notes = markdown.bullets(report.notes, _NOTES_BYTES)
    room = _COMMENT_BYTES - markdown.size(title + notes)
    explained: set[str] = set()

    def fitted(rows: Sequence[ComparedRow]) -> Iterator[str]:
        nonlocal room
        for table in _tables(report, rows):
            legends = [note for note in table.notes if note not in explained]
            explained.update(legends)
            text = markdown.markdown_table(replace(table, notes=legends), room)
            room -= markdown.size(text)
            yield text

    def is_notable(row: ComparedRow) -> bool:
        return row.verdict in _NOTABLE and not _was_left(row, report.status)

    notable = list(filter(is_notable, report.ranked))
    rest = [row for row in report.ranked if not is_notable(row)]
    blocks = [title, *fitted(notable), notes]
    if rest:
        summary = counted(len(rest), "other row" if notable else "row")
        blocks += [f"<details><summary>{summary}</summary>", *fitted(rest), "</details>"]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _as_json(report: ComparisonReport) -> str:
    document = {
        "summary": report.headline,
        "base": report.base_label,
        "head": report.head_label,
        **report.driver.record,
        "geomean": report.geomean,
        "notes": report.notes,
        "comparisons": [each.record for each in report.rows],
    }
    if report.reruns:
        document["rerun"] = list(map(vars, report.reruns))
    return as_json(document)


def _as_csv(report: ComparisonReport) -> str:
    figures = ("base", "head", "unit", "raw_ratio", "threshold_percent", "higher_is_better")
    further = ("confidence", "raw_head", "metric", *report.driver.record)
    columns = ("name", "verdict", "ratio", "ci_low", "ci_high", *figures, "reason", "details")
    records = []
    for each in report.rows:
        low, high = each.ci or (None, None)
        flat = {"ci_low": low, "ci_high": high, "details": "; ".join(each.details)}
        records.append(each.record | flat | report.driver.record)
    return as_csv((*columns, *further), records)
