"""One run as the text that `run` prints, and the cells and savings that its HTML page shares."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from sycl_bench.judge.summary import Line, summarise
from sycl_bench.report import labels, units
from sycl_bench.report.layout import paragraph, text_table
from sycl_bench.report.table import Cell, Table, TableRow, Tone, grouped, ratio_cell, seconds_cell
from sycl_bench.results import Metric, Row, Run, System, metrics
from sycl_bench.text import counted


@dataclass(frozen=True)
class Saving:
    """What a call on the queue saves against the same work in a handler."""

    line: Line
    amount: float
    """In seconds or instructions. It is negative if the direct call costs more."""
    ratio: float
    interval: tuple[float, float] | None
    """None for an exact count, or for a single process."""

    @classmethod
    def of(cls, line: Line) -> "Saving | None":
        if (handler := line.handler) is None:
            return None
        if line.row.metric.exact:
            own, other = line.row.value, handler.other.value
            return cls(line, other - own, own / other, None) if other else None
        estimate = handler.estimate
        return cls(line, -handler.difference_seconds, estimate.ratio, estimate.interval())

    @property
    def is_clear(self) -> bool:
        """Whether a count differs at all, or a time's whole interval lies on the amount's side."""
        if self.line.row.metric.exact:
            return abs(self.amount) >= 1
        low, high = self.interval or (1, 1)
        return high < 1 if self.amount > 0 else low > 1

    @property
    def phrase(self) -> str:
        """What follows "direct" in a sentence on times."""
        if self.interval is None:
            return "needs a second process before it can be judged"
        if not self.is_clear:
            return "makes no clear difference"
        verb = "saves" if self.ratio < 1 else "costs an extra"
        return f"{verb} {units.seconds(abs(self.amount))} ({abs(1 - self.ratio):.1%})"


def main_savings(lines: Iterable[Line]) -> list[Saving]:
    """The first of each queue order, without an event if that was measured."""
    eventless_first = sorted(lines, key=lambda line: bool(line.row.params.get("events")))
    savings = (filter(None, map(Saving.of, own)) for _, own in by_order(eventless_first))
    return [first for each in savings if (first := next(each, None))]


def by_order(lines: Iterable[Line]) -> list[tuple[str, list[Line]]]:
    """Each queue order and its lines, in-order first."""
    return sorted(grouped(lines, lambda line: labels.queue_order(line.row)).items())


_TIME_HEADINGS = ("submit", "complete", "vs floor")
_FIGURE_PHRASES = {"growth_bytes": "growth {} a launch", "one_off_bytes": "one-off {}"}
_COUNTS_NOTE = (
    "Instructions and calls per submission. Runtime and headers are gated together. 'our libc' is "
    "the part of libc's instructions that they cause."
)
_TIMES_NOTE = (
    "Times are medians per submission; intervals are 95%, from the spread between processes."
)


def render_run(run: Run, ladder: bool = False) -> str:
    lines = summarise(run)
    blocks = [_heading(run)]
    if lines and run.metric.exact:
        blocks.append(text_table(_table(lines, exact=True)))
    elif lines and ladder:
        blocks.append(text_table(_ladder(lines)))
    elif lines:
        blocks += [
            text_table(_table(lines, exact=False)),
            "\n".join(_conclusion(lines, run.system)),
        ]
    blocks += (paragraph(note.text) for note in run.system.driver.notes)
    blocks.append("\n".join(problems(run)))
    return "\n\n".join(block for block in blocks if block)


def _heading(run: Run) -> str:
    system = run.system
    driver = f"{'STUB driver' if system.driver.is_stub else 'driver'} {system.driver_version}"
    path = system.adapter + (f", {system.command_lists} lists" if system.command_lists else "")
    device = f"{system.driver.gpu} with NO HARDWARE" if system.driver.gpu else system.device
    parts = [f"{device} ({path})", f"runtime {system.runtime}", driver]
    if system.cxxflags:
        parts.append(f"built with {system.cxxflags}")
    if run.rows:
        processes = max(len(row.samples()) for row in run.rows)
        parts.append(counted(processes, "process"))
    return paragraph(", ".join(parts))


def _table(lines: Sequence[Line], exact: bool) -> Table:
    rows = [_row(line, exact) for line in lines]
    columns = [*labels.SHORT_HEADINGS, *figure_headings(exact)]
    table = Table(columns, rows, table_notes(lines, exact))
    # The counts leave a terminal no room for the saving.
    return table.without(len(columns) - 2, len(columns) - 1) if exact else table


def _row(line: Line, exact: bool) -> TableRow:
    row = line.row
    call = labels.queue_order(row), labels.either(row.params["events"], "yes", "no") or "-"
    runtime = f", on runtime {row.runtime}" if row.runtime else ""
    return TableRow(
        [*map(Cell, call), Cell(labels.route(row)), *figure_cells(line, exact)],
        f"{labels.variant(row.id)} ({'pinned' if row.pinned else 'unpinned'}{runtime})",
        subtitle=figures_text(row),
        remark=labels.note(replace(row, note=labels.route_note(row) or row.note)),
    )


def table_notes(lines: Sequence[Line], exact: bool) -> list[str]:
    notes = [_COUNTS_NOTE if exact else _TIMES_NOTE]
    if not exact and any(line.floor for line in lines):
        notes.append(f"{labels.FLOOR_LEGEND} 'vs floor' is the time that a row takes beyond it.")
    elif any(line.row.id.is_floor for line in lines):
        notes.append(labels.FLOOR_LEGEND)
    return notes


def figure_headings(exact: bool) -> list[str]:
    counts = (metric.heading or metric.name for metric in metrics.COUNTS)
    return [*(counts if exact else _TIME_HEADINGS), "saves", "direct / handler"]


def figure_cells(line: Line, exact: bool) -> list[Cell]:
    """Under `figure_headings`. A saving is given only if it is clear."""
    if exact:
        cells = [_count_cell(line.row, metric) for metric in metrics.COUNTS]
    else:
        above = line.floor.difference_seconds if line.floor else None
        cells = [seconds_cell(line.submit_seconds), seconds_cell(line.completion_seconds)]
        cells.append(Cell() if above is None else Cell(units.seconds(above, "+"), above))
    if not (saving := Saving.of(line)):
        return [*cells, Cell(), Cell()]
    amount = Cell(units.amount(saving.amount, line.row.metric.unit), saving.amount)
    cells.append(amount if saving.is_clear else Cell("unclear", tone=Tone.UNSURE))
    return [*cells, ratio_cell(saving.ratio, saving.interval)]


def _count_cell(row: Row, metric: Metric) -> Cell:
    if not (count := row.measurements.get(metric)):  # An older file may lack one.
        return Cell()
    return Cell(f"{count.value:,.{1 if metric.unit == 'calls' else 0}f}", count.value)


def figures_text(row: Row) -> str:
    """What its case measures besides the table's columns."""

    def text(metric: Metric, value: float) -> str:
        shown = {"s": units.seconds(value), "%": f"{value:.0f}%", "B": units.size(value)}
        amount = shown.get(metric.unit, f"{value:.2f} {metric.unit}")
        phrase = _FIGURE_PHRASES.get(metric.name) if row.id.family == "soak" else None
        return phrase.format(amount) if phrase else f"{labels.figure(metric)} {amount}".strip()

    return ", ".join(text(metric, value) for metric, value in row.figures.items())


