"""The report of a history: what moved and when, then each series' timeline."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sycl_bench.judge.history.series import Change, History, Series
from sycl_bench.report import history as phrases
from sycl_bench.report import labels
from sycl_bench.report.html import timelines, words
from sycl_bench.report.html.page import Facts, Page, Section, Tile
from sycl_bench.report.routes import GAINED, LOST, Releases
from sycl_bench.report.table import Cell, Table, TableRow, Tone, count_cell
from sycl_bench.text import counted

CHARTS_AT_FIRST = 24
MOST_FINDINGS = 3
_MOST_VALUES = 8

_Changes = Sequence[tuple[Series, Change]]


def history_page(history: History, skipped: Sequence[str] = ()) -> Page:
    """`skipped` names each file that could not be read, with the cause."""
    ranked = sorted(history.series, key=lambda series: (-_movement(series), -len(series.points)))
    changes = [(series, change) for series in ranked for change in series.changes]
    jumps = [(series, series.jump) for series in ranked if series.jump]
    worse = sum(phrases.is_worse(series, change.ratio) for series, change in changes)
    drifting = sum(series.drift is not None for series in ranked)
    dates = (f"{date:%Y-%m-%d}" for date in (history.first_date, history.last_date) if date)
    empty = f"{history.empty_runs:,} empty" if history.empty_runs else ""
    return Page(
        context=" to ".join(dates),
        headline=phrases.answer(history).capitalize(),
        findings=list(_findings(changes, jumps)),
        warnings=[
            *_other_causes(changes, "change"),
            *_other_causes(jumps, "unconfirmed jump"),
            *_warnings(history, skipped),
        ],
        tiles=[
            Tile("Changes for the worse", f"{worse:,}", tone=Tone.BAD if worse else Tone.PLAIN),
            Tile("Changes for the better", f"{len(changes) - worse:,}", tone=Tone.GOOD),
            Tile("Series that drift", f"{drifting:,}", f"of {len(ranked):,}"),
            Tile("Runs", f"{history.runs:,}", empty),
        ],
        sections=[
            Section(
                "Timelines",
                "The series that moved most come first. A dot is a run, the solid line is the "
                "fitted level, and a dashed line marks the first run after a change. Point at a "
                "run or tap it for its date, value and commit.",
                charts=[timelines.timeline(s) for s in ranked if timelines.can_draw(s)],
                charts_at_first=CHARTS_AT_FIRST,
            ),
            Section("Failed", table=_failures(history)),
            Section("Not yet confirmed", table=_changes(jumps)),
            Section("Changes", table=_changes(changes)),
            Section("All series", table=_series(ranked, phrases.floor_notes(history))),
            Section("Setup", facts=[_facts(ranked)], notes=[f"Skipped {s}" for s in skipped]),
        ],
    )


def led_by_routes(page: Page, releases: Releases, has_figures: bool) -> Page:
    """A history's page with its routes first. They head it if they changed, or are all it has."""
    tables = releases.tables()
    if not tables:
        return page
    routes = [Section(title, table=table) for title, table in tables.items()]
    page = replace(page, sections=[*routes, *page.sections])
    lost, gained = (releases.calls(change) for change in (LOST, GAINED))
    if has_figures and not (lost or gained):
        return page
    findings = list(releases.findings())
    tiles = [
        Tile("Routes lost", f"{len(lost):,}", tone=Tone.BAD if lost else Tone.PLAIN),
        Tile("Routes gained", f"{len(gained):,}", tone=Tone.GOOD if gained else Tone.PLAIN),
    ]
    if has_figures:
        findings += [page.headline, *page.findings]
        tiles += page.tiles
    return replace(page, headline=releases.headline(), findings=findings, tiles=tiles)


