"""The tables of a profile, and its summary for a terminal."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace

from sycl_bench.profiler.advice import Advised
from sycl_bench.profiler.output import words
from sycl_bench.profiler.profile import (
    Activity,
    Counts,
    HostCall,
    Profile,
    RestPart,
    Site,
    Tally,
    Work,
)
from sycl_bench.report import units
from sycl_bench.report.layout import paragraph, text_table
from sycl_bench.report.table import Cell, Table, TableRow, count_cell, seconds_cell
from sycl_bench.text import clipped, counted

_TIMES = ("time", "median", "99%")
_COUNTS = ("kernels", "copies", "host tasks", "waits")
_LONGEST_TEXT = 90
_PARTS_OF_REST = 6


def is_python(work: Work) -> bool:
    return any(site.origin.python for site in work.sites)


def budget(profile: Profile) -> Table:
    whole = profile.whole_seconds
    rows = [
        TableRow([Cell(words.ACTIVITIES[part]), seconds_cell(seconds), _share(seconds, whole)])
        for part, seconds in profile.host_seconds.items()
    ]
    return Table(("host time", "time", "share"), rows)


def rest(profile: Profile, most_parts: int | None = None) -> Table:
    """What "the rest" of the budget is made of."""
    parts, others = list(profile.rest[:most_parts]), profile.rest[most_parts:]
    if most_parts and others:
        name = counted(len(others), "smaller part")
        parts.append(RestPart(name, "", sum(part.seconds for part in others)))
    rows = [
        TableRow(
            [
                seconds_cell(seconds),
                _share(seconds, profile.whole_seconds),
                Cell(f"{name} ({where})" if where else name),
            ]
        )
        for name, where, seconds in parts
    ]
    return Table(("time", "share", "the rest, by samples"), rows, name_column=2)


def copies(work: Work) -> Table:
    rows = [
        TableRow([Cell(str(direction) or "not known"), count_cell(tally.count), _size(tally)])
        for direction, tally in work.by_direction().items()
    ]
    return Table(("copies", "count", "bytes"), rows)


def routes(work: Work) -> Table:
    rows = [
        TableRow([Cell(str(route)), count_cell(tally.count), *_times(tally)])
        for route, tally in work.by_route().items()
    ]
    return Table(("route", "count", *_TIMES), rows)


def regions(profile: Profile) -> Table:
    rows = [
        TableRow([count_cell(entries), seconds_cell(seconds), *_counts(counts), Cell(name)])
        for name, entries, seconds, counts in profile.regions
    ]
    return Table(("entered", "time", *_COUNTS, "region"), rows, name_column=6)


def lines(work: Work) -> Table:
    """One row for each line that submits or waits."""
    rows = [
        TableRow(
            [
                *_counts(line.counts),
                _size(line.tally),
                *_times(line.tally),
                seconds_cell(line.wait_seconds or None),
                Cell(words.line(place)),
            ],
            subtitle=clipped(place.source, _LONGEST_TEXT),
        )
        for place, line in work.by_line().items()
        if line.sites or line.waits
    ]
    return Table((*_COUNTS, "copied", "submit", *_TIMES[1:], "wait", "line"), rows, name_column=9)


def sites(shown: Sequence[Site], longest_name: int = _LONGEST_TEXT) -> Table:
    def row(site: Site) -> TableRow:
        what = f"{site.kind} {clipped(site.kernel or '', longest_name)}".strip()
        if site.tally.bytes:
            what = f"{what} {units.size(site.tally.bytes)} {site.direction}".strip()
        cells = [count_cell(site.tally.count), *_times(site.tally), Cell(str(site.route))]
        cells += [Cell(_cause(site)), Cell(what)]
        return TableRow(cells, subtitle=words.whole_origin(site.origin))

    columns = ("count", *_TIMES, "route", "cause", "submission")
    return Table(columns, list(map(row, shown)), name_column=6, kind_column=4)


def other_calls(work: Work) -> Table:
    """Whatever takes the host's time apart from repeated submissions, the slowest first."""
    calls = list(work.calls)
    for site in work.sites:
        tally = site.tally
        if tally.first_count:
            on = f"first {site.kind} {clipped(site.kernel or '', _LONGEST_TEXT // 2)}".strip()
            first = Tally(tally.first_count, tally.first_seconds)
            calls.append(HostCall(site.origin, Activity.OTHER, on, first))
        if tally.blocked_seconds:
            blocked = Tally(tally.later_count, tally.blocked_seconds)
            calls.append(HostCall(site.origin, Activity.WAIT, "blocking copy", blocked))
    verbs = {Activity.WAIT: "wait: ", Activity.COMPILE: "compile: ", Activity.SET_UP: "set up: "}
    rows = [
        TableRow(
            [
                count_cell(call.tally.count),
                *_times(call.tally),
                Cell(verbs.get(call.activity, "") + call.on),
            ],
            subtitle=words.whole_origin(call.origin),
        )
        for call in sorted(calls, key=lambda call: -call.tally.seconds)
    ]
    return Table(("count", *_TIMES, "other call"), rows, name_column=4)


def _times(tally: Tally) -> list[Cell]:
    quantiles = (tally.quantile_seconds(0.5), tally.quantile_seconds(0.99))
    return list(map(seconds_cell, (tally.seconds if tally.later_count else None, *quantiles)))


def _counts(counts: Counts) -> list[Cell]:
    return list(map(count_cell, (counts.kernels, counts.copies, counts.host_tasks, counts.waits)))


def _size(tally: Tally) -> Cell:
    return Cell(units.size(tally.bytes) if tally.bytes else "-", tally.bytes)


def _share(part: float, whole: float) -> Cell:
    return Cell(words.share(part, whole), part)


def _cause(site: Site) -> str:
    """With its share, where the site's submissions had several."""
    if site.cause is None:
        return ""
    part, whole = site.by_cause[site.cause].count, site.tally.count
    return site.cause if part == whole else f"{site.cause} ({100 * part // whole}%)"


def render_text(advised: Advised, most_rows: int, native: bool = False) -> str:
    profile = advised.profile
    title = paragraph(f"sycl-bench profile: {shlex.join(profile.command)}")
    said = "\n".join(map(paragraph, words.answer(profile) + words.notes(profile)))
    if not profile.sites:
        return f"{title}\n{said}"
    advice = [
        paragraph(f"{number}. {words.advice(item)} {words.saving(item, profile)}")
        for number, item in enumerate(advised.advice, 1)
    ]
    if is_python(profile) and not native:
        details = [_first(lines(profile), most_rows)]
    else:
        details = [
            _first(sites(profile.sites), most_rows),
            _first(other_calls(profile), max(3, most_rows // 2)),
        ]
    blocks = [
        f"{title}\n{text_table(budget(profile))}",
        said,
        "\n".join(filter(None, [*advice, paragraph(words.basis(advised))])),
        _first(rest(profile, _PARTS_OF_REST)),
        _first(regions(profile), most_rows),
        text_table(routes(profile)),
        _first(copies(profile)),
        *details,
    ]
    return "\n\n".join(filter(None, blocks))


def _first(table: Table, most: int = sys.maxsize) -> str:
    text = text_table(replace(table, rows=table.rows[:most])) if table.rows else ""
    more = len(table.rows) - most
    return f"{text}\nand {more:,} more; --top or -o shows them" if more > 0 else text
