"""One run as the text that `run` prints."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sycl_bench.judge.summary import Line, summarise
from sycl_bench.model import Metric, Row, Run, metrics, spell
from sycl_bench.report import labels, sentences, units
from sycl_bench.report.layout import aligned, paragraph
from sycl_bench.text import counted

TIME_HEADINGS = ("submit", "complete", "vs floor", "saves", "direct / handler")
COUNT_HEADINGS = {
    metrics.RUNTIME: "runtime",
    metrics.HEADERS: "headers",
    metrics.DRIVER: "driver",
    metrics.LIBC: "libc",
    metrics.RUNTIME_LIBC: "of that, ours",
    metrics.ALLOCATIONS: "allocations",
    metrics.LOCKS: "locks",
}
COUNTS_NOTE = (
    "Instructions and calls per submission. Runtime and headers are gated together. 'Ours' is the "
    "part of libc that they call for."
)
_MARKS = "*+#^~"


def render_run(run: Run, ladder: bool = False) -> str:
    lines = summarise(run)
    blocks = [_heading(run)]
    if lines and run.metric.exact:
        blocks += [_table(lines, list(COUNT_HEADINGS.values()), _counts), paragraph(COUNTS_NOTE)]
    elif lines and ladder:
        blocks.append(_ladder(lines))
    elif lines:
        blocks += [_table(lines, TIME_HEADINGS, time_cells), "\n".join(_conclusion(lines))]
    if run.system.stubbed:
        blocks.append(paragraph(sentences.STUB_WARNING))
    blocks.append("\n".join(problems(run)))
    return "\n\n".join(block for block in blocks if block)


def _heading(run: Run) -> str:
    system = run.system
    driver = f"STUB driver {system.driver}" if system.stubbed else f"driver {system.driver}"
    parts = [f"{system.device} ({system.adapter})", f"runtime {system.runtime}", driver]
    if system.cxxflags:
        parts.append(f"built with {system.cxxflags}")
    if run.rows:
        processes = max(len(row.samples()) for row in run.rows)
        parts.append(counted(processes, "process"))
    return paragraph(", ".join(parts))


def _table(
    lines: Sequence[Line], titles: Sequence[str], cells: Callable[[Line], Sequence[str]]
) -> str:
    sections: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        sections[_section(line.row)].append(line)
    signs = itertools.chain(_MARKS, (f"[{number}]" for number in itertools.count(1)))
    marks = dict(zip(dict.fromkeys(filter(None, map(_note, lines))), signs, strict=False))
    body = [
        [*_call(line.row), labels.route(line.row) + marks.get(_note(line), ""), *cells(line)]
        for section in sections.values()
        for line in section
    ]
    texts = iter(aligned([["queue", "event", "observed route", *titles], *body], left=3))
    output = [next(texts)]
    for title, section in sections.items():
        output += ["", paragraph(title)]
        for line in section:
            output.append(next(texts))
            if figures := line.row.figures:
                output.append(paragraph(", ".join(map(figure_text, figures.items())), " " * 4))
    notes = [paragraph(f"{mark} {note}") for note, mark in marks.items()]
    return "\n".join([*output, *([""] if notes else []), *notes])


def _section(row: Row) -> str:
    runtime = f", on runtime {row.runtime}" if row.runtime else ""
    return f"{labels.variant(row.id)} ({'pinned' if row.pinned else 'unpinned'}{runtime})"


def _call(row: Row) -> tuple[str, str]:
    events = row.params["events"]
    return labels.queue_order(row), "-" if events is None else "yes" if events else "no"


def _note(line: Line) -> str:
    return labels.note(replace(line.row, note=labels.route_note(line.row) or line.row.note))


def time_cells(line: Line) -> list[str]:
    floor, handler = line.floor, line.handler
    return [
        units.seconds(line.submit_seconds),
        units.seconds(line.completion_seconds or 0),
        units.signed_seconds(floor.difference_seconds) if floor else "",
        units.seconds(-handler.difference_seconds) if handler else "",
        units.ratio(handler.estimate.ratio, handler.estimate.interval()) if handler else "",
    ]


def count_cell(metric: Metric, value: float) -> str:
    return f"{value:,.{1 if metric.unit == 'calls' else 0}f}"


def _counts(line: Line) -> list[str]:
    return [count_cell(metric, line.row.measurements[metric].value) for metric in COUNT_HEADINGS]


def figure_text(figure: tuple[Metric, float]) -> str:
    metric, value = figure
    shown = {metrics.SECONDS: units.seconds(value), "%": f"{value:.0f}%"}
    amount = shown.get(metric.unit, f"{value:.2f} {metric.unit}")
    return f"{labels.figure(metric)} {amount}".strip()


def _conclusion(lines: Sequence[Line]) -> Iterator[str]:
    yield "Times are medians per submission; intervals are 95%, from the spread between processes."
    direct = [
        line for line in lines if line.handler and line.row.route and not labels.fell_back(line.row)
    ]
    for order in ("in-order", "out-of-order"):
        line = next((line for line in direct if labels.queue_order(line.row) == order), None)
        if line and line.handler:
            interval = line.handler.estimate.interval()
            saved, share = -line.handler.difference_seconds, 1 - line.handler.estimate.ratio
            if interval is None:
                finding = "needs a second process before it can be judged"
            elif interval[0] <= 1 <= interval[1]:
                finding = "makes no clear difference"
            else:
                verb = "saves" if share > 0 else "costs an extra"
                finding = f"{verb} {units.seconds(abs(saved))} ({abs(share):.1%})"
            call = {"on": " with an event", "off": " with no event"}.get(
                spell(line.row.params["events"]), ""
            )
            yield paragraph(
                f"On an {order} queue, direct {finding}: {labels.variant(line.row.id)}{call}."
            )
            if line.floor and line.unified_runtime:
                sycl_seconds = line.unified_runtime.difference_seconds
                ur_seconds = line.floor.difference_seconds - sycl_seconds
                yield (
                    f"  Above the driver, the Unified Runtime adds {units.seconds(ur_seconds)} "
                    f"to that launch and SYCL {units.seconds(sycl_seconds)}."
                )


def _ladder(lines: Sequence[Line]) -> str:
    body = [["case", "observed route", "submit", "floor"]]
    cheapest_first = sorted(lines, key=lambda line: line.submit_seconds)
    for order in sorted({labels.queue_order(line.row) for line in lines}):
        body += [["", "", "", ""], [f"{order} queue", "", "", ""]]
        body += (_rung(line) for line in cheapest_first if labels.queue_order(line.row) == order)
    table = aligned(body, left=2)
    if others := sorted({line.row.runtime for line in lines if line.row.runtime}):
        table += ["", f"* on runtime {', '.join(others)} and its own CPU driver"]
    return "\n".join(table)


def _rung(line: Line) -> list[str]:
    row = line.row
    multiple = line.floor.estimate.ratio if line.floor else 1 if row.id.is_floor else None
    return [
        f"  {labels.variant(row.id)}{'*' if row.runtime else ''}",
        labels.route(row),
        units.seconds(line.submit_seconds),
        f"{multiple:.2f}x" if multiple else "",
    ]


def problems(run: Run) -> Iterator[str]:
    skipped: dict[tuple[object, str], int] = defaultdict(int)
    for skip in run.skipped:
        skipped[skip.id.family, skip.message] += 1
    for (case, message), count in skipped.items():
        yield paragraph(f"Skipped {counted(count, f'{case} row')}: {message}")
    for failure in run.failures:
        yield paragraph(f"{failure.status}: {failure.name}: {failure.message}")
    if run.interrupted:
        yield "Interrupted: this is what had been measured."
