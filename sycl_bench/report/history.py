"""A history as text and as JSON, and the phrases that its HTML page shares with the text."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from sycl_bench.judge.history.series import Change, FailedRow, History, Series, Setting
from sycl_bench.judge.stats.changes import FEWEST_RUNS
from sycl_bench.report import labels, records, units
from sycl_bench.report.layout import painted, paragraph
from sycl_bench.report.table import Cell, Tone, grouped
from sycl_bench.results import RowId, Run
from sycl_bench.results.driver import no_hardware
from sycl_bench.text import counted


def as_json(history: History) -> str:
    document = {
        "runs": history.runs,
        "empty_runs": history.empty_runs,
        "branch": history.branch,
        "notes": [note.sentence for note in history.notes],
        "series": [_series_as_json(series) for series in history.series],
        "failures": [_failed_as_json(each) for each in history.failures],
    }
    return records.as_json(document).rstrip()


def _row_as_json(row: RowId, setting: Setting, run: Run, pinned: bool | None) -> dict[str, Any]:
    return {
        "name": row.name,
        "params": dict(row.params),
        "setting": setting.label,
        "device": run.system.device,
        "backend": run.system.backend,
        "adapter": run.system.adapter or run.system.backend,
        **setting.driver.record,
        "pinned": pinned,
        "interpreter": run.system.interpreter,
    }


def _failed_as_json(failed: FailedRow) -> dict[str, Any]:
    return _row_as_json(failed.failure.id, failed.setting, failed.run, None) | {
        "runs": failed.count,
        "last_date": failed.date.isoformat(),
        "message": failed.failure.message,
        "measured_since": failed.measured_since,
    }


def _series_as_json(series: Series) -> dict[str, Any]:
    latest, dates = series.latest, [point.date for point in series.points]
    return _row_as_json(series.id, series.setting, latest.run, latest.row.pinned) | {
        "metric": series.metric.name,
        "unit": series.unit,
        "higher_is_better": series.metric.higher_is_better,
        "runs": len(series.points),
        "first_date": min(dates).isoformat(),
        "last_date": max(dates).isoformat(),
        "level": series.stretches[-1].last,
        "latest": series.latest.value,
        "drift": series.drift,
        "changes": [_change_as_json(change) for change in series.changes],
        "unconfirmed": _change_as_json(series.jump) if series.jump else None,
    }


def _change_as_json(change: Change) -> dict[str, Any]:
    return {
        "date": change.date.isoformat(),
        "commit": change.commit,
        "commit_before": change.commit_before,
        "ratio": change.ratio,
        "index": change.index,
        "note": labels.differences(change),
    }


def as_text(history: History, coloured: bool = False) -> str:
    """The answer first; then for each setting the series that moved, and those that did not."""
    settings = grouped(history.series, lambda series: series.setting.label)
    lines = [paragraph(_headline(history))]
    jumped = sum(series.jump is not None for series in history.series)
    if jumped and any(series.changes for series in history.series):
        lines.append(f"The newest run jumped in {jumped} series, which is not yet confirmed.")
    lines += (paragraph(note.sentence) for note in history.notes)
    if history.failures:
        lines += ["", "Failed:"]
    for each in history.failures:
        where = f" on {each.setting.label}" if len(settings) > 1 else ""
        lines.append(paragraph(f"{each.failure.name}{where}: {failure_text(each)}", "  "))
    for setting, members in sorted(settings.items()):
        if setting or len(settings) > 1:
            lines += ["", paragraph(f"On {setting or 'an unnamed device'}:")]
        lines += _setting(members, coloured)
    for note in (*floor_notes(history), *driver_warnings(history)):
        lines += ["", paragraph(note)]
    return "\n".join(lines)


def floor_notes(history: History) -> list[str]:
    uses_floor = any(series.against_floor or series.id.is_floor for series in history.series)
    note = f"{labels.FLOOR_LEGEND} 'x floor' is a row's time divided by the floor's."
    return [note] if uses_floor else []


def driver_warnings(history: History) -> list[str]:
    return [note.text for note in no_hardware(series.setting.driver for series in history.series)]


def _is_too_short(series: Series) -> bool:
    return len(series.points) < FEWEST_RUNS


def answer(history: History) -> str:
    changed = [len(series.changes) for series in history.series if series.changes]
    if not history.series:
        return "no figures to follow"
    if all(map(_is_too_short, history.series)):
        return f"too few runs to find a change: it takes {FEWEST_RUNS}"
    if changed:
        total = len(history.series)
        return f"{counted(sum(changed), 'change')} in {len(changed):,} of {total:,} series"
    if jumped := sum(series.jump is not None for series in history.series):
        return f"no confirmed change, but the newest run jumped in {jumped:,} series"
    return f"no change in {len(history.series):,} series"


def _headline(history: History) -> str:
    read = counted(history.runs, "run")
    if history.empty_runs:
        read += f" ({history.empty_runs} empty)"
    if history.first_date and history.last_date:
        read += f", {history.first_date:%Y-%m-%d} to {history.last_date:%Y-%m-%d}"
    drifting = sum(series.drift is not None for series in history.series)
    drift = "" if all(map(_is_too_short, history.series)) else f"; drift in {drifting}"
    return f"{read}: {answer(history)}{drift}."


def _setting(members: Sequence[Series], coloured: bool) -> Iterator[str]:
    steady = []
    for series in members:
        if series.changes or series.drift or series.jump:
            yield ""
            yield from _moved(series, coloured)
        else:
            steady.append(series)
    too_few = f"Too few runs to tell (it takes {FEWEST_RUNS}):"
    for title, is_short in (("No change found:", False), (too_few, True)):
        if listed := [series for series in steady if _is_too_short(series) == is_short]:
            yield from ("", title)
        for series in listed:
            yield paragraph(f"{series.name}: {_state(series)}", "  ")


def _moved(series: Series, coloured: bool) -> Iterator[str]:
    yield paragraph(series.name)
    yield paragraph(_state(series), "  ")
    for change in series.changes:
        yield from _change(series, change, coloured)
    if series.jump:
        yield from _change(series, series.jump, coloured)
        level = figure_text(series, series.stretches[-1].last)
        yield paragraph(f"not yet confirmed: the level is still {level}", " " * 20)
    if series.drift:
        line = f"  {'drift':16}  {_size(series, series.drift)}  in all, steps left out"
        yield painted(line, direction(series, series.drift)) if coloured else line


def _change(series: Series, change: Change, coloured: bool) -> Iterator[str]:
    size = _size(series, change.ratio)
    line = paragraph(f"{change.date:%Y-%m-%d %H:%M}  {size}  {commits_text(change)}", "  ")
    yield painted(line, direction(series, change.ratio)) if coloured else line
    if change.differences:
        yield paragraph(labels.differences(change), " " * 20)


def _state(series: Series) -> str:
    return f"{newest_text(series)}, {counted(len(series.points), 'run')}"


def newest_text(series: Series) -> str:
    return f"{figure_text(series, series.latest.value)} on {series.latest.date:%Y-%m-%d}"


def failure_text(failed: FailedRow) -> str:
    since = "measured again since" if failed.measured_since else "not measured since"
    when = f"in {counted(failed.count, 'run')}, last on {failed.date:%Y-%m-%d}, and {since}"
    return f"{when}: {failed.failure.message}" if failed.failure.message else when


def figure_text(series: Series, value: float) -> str:
    if series.against_floor:
        return f"{value:.3f} {series.unit}"
    return units.seconds(value) if series.unit == "s" else f"{value:.5g} {series.unit}"


def is_worse(series: Series, ratio: float) -> bool:
    return (ratio > 1) != series.metric.higher_is_better


def direction(series: Series, ratio: float) -> Cell:
    """Such as "slower", with its tone."""
    tone = Tone.BAD if is_worse(series, ratio) else Tone.GOOD
    if not series.metric.direction_is_known:
        return Cell("higher" if ratio > 1 else "lower", tone=tone)
    timed = series.unit == "s" or series.against_floor
    worse, better = ("slower", "faster") if timed else ("worse", "better")
    return Cell(worse if tone is Tone.BAD else better, tone=tone)


def _size(series: Series, ratio: float) -> str:
    return f"{ratio - 1:+z7.1%} {direction(series, ratio).text:6}"


def commits_text(change: Change) -> str:
    if not (change.commit or change.commit_before):
        return ""
    if change.commit == change.commit_before:
        return f"both sides at {short_commit(change.commit)}"
    return f"{short_commit(change.commit_before)} -> {short_commit(change.commit)}"


def short_commit(commit: str | None) -> str:
    if commit and re.fullmatch(r"[0-9a-f]+", commit):
        return commit[:12]
    return commit or "unknown"