def _conclusion(lines: Sequence[Line], system: System) -> Iterator[str]:
    """What the first direct row of each queue order saves."""
    direct = (line for line in lines if line.row.route and not labels.fell_back(line.row))
    for saving in main_savings(direct):
        line, order = saving.line, labels.queue_order(saving.line.row)
        event = labels.either(line.row.params["events"], " with an event", " with no event")
        call = labels.variant(line.row.id) + event
        yield paragraph(f"On an {order} queue, direct {saving.phrase}: {call}.")
        if line.floor and line.unified_runtime:
            sycl_seconds = line.unified_runtime.difference_seconds
            ur_seconds = line.floor.difference_seconds - sycl_seconds
            yield paragraph(_cost_by_layer(ur_seconds, sycl_seconds, system), "  ")


def _cost_by_layer(ur_seconds: float, sycl_seconds: float, system: System) -> str:
    """A Level Zero adapter asks more of the driver than the floor does, such as for events."""
    adapter, sycl = units.seconds(ur_seconds), units.seconds(sycl_seconds)
    if system.driver.is_stub or system.backend == "opencl":
        return (
            f"Above the driver, the Unified Runtime adds {adapter} to that launch and SYCL {sycl}."
        )
    return (
        f"Of that launch's time above the floor, {sycl} is SYCL's. {adapter} is the Unified "
        "Runtime's together with the further driver work that its adapter asks for."
    )


def _ladder(lines: Sequence[Line]) -> Table:
    """Each queue order's rows, cheapest first."""

    def row_of(line: Line) -> TableRow:
        row = line.row
        multiple = line.floor.estimate.ratio if line.floor else 1 if row.id.is_floor else None
        cells = [
            Cell(labels.variant(row.id)),
            Cell(labels.route(row)),
            seconds_cell(line.submit_seconds),
            Cell(f"{multiple:.2f}x", multiple) if multiple else Cell(),
        ]
        remark = f"on runtime {row.runtime} and its own CPU driver" if row.runtime else ""
        return TableRow(cells, f"{labels.queue_order(row)} queue", remark=remark)

    ordered = sorted(lines, key=lambda line: (labels.queue_order(line.row), line.submit_seconds))
    has_floor = any(line.row.id.is_floor for line in lines)
    notes = (
        [f"{labels.FLOOR_LEGEND} The last column is a multiple of its time."] if has_floor else []
    )
    return Table(["case", "observed route", "submit", "floor"], list(map(row_of, ordered)), notes)


def problems(run: Run) -> Iterator[str]:
    skipped = Counter((skip.id.family, skip.message) for skip in run.skipped)
    for (case, message), count in skipped.items():
        yield paragraph(f"Skipped {counted(count, f'{case} row')}: {message}")
    for failure in run.failures:
        yield paragraph(f"{failure.status}: {failure.name}: {failure.message}")
    if run.interrupted:
        yield "Interrupted: this is what had been measured."
