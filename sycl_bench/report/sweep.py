"""A sweep over runtimes as text, JSON and CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from sycl_bench.judge.naming import named
from sycl_bench.judge.steps import Move, Sweep, SweptRow
from sycl_bench.judge.verdicts import Comparison, Outcome, Verdict
from sycl_bench.report import labels, routes, units
from sycl_bench.report.comparison_report import ComparedRow, Detail, describe
from sycl_bench.report.layout import fits, paragraph, text_table
from sycl_bench.report.records import as_csv, as_json
from sycl_bench.report.table import Cell, Table, TableRow, grouped, joined
from sycl_bench.results import Failure, Row, Skip, metrics
from sycl_bench.results.identity import API
from sycl_bench.text import counted, printable

_LEADING_FUNCTIONS = 3
_LONGEST_HEADING = 16
_MARKS = {Verdict.SLOWER: "+", Verdict.FAILED: "+", Verdict.FASTER: "-"}


def sweep_json(sweep: Sweep, names: Sequence[str]) -> str:
    """`names` are the runtimes as the user wrote them."""

    def move(course: SweptRow, each: Move) -> dict[str, object]:
        entry = _described(each)
        kept = ("verdict", "ci", "reason", "details", "breakdown")
        place = {"at": names[each.after], "from": names[each.before], "ratio": _ratio(course, each)}
        return place | {key: entry.record[key] for key in kept}

    def series(course: SweptRow) -> dict[str, object]:
        return {
            "name": course.id.name,
            "params": dict(course.id.params),
            "values": course.values,
            "routes": [asdict(route) if route else None for route in course.routes],
            "steps": [move(course, each) for each in course.steps],
            "undecided": [move(course, each) for each in course.undecided],
            "creep": move(course, course.creep) if course.creep else None,
            "gaps": [{"at": names[place], "reason": why} for place, why in _gaps(course)],
        }

    first = sweep.runs[0]
    return as_json(
        {
            "summary": _summary(sweep, names),
            "runtimes": list(names),
            "releases": [run.system.runtime for run in sweep.runs],
            "metric": metrics.ROUTE if sweep.routes_only else sweep.metric.name,
            "unit": sweep.metric.unit,
            **first.system.driver.record,
            "notes": list(_notes(sweep)),
            "series": [series(course) for course in sweep.rows],
        }
    )


def sweep_csv(sweep: Sweep, names: Sequence[str]) -> str:
    """A line for each row and runtime, with the verdict on the move that led to it."""
    columns = ("name", "runtime", "value", "unit", "verdict", "ratio")
    records = []
    for course in sweep.rows:
        moves = {move.after: move for move in course.moves}
        for place, (run, value) in enumerate(zip(sweep.runs, course.values, strict=True)):
            move = moves.get(place)
            judged = (move.comparison.verdict, _ratio(course, move)) if move else (None, None)
            cells = (course.id.name, names[place], value, run.metric.unit, *judged)
            records.append(dict(zip(columns, cells, strict=True)) | run.system.driver.record)
    return as_csv((*columns, *sweep.runs[0].system.driver.record), records)


def sweep_text(sweep: Sweep, names: Sequence[str]) -> str:
    is_short = all(len(name) <= _LONGEST_HEADING for name in names)
    headings = [printable(n) if is_short else f"#{place}" for place, n in enumerate(names, 1)]
    key = (
        [] if is_short else [paragraph(f"{h} is {n}") for h, n in zip(headings, names, strict=True)]
    )
    what = sweep.metric.describe().capitalize()
    legend = [f"{what}, per submission. + is a step up, - a step down, and ? is undecided."]
    if not sweep.metric.exact:
        legend.append("Times after the first are rescaled by their ratios, to remove drift.")
    if any(course.id.is_floor for course in sweep.rows):
        legend.append(labels.FLOOR_LEGEND)
    changed = routes.across([run.entries for run in sweep.runs], headings, only_changed=True)
    # On routes alone, that table says all there is to say of the calls.
    rest = [row for row in sweep.rows if not (sweep.routes_only and row.id.family == API)]
    blocks = [
        [paragraph(_summary(sweep, names))],
        [text_table(changed.without(len(changed.columns) - 1))] if changed.rows else [],
        *([text_table(table)] for table in _tables([] if sweep.routes_only else rest, headings)),
        [*map(paragraph, [] if sweep.routes_only else legend), *key],
        *_stepped(replace(sweep, rows=tuple(rest)), names),
        [paragraph(note) for note in (*_row_notes(sweep, names), *_notes(sweep))],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"


def _summary(sweep: Sweep, names: Sequence[str]) -> str:
    places = grouped((step for each in sweep.rows for step in each.steps), lambda s: s.after)
    clauses = [
        f"{counted(len(steps), 'row')} stepped at {names[place]}"
        for place, steps in sorted(places.items())
    ]
    if not clauses:
        compared = any(m.comparison.verdict for each in sweep.rows for m in each.moves)
        clauses = ["No step was found" if compared else "Nothing was compared"]
    others = {
        "crept": sum(each.creep is not None for each in sweep.rows),
        "stayed undecided": sum(bool(each.undecided) for each in sweep.rows),
        "failed": len({each.id for run in sweep.runs for each in run.failures}),
    }
    clauses += [f"{counted(rows, 'row')} {verb}" for verb, rows in others.items() if rows]
    return "; ".join(clauses)


def _tables(courses: Sequence[SweptRow], headings: Sequence[str]) -> Iterator[Table]:
    """One table, or several where the runtimes' columns do not fit a terminal."""
    whole = Table([*labels.SHORT_HEADINGS, *headings], [_row(course) for course in courses])
    runtimes = range(len(labels.SHORT_HEADINGS), len(whole.columns))

    def only(shown: Sequence[int]) -> Table:
        return whole.without(*(column for column in runtimes if column not in shown))

    shown: list[int] = []
    for column in runtimes:
        if shown and not fits(only([*shown, column])):
            yield only(shown)
            shown = []
        shown.append(column)
    if courses:
        yield only(shown)


