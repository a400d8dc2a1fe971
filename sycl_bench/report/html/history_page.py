"""The report of a history: what moved and when, then each series' timeline."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num

from sycl_bench.judge.history.series import Change, History, Series
from sycl_bench.report import labels, sentences
from sycl_bench.report.html import svg, words
from sycl_bench.report.html.page import Cell, Chart, Facts, Page, Section, Table, Tile, Tone
from sycl_bench.report.html.palette import Colour
from sycl_bench.stats.changes import FEWEST_RUNS

MOST_CHARTS = 24
MOST_FINDINGS = 4
_MOST_DOTS = 400
"""A longer series is drawn as a line, which takes a fraction of the bytes."""
_OUTLIER_RATIO = 1.25
_DATE_OFFSETS = ["", "%Y", "%Y", "%Y-%m-%d", "%Y-%m-%d", "%Y-%m-%d %H:%M"]
_MOST_LABELS = 6
_MOST_VALUES = 8


def history_page(history: History, skipped: Sequence[str] = ()) -> Page:
    """`skipped` names each file that could not be read, with the cause."""
    ranked = sorted(history.series, key=lambda series: (-_movement(series), -len(series.points)))
    changes = [(series, change) for series in ranked for change in series.changes]
    jumps = [(series, series.jump) for series in ranked if series.jump]
    worse = sum(_is_worse(series, change.ratio) for series, change in changes)
    drifting = sum(series.drift is not None for series in ranked)
    drawn = [series for series in ranked if _can_draw(series)][:MOST_CHARTS]
    dates = (f"{date:%Y-%m-%d}" for date in (history.first_date, history.last_date) if date)
    empty = f"{history.empty_runs:,} empty" if history.empty_runs else ""
    return Page(
        context=" to ".join(dates),
        headline=_headline(history, len(changes)),
        findings=[*_jumps(jumps), *_findings(changes)],
        warnings=list(_warnings(history, skipped)),
        tiles=[
            Tile("Steps for the worse", f"{worse:,}", tone=Tone.BAD if worse else Tone.PLAIN),
            Tile("Steps for the better", f"{len(changes) - worse:,}", tone=Tone.GOOD),
            Tile("Series that drift", f"{drifting:,}", f"of {len(ranked):,}"),
            Tile("Runs", f"{history.runs:,}", empty),
        ],
        sections=[
            Section(
                "Timelines",
                "The series that moved most come first. Grey is each run, the solid line is the "
                "fitted level, and a dashed line marks the first run after a step. A triangle "
                "is a run that lies off the scale."
                + words.left_out(len(drawn), len(ranked), "series"),
                charts=[_timeline(series) for series in drawn],
            ),
            Section("Not yet confirmed", table=_changes(jumps)),
            Section("Changes", table=_changes(changes)),
            Section("All series", table=_series(ranked)),
            Section("Setup", facts=list(_facts(ranked)), notes=[f"Skipped {s}" for s in skipped]),
        ],
    )


def _warnings(history: History, skipped: Sequence[str]) -> Iterator[str]:
    if skipped:
        yield f"{labels.count(len(skipped), 'file')} skipped; see “Setup”."
    if any(series.setting.stubbed for series in history.series):
        yield sentences.STUB_WARNING


def _movement(series: Series) -> float:
    changes = filter(None, (*series.changes, series.jump))
    ratios = [change.ratio for change in changes] + [series.drift or 1]
    return max(abs(math.log(ratio)) for ratio in ratios)


def _is_worse(series: Series, ratio: float) -> bool:
    return (ratio > 1) != series.metric.higher_is_better


def _size(series: Series, ratio: float | None) -> Cell:
    if ratio is None:
        return Cell()
    worse = _is_worse(series, ratio)
    text = f"{abs(ratio - 1):.1%} {'worse' if worse else 'better'}"
    return Cell(text, ratio, Tone.BAD if worse else Tone.GOOD)


def _commits(change: Change) -> str:
    sides = (change.commit_before, change.commit)
    short = (re.sub("^([0-9a-f]{10})[0-9a-f]+$", r"\1", side or "unknown") for side in sides)
    return " → ".join(short) if any(sides) else ""


def _headline(history: History, changes: int) -> str:
    runs = labels.count(history.runs, "run")
    if not history.series:
        return f"No figures to follow in {runs}"
    if all(len(series.points) < FEWEST_RUNS for series in history.series):
        return f"Too few runs to find a change: it takes {FEWEST_RUNS}"
    if not changes and (jumped := sum(series.jump is not None for series in history.series)):
        return f"No confirmed step, but the newest run jumped in {jumped:,} series"
    if not changes:
        return f"No step in {len(history.series):,} series over {runs}"
    changed = sum(bool(series.changes) for series in history.series)
    return f"{labels.count(changes, 'step')} in {changed:,} of {len(history.series):,} series"


def _jumps(jumps: Sequence[tuple[Series, Change]]) -> Iterator[str]:
    for series, jump in jumps[:MOST_FINDINGS]:
        newest = series.points[-1]
        yield (
            f"{series.name}: {words.amount(newest.value, series.unit)} on {newest.date:%Y-%m-%d}, "
            f"{_size(series, jump.ratio).text} than its level and not yet confirmed."
        )


def _findings(changes: Sequence[tuple[Series, Change]]) -> Iterator[str]:
    """The largest step of each series, regressions first."""
    ranked = sorted(
        changes, key=lambda e: (not _is_worse(e[0], e[1].ratio), -abs(math.log(e[1].ratio)))
    )
    largest: dict[int, str] = {}
    for series, change in ranked:
        step = f"{_size(series, change.ratio).text} on {change.date:%Y-%m-%d}"
        commits = f" ({_commits(change)})" if _commits(change) else ""
        largest.setdefault(id(series), f"{series.name}: {step}{commits}.")
    yield from list(largest.values())[:MOST_FINDINGS]


def _can_draw(series: Series) -> bool:
    return all(svg.drawable(p.value) and 1000 < p.date.year < 9000 for p in series.points)


def _timeline(series: Series) -> Chart:
    days = list(date2num([point.date for point in series.points]))  # type: ignore[no-untyped-call]
    low, high = _range(series)
    values = [min(max(point.value, low), high) for point in series.points]
    with svg.canvas(svg.NARROW, 230) as figure:
        axes = figure.subplots()
        _scale(axes, series, days, values)
        if len(values) <= _MOST_DOTS:
            axes.plot(days, values, "o", color=Colour.GREY, markersize=3.6, markeredgewidth=0)
        else:
            axes.plot(days, values, color=Colour.GREY, linewidth=0.6)
        for stretch in series.stretches:
            levels = np.geomspace(stretch.first, stretch.last, stretch.stop - stretch.start)
            axes.plot(days[stretch.start : stretch.stop], levels, color=Colour.INK, linewidth=1.6)
        for edge, marker in ((low, "v"), (high, "^")):
            beyond = [day for day, value in zip(days, values, strict=True) if value == edge]
            axes.plot(beyond, [edge] * len(beyond), marker, color=Colour.ORANGE, markersize=6)
        _mark_changes(axes, series, days)
        picture = svg.inline(figure)
    drift = f"drift {_size(series, series.drift).text}" if series.drift else ""
    parts = (labels.setting(series.setting), labels.count(len(values), "run"), drift)
    return Chart(series.name, picture, " · ".join(filter(None, parts)), narrow=True)


def _range(series: Series) -> tuple[float, float]:
    """Runs outside this are drawn at its edge, so that one outlier does not flatten the rest."""
    levels = [level for stretch in series.stretches for level in (stretch.first, stretch.last)]
    usual = np.percentile([point.value for point in series.points], (5, 95)).tolist()
    return min(*levels, usual[0]) / _OUTLIER_RATIO, max(*levels, usual[1]) * _OUTLIER_RATIO


def _scale(axes: Axes, series: Series, days: Sequence[float], values: Sequence[float]) -> None:
    low, high = min(values), max(values)
    log = high > 10 * low
    if log:
        axes.set(yscale="log", ylim=(low / 1.3, high * (high / low) ** 0.25))
    else:
        reach = max(high - low, 0.02 * high)
        axes.set_ylim(max(low - 0.1 * reach, 0), high + 0.3 * reach)
    margin = 0.02 * (days[-1] - days[0]) + 0.01
    axes.set_xlim(days[0] - margin, days[-1] + margin)
    locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    formatter = ConciseDateFormatter(locator, offset_formats=_DATE_OFFSETS)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(formatter)
    unit = svg.MULTIPLE if series.against_floor else series.unit
    svg.set_ticks(axes.yaxis, unit, high / low if log else None)
    multiple = series.unit.replace("x ", "multiple of the ")
    name = {svg.MULTIPLE: multiple, svg.SECONDS: "time"}.get(unit, unit or "value")
    label = svg.label(name, 22)
    axes.set(xlabel="date (UTC)", ylabel=f"{label} (log)" if log else label)
    axes.grid(axis="y")


def _mark_changes(axes: Axes, series: Series, days: Sequence[float]) -> None:
    by_size = sorted(series.changes, key=lambda change: -abs(math.log(change.ratio)))
    span = days[-1] - days[0]
    taken: list[list[float]] = [[], []]  # The labels so far, on each of two lines.
    for rank, change in enumerate(by_size):
        day = days[change.index]
        colour = Colour.RED if _is_worse(series, change.ratio) else Colour.BLUE
        axes.axvline(day, color=colour, linewidth=1.1, linestyle=(0, (4, 3)))
        free = [i for i, used in enumerate(taken) if all(abs(day - d) > 0.17 * span for d in used)]
        if free and rank < _MOST_LABELS:
            taken[free[0]].append(day)
            text = axes.text(day, 1 - 0.1 * free[0], f"{change.ratio - 1:+.1%}", color=colour)
            text.set(transform=axes.get_xaxis_transform(), ha="center", va="top")
            text.set(fontsize=svg.SMALL, fontweight="bold")
            text.set_bbox({"facecolor": Colour.CARD, "edgecolor": "none", "pad": 1.5})


def _changes(changes: Sequence[tuple[Series, Change]]) -> Table:
    rows = [
        [
            Cell(series.name, remarks=[labels.setting(series.setting), labels.differences(change)]),
            Cell(f"{change.date:%Y-%m-%d %H:%M}", change.date.timestamp()),
            _size(series, change.ratio),
            Cell(_commits(change)),
        ]
        for series, change in sorted(changes, key=lambda each: each[1].date, reverse=True)
    ]
    return Table(["name", "date", "step", "commits"], rows)


def _series(ranked: Sequence[Series]) -> Table:
    rows = [
        [
            Cell(series.name, remarks=[labels.setting(series.setting)]),
            Cell(words.amount(newest := series.points[-1].value, series.unit), newest),
            Cell(words.amount(level := series.stretches[-1].last, series.unit), level),
            Cell(f"{len(series.points):,}", len(series.points)),
            Cell(f"{len(series.changes):,}", len(series.changes)),
            _size(series, series.drift),
            Cell(f"{series.points[-1].date:%Y-%m-%d}", series.points[-1].date.timestamp()),
        ]
        for series in ranked
    ]
    return Table(["name", "newest run", "latest level", "runs", "steps", "drift", "last run"], rows)


def _facts(ranked: Sequence[Series]) -> Iterator[Facts]:
    systems = dict.fromkeys(point.system for series in ranked for point in series.points)
    fields = (
        "runtime",
        "driver",
        "device",
        "host",
        "backend",
        "adapter",
        "compiler",
        "interpreter",
    )
    found = {field.capitalize(): [getattr(system, field) for system in systems] for field in fields}
    entries = []
    for title, all_values in (
        found | {"Written by": [series.setting.tool for series in ranked]}
    ).items():
        values = list(dict.fromkeys(filter(None, all_values)))
        entries += [(title, value) for value in values[:_MOST_VALUES]]
        if len(values) > _MOST_VALUES:
            entries.append((title, f"and {len(values) - _MOST_VALUES:,} more"))
    if entries:
        yield Facts("Across these runs", entries)
