"""One run as the text that `run` prints."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from sycl_bench.judge.summary import Line, summarise
from sycl_bench.model import FLAGS, Metric, Row, Run, spell
from sycl_bench.report import units
from sycl_bench.report.layout import aligned, paragraph

_TIMES = ("submit", "complete", "vs floor", "saves", "direct / handler")
_COUNTS = ("runtime", "headers", "driver", "libc", "allocations", "locks")
_MARKS = "*+#^~abcdefgh"


def render_run(run: Run, ladder: bool = False) -> str:
    lines = summarise(run)
    blocks = [_heading(run)]
    if lines and run.metric is Metric.INSTRUCTIONS:
        blocks += [_table(lines, _COUNTS, _counts), "Instructions and calls per submission."]
    elif lines and ladder:
        blocks.append(_ladder(lines))
    elif lines:
        blocks += [_table(lines, _TIMES, _times), "\n".join(_conclusion(lines))]
    blocks.append("\n".join(problems(run)))
    return "\n\n".join(block for block in blocks if block)


def _heading(run: Run) -> str:
    stack = run.stack
    driver = "STUB driver: no kernel ran" if stack.stubbed else f"driver {stack.driver}"
    parts = [f"{stack.device} ({stack.backend})", f"runtime {stack.runtime}", driver]
    if run.rows:
        processes = max(len(row.samples) for row in run.rows)
        parts.append(f"{processes} process{'es' * (processes > 1)}")
    return paragraph(", ".join(parts))


def _table(
    lines: Sequence[Line], titles: Sequence[str], cells: Callable[[Line], Sequence[str]]
) -> str:
    sections: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        sections[_section(line.row)].append(line)
    marks = dict(zip(dict.fromkeys(filter(None, map(_note, lines))), _MARKS, strict=False))
    body = [
        [*_call(line.row), _route(line.row) + marks.get(_note(line), ""), *cells(line)]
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
                output.append(paragraph(", ".join(map(_figure, figures.items())), " " * 4))
    notes = [paragraph(f"{mark} {note}") for note, mark in marks.items()]
    return "\n".join([*output, *([""] if notes else []), *notes])


def _label(row: Row) -> str:
    """The case, with the axes that its name shows."""
    case, _, settings = row.name.partition("[")
    axes = (each for each in settings[:-1].split(",") if each.partition("=")[0] not in FLAGS)
    return " ".join([case, *axes]).strip()


def _section(row: Row) -> str:
    runtime = f", on runtime {row.runtime}" if row.runtime else ""
    return f"{_label(row)} ({'pinned' if row.pinned else 'unpinned'}{runtime})"


def _order(row: Row) -> str:
    return "in-order" if row.params["in_order"] else "out-of-order"


def _call(row: Row) -> tuple[str, str]:
    return _order(row), {True: "yes", False: "no"}.get(row.params["events"], "-")  # type: ignore[arg-type]


def _route(row: Row) -> str:
    return str(row.route) if row.route else "raw OpenCL"


def _note(line: Line) -> str:
    row = line.row
    if row.params["no_handler"] and row.route and row.route.handler:
        return "called on the queue, but the runtime builds a handler"
    return row.note


def _times(line: Line) -> list[str]:
    floor, handler = line.floor, line.handler
    over = units.seconds(floor.difference_seconds) if floor else ""
    return [
        units.seconds(line.row.value),
        units.seconds(line.completion_seconds or 0),
        f"+{over}" if over[:1].isdigit() else over,
        units.seconds(-handler.difference_seconds) if handler else "",
        units.ratio(handler.estimate.ratio, handler.estimate.interval()) if handler else "",
    ]


def _counts(line: Line) -> list[str]:
    values = [getattr(line.row.counts, name) for name in _COUNTS]
    return [f"{value:,.0f}" for value in values[:4]] + [f"{value:,.1f}" for value in values[4:]]


def _figure(figure: tuple[str, float]) -> str:
    name, value = figure
    stem, _, unit = name.rpartition("_")
    shown = {"seconds": units.seconds(value), "percent": f"{value:.0f}%", "bytes": f"{value:.2f} B"}
    text = f"{stem} {shown[unit]}" if unit in shown else f"{name} {value:.2f}"
    return text.replace("_", " ")


def _conclusion(lines: Sequence[Line]) -> Iterator[str]:
    yield "Times are medians per submission; intervals are 95%, from the spread between processes."
    direct = [line for line in lines if line.handler and line.row.route and not _note(line)]
    for order in ("in-order", "out-of-order"):
        line = next((line for line in direct if _order(line.row) == order), None)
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
            yield paragraph(f"On an {order} queue, direct {finding}: {_label(line.row)}{call}.")


def _ladder(lines: Sequence[Line]) -> str:
    body = [["case", "observed route", "submit", "floor"]]
    for order in sorted({_order(line.row) for line in lines}):
        body += [[""] * 4, [f"{order} queue", "", "", ""]]
        body += (
            [
                f"  {_label(line.row)}{'*' * bool(line.row.runtime)}",
                _route(line.row),
                units.seconds(line.row.value),
                f"{line.floor.estimate.ratio:.2f}x" if line.floor else "1.00x" * line.row.is_floor,
            ]
            for line in sorted(lines, key=lambda line: line.row.value)
            if _order(line.row) == order
        )
    table = aligned(body, left=2)
    others = ", ".join(sorted({line.row.runtime for line in lines if line.row.runtime}))
    return "\n".join(table + ["", f"* on runtime {others} and its own CPU driver"] * bool(others))


def problems(run: Run) -> Iterator[str]:
    skipped: dict[tuple[object, str], int] = defaultdict(int)
    for skip in run.skipped:
        skipped[skip.params["case"], skip.message] += 1
    for (case, message), count in skipped.items():
        yield paragraph(f"Skipped {count} {case} row{'s' * (count > 1)}: {message}")
    for failure in run.failures:
        yield paragraph(f"{failure.status}: {failure.name}: {failure.message}")
    if run.interrupted:
        yield "Interrupted: this is what had been measured."