def _row(course: SweptRow) -> TableRow:
    rows = [each for each in course.entries if isinstance(each, Row)]
    route, raw_api = (rows[-1].shown_route, rows[-1].raw_api) if rows else (None, "")
    cells = labels.short_label(Comparison(course.id, None, route=route, raw_api=raw_api)).cells
    marks = {move.after: " ?" for move in course.undecided}
    for step in course.steps:
        marks[step.after] = f" {_MARKS[step.comparison.verdict or Verdict.FAILED]}"
    for place, (entry, value) in enumerate(zip(course.entries, course.values, strict=True)):
        if isinstance(entry, Row):
            is_time = entry.metric.unit == metrics.SECONDS
            figure = units.seconds(value or 0) if is_time else f"{value:,.0f}"
        else:
            figure = "failed" if isinstance(entry, Failure) else "none"
        cells.append(Cell(figure, value, mark=marks.get(place, "")))
    return TableRow(cells, labels.variant(course.id))


def _stepped(sweep: Sweep, names: Sequence[str]) -> Iterator[list[str]]:
    steps = [(course, step) for course in sweep.rows for step in course.steps]
    for place in sorted({step.after for _, step in steps}):
        here = [(course, step) for course, step in steps if step.after == place]
        here.sort(key=lambda each: -(_ratio(*each) or 1))
        lines = (line for course, step in here for line in _move_lines(course, step))
        yield [paragraph(f"At {names[place]}"), *lines]
    for course in sweep.rows:
        if creep := course.creep:
            title = f"From {names[creep.before]} to {names[creep.after]}, with no one step"
            yield [paragraph(title), *_move_lines(course, creep)]


def _move_lines(course: SweptRow, move: Move) -> Iterator[str]:
    entry = _described(move, Detail.FIGURES)
    ratio = units.ratio(_ratio(course, move), entry.ci)
    yield paragraph(course.id.name, "  ")
    yield paragraph(joined(f"{entry.verdict}, {ratio}", entry.reason), "    ")
    for line in entry.details[:_LEADING_FUNCTIONS]:
        yield paragraph(line, "      ")
    if len(entry.details) > _LEADING_FUNCTIONS:
        yield "      ..."


def _row_notes(sweep: Sweep, names: Sequence[str]) -> Iterator[str]:
    gaps = ((place, why, course) for course in sweep.rows for place, why in _gaps(course))
    for (place, why), alike in grouped(gaps, lambda gap: gap[:2]).items():
        ids = [course.id for _, _, course in alike]
        rows = f"{counted(len(ids), 'row')} ({named(ids)})" if ids[1:] else ids[0].name
        yield f"On {names[place]}, {rows}: {why}"
    steps = (step for course in sweep.rows for step in course.steps)
    if any(len(_described(step).details) > _LEADING_FUNCTIONS for step in steps):
        yield "--format json has every function of each step, and so does a gate across it."


def _notes(sweep: Sweep) -> Iterator[str]:
    yield from (note.sentence for note in sweep.notes)
    first = sweep.runs[0]
    if first.interrupted:
        yield "The sweep was interrupted, and shows what it had measured."
    elif not first.metric.exact and any(course.undecided for course in sweep.rows):
        yield "To decide more, raise --budget or --processes, or choose fewer rows."


def _gaps(course: SweptRow) -> Iterator[tuple[int, str]]:
    for place, entry in enumerate(course.entries):
        if isinstance(entry, Failure | Skip):
            yield place, f"{entry.status}: {entry.message}"


def _described(move: Move, detail: Detail = Detail.ALL) -> ComparedRow:
    return describe(Outcome((move.comparison,)), detail).rows[0]


def _ratio(course: SweptRow, move: Move) -> float | None:
    """A row that lost its route has no judged ratio, and gets the quotient of its two values."""
    if finding := move.comparison.finding:
        return finding.ratio
    before, after = course.values[move.before], course.values[move.after]
    return after / before if before and after else None