def _other_causes(changes: _Changes, noun: str) -> Iterator[str]:
    if mixed := [change for _, change in changes if change.differences]:
        subjects = dict.fromkeys(each.fact.name for change in mixed for each in change.differences)
        yield (
            f"The {' or the '.join(subjects)} changed too at {len(mixed):,} of "
            f"{counted(len(changes), noun)}, so there the commit may not be the cause."
        )


def _warnings(history: History, skipped: Sequence[str]) -> Iterator[str]:
    if failing := sum(not each.measured_since for each in history.failures):
        yield f"{counted(failing, 'row')} failed and gave no figure after that; see “Failed”."
    if skipped:
        yield f"{counted(len(skipped), 'file')} skipped; see “Setup”."
    yield from phrases.driver_warnings(history)


def _movement(series: Series) -> float:
    """The largest of its changes, its jump and its drift, as an absolute log ratio."""
    changes = filter(None, (*series.changes, series.jump))
    ratios = [change.ratio for change in changes] + [series.drift or 1]
    return max(abs(math.log(ratio)) for ratio in ratios)


def _findings(changes: _Changes, jumps: _Changes) -> Iterator[str]:
    """Unconfirmed jumps, then the largest change of each series, regressions first."""

    def rank(found: tuple[Series, Change]) -> tuple[bool, float]:
        series, change = found
        return not phrases.is_worse(series, change.ratio), -abs(math.log(change.ratio))

    for series, jump in jumps[:MOST_FINDINGS]:
        yield f"{series.name}: {timelines.jump_sentence(series, jump)}"
    largest: dict[int, str] = {}
    for series, change in sorted(changes, key=rank):
        largest.setdefault(id(series), f"{series.name}: {timelines.sentence(series, change)}")
    yield from list(largest.values())[:MOST_FINDINGS]


def _row(series: Series, *cells: Cell, remark: str = "") -> TableRow:
    name = Cell(series.name, link=timelines.link(series) if timelines.can_draw(series) else "")
    return TableRow([name, *cells], subtitle=timelines.description(series), remark=remark)


def _changes(changes: _Changes) -> Table:
    rows = [
        _row(
            series,
            Cell(f"{change.date:%Y-%m-%d %H:%M}"),
            phrases.direction(series, change.ratio),
            Cell(words.change(change.ratio), change.ratio),
            Cell(phrases.commits_text(change)),
            remark=labels.differences(change),
        )
        for series, change in sorted(changes, key=lambda each: each[1].date, reverse=True)
    ]
    return Table(["name", "date", "direction", "change", "commits"], rows, kind_column=2)


def _failures(history: History) -> Table:
    rows = []
    for each in history.failures:
        tone = Tone.PLAIN if each.measured_since else Tone.BAD
        cells = [Cell(each.failure.name), Cell(phrases.failure_text(each), tone=tone)]
        rows.append(TableRow(cells, subtitle=each.setting.label))
    return Table(["name", "failed"], rows)


def _series(ranked: Sequence[Series], notes: Sequence[str]) -> Table:
    def amount(series: Series, value: float) -> Cell:
        return Cell(phrases.figure_text(series, value), value, unit=series.unit)

    rows = [
        _row(
            series,
            amount(series, series.latest.value),
            amount(series, series.stretches[-1].last),
            count_cell(len(series.points)),
            count_cell(len(series.changes)),
            Cell(timelines.size(series, ratio), ratio, phrases.direction(series, ratio).tone)
            if (ratio := series.drift)
            else Cell(),
            Cell(f"{series.latest.date:%Y-%m-%d}"),
        )
        for series in ranked
    ]
    columns = ["name", "newest run", "latest level", "runs", "changes", "drift", "last run"]
    return Table(columns, rows, notes)


def _facts(ranked: Sequence[Series]) -> Facts:
    runs = {point.system: point.run for series in ranked for point in series.points}
    found = [fact for run in runs.values() for fact in words.setup_facts(run)]
    found += (("Written by", series.setting.tool) for series in ranked)
    return Facts.of("Across these runs", found, _MOST_VALUES)
