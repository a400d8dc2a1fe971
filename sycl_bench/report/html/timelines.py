"""One series of a history as a chart: every run at its value, the fitted level and the changes."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np

from sycl_bench.judge.history.series import Change, Series
from sycl_bench.report import history as phrases
from sycl_bench.report import labels
from sycl_bench.report.html import words
from sycl_bench.report.html.charts import MULTIPLE, Json, Plot, PlotAxis, drawable
from sycl_bench.report.html.page import Chart, anchor
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.html.rows import vline
from sycl_bench.text import counted, plural

_LOG_RATIO = 3
"""A wider range gets a logarithmic axis, on which an outlier flattens the other runs less."""
_OUTLIER_RATIO = 1.25
_MOST_NOTES = 4


def can_draw(series: Series) -> bool:
    return all(drawable(p.value) and 1000 < p.date.year < 9000 for p in series.points)


def link(series: Series) -> str:
    setting = series.setting
    return anchor(series.name, series.metric.name, series.unit, setting.tool, setting.label)


def description(series: Series) -> str:
    """The row in plain words, and the setup that it was measured on."""
    row = series.latest.row
    return words.dotted(words.describe(row) if row.id.is_case else "", series.setting.label)


def size(series: Series, ratio: float) -> str:
    return f"{words.change(ratio)} {phrases.direction(series, ratio).text}"


def sentence(series: Series, change: Change) -> str:
    commits = f" ({phrases.commits_text(change)})" if phrases.commits_text(change) else ""
    return f"{size(series, change.ratio)} on {change.date:%Y-%m-%d}{commits}.{_besides(change)}"


def jump_sentence(series: Series, jump: Change) -> str:
    against_level = f"{size(series, jump.ratio)} than its level and not yet confirmed"
    return f"{phrases.newest_text(series)}, {against_level}.{_besides(jump)}"


def timeline(series: Series) -> Chart:
    caption = words.dotted(
        f"Newest: {phrases.newest_text(series)}",
        counted(len(series.points), "run"),
        f"drift {size(series, series.drift)}" if series.drift else "",
        "higher is better" if series.metric.higher_is_better else "",
        description(series),
    )
    changes = {change.index: sentence(series, change) for change in series.changes}
    jumps = {series.jump.index: jump_sentence(series, series.jump)} if series.jump else {}
    notes = [*list(changes.values())[-_MOST_NOTES:], *jumps.values()]
    if (older := len(changes) - _MOST_NOTES) > 0:
        notes.insert(0, f"{counted(older, 'earlier change')}: see the table.")
    return Chart(
        series.name,
        [_plot(series, changes | jumps)],
        caption,
        narrow=True,
        notes=notes,
        labels=[description(series)],
        anchor=link(series),
    )


def _besides(change: Change) -> str:
    return f" Also changed: {labels.differences(change)}." if change.differences else ""


def _plot(series: Series, notes: dict[int, str]) -> Plot:
    values = [point.value for point in series.points]
    levels = [level for stretch in series.stretches for level in (stretch.first, stretch.last)]
    low, high = min(*values, *levels), max(*values, *levels)
    title, unit = "", series.unit
    if series.against_floor:
        title, unit = unit.replace("x ", "multiple of the "), MULTIPLE
    elif series.metric.by_site and not unit:
        title = plural(series.metric.label, 2)
    axis = PlotAxis.of(title, unit, values, _padded(low, high), log=high > _LOG_RATIO * low)
    dates = [_utc(point.date) for point in series.points]
    worse = {each.index: phrases.is_worse(series, each.ratio) for each in series.changes}
    changes = [vline(dates[at], Colour.RED if bad else Colour.BLUE) for at, bad in worse.items()]
    first, last = (end(point.date for point in series.points) for end in (min, max))
    margin = max((last - first) / 25 or timedelta(hours=1), timedelta(seconds=1))
    whole = [_utc(first - margin), _utc(last + margin)]
    layout = {
        "xaxis": {"type": "date", "range": whole, "title": {"text": "date (UTC)"}},
        "yaxis": axis.layout(),
        "shapes": changes,
        "hoverdistance": 40,
        "meta": {"isWhole": series.metric.exact and not any(value % 1 for value in values)},
    }
    usual = [*levels, *np.percentile(values, (5, 95)).tolist()]
    has_outliers = low < min(usual) / _OUTLIER_RATIO or high > max(usual) * _OUTLIER_RATIO
    close_up = json.dumps(axis.range(*_padded(min(usual), max(usual))))
    skip = {"Skip outliers": close_up} if has_outliers else {}
    return Plot(
        [_runs(series, dates, axis, notes), _levels(series, dates, axis)],
        layout,
        buttons={"Zoom in": "in", "Zoom out": "out", **skip, "Reset": ""},
        columns=("date (UTC)", "value", "commit", "note"),
    )


def _utc(date: datetime) -> str:
    return f"{date.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def _padded(low: float, high: float) -> tuple[float, float]:
    margin = max(high / low, 1.1) ** 0.08
    return low / margin, high * margin


def _runs(series: Series, dates: list[str], axis: PlotAxis, notes: dict[int, str]) -> Json:
    return {
        "x": dates,
        "y": [axis.place(point.value) for point in series.points],
        "customdata": [
            [
                date.rpartition(":")[0],
                phrases.figure_text(series, point.value),
                phrases.short_commit(point.commit) if point.commit else "",
                notes.get(index, ""),
            ]
            for index, (date, point) in enumerate(zip(dates, series.points, strict=True))
        ],
        "mode": "markers",
        "marker": {"color": Colour.GREY, "size": 6},
    }


def _levels(series: Series, dates: list[str], axis: PlotAxis) -> Json:
    """One line, with a gap after each stretch."""
    x: list[str | None] = []
    y: list[float | None] = []
    for stretch in series.stretches:
        x += [*dates[stretch.start : stretch.stop], None]
        levels = np.geomspace(stretch.first, stretch.last, stretch.stop - stretch.start)
        y += [*map(axis.place, levels.tolist()), None]
    return {"x": x, "y": y, "mode": "lines", "line": {"color": Colour.INK, "width": 1.6}}
