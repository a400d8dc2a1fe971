"""A run's answer in words and key figures."""

from collections.abc import Iterator

from sycl_bench.judge import sides
from sycl_bench.judge.summary import Line
from sycl_bench.report import labels
from sycl_bench.report.html import words
from sycl_bench.report.html.measured import PYTHON_CASES, Measured
from sycl_bench.report.html.page import Tile
from sycl_bench.report.run_table import Saving
from sycl_bench.report.table import Tone, grouped, joined
from sycl_bench.results.driver import no_hardware
from sycl_bench.text import counted


def headline(measured: Measured) -> str:
    if not measured.lines:
        return "Nothing was measured"
    if not (found := _savings(measured)):
        return f"{counted(len(measured.lines), 'benchmark')} from {measured.runs[0].tool}"
    if not (direct := [each for each in found if not labels.fell_back(each.line.row)]):
        return "No direct path here: the call on the queue builds a handler"
    if not (clear := [each for each in direct if each.is_clear]):
        if not measured.counted and all(each.interval is None for each in direct):
            return "Too few processes to say what the direct path saves"
        return "This run shows no clear difference between direct and handler"
    # An order whose result is unclear is no evidence that the orders differ.
    where = (
        f" on an {labels.queue_order(clear[0].line.row)} queue" if len(clear) < len(found) else ""
    )
    if all(each.ratio < 1 for each in clear):
        shares = dict.fromkeys(f"{share:.0%}" for share in sorted(1 - e.ratio for e in clear))
        of = "the runtime's instructions" if measured.counted else "a submission's time"
        return f"The direct path saves {' to '.join(shares)} of {of}{where}"
    if all(each.ratio > 1 for each in clear):
        return f"The direct path costs more than a handler{where or ' here'}"
    return "What the direct path saves here depends on the queue's order"


def findings(measured: Measured) -> Iterator[str]:
    for each in _savings(measured):
        row, verdict = each.line.row, each.phrase(with_interval=True)
        subject = "direct submission"
        if labels.fell_back(row):
            subject = "the queue call, which builds a handler,"
        what = ", ".join(filter(None, (words.variant(row), words.event(row))))
        yield f"On an {labels.queue_order(row)} queue, {subject} {verdict}: {what}."
    python = (line for line in measured.cases if line.row.id.family in PYTHON_CASES)
    multiples = [(line.floor.estimate.ratio, line.row) for line in python if line.floor]
    if multiples and not measured.counted:
        multiple, row = max(multiples, key=lambda pair: pair[0])
        name = joined(words.variant(row), *words.remarks(row))
        yield f"From Python, a call costs up to {multiple:.1f} times the floor: {name}."


def tiles(measured: Measured) -> Iterator[Tile]:
    found = _savings(measured)
    for each in found:
        label = f"Direct against handler, {labels.queue_order(each.line.row)}"
        figure = ("-" if each.ratio < 1 else "+") + each.size
        paired = "" if measured.counted else ", from paired batches"
        if each.is_clear:
            detail = f"{words.change(each.ratio)} per submission{paired}"
            yield Tile(label, figure, detail, Tone.GOOD if each.ratio < 1 else Tone.BAD)
        else:
            yield Tile(label, figure, "within the noise", Tone.UNSURE)
    if found:
        yield from _context_tiles(measured, found[0].line)


def warnings(measured: Measured) -> Iterator[str]:
    if failures := sum(len(run.failures) for run in measured.runs):
        yield f"{counted(failures, 'row')} failed; see “Not measured”."
    yield from (note.text for note in no_hardware(run.system.driver for run in measured.runs))
    yield from (gap.sentence for gap in sides.gaps(measured.runs, "this run"))


def _context_tiles(measured: Measured, line: Line) -> Iterator[Tile]:
    row, order = line.row, labels.queue_order(line.row)
    if line.floor and not measured.counted:
        share = f"{1 / line.floor.estimate.ratio:.0%} of a direct submission"
        yield Tile(f"The driver's floor, {order}", words.amount(line.floor.other.value), share)
    if not row.value or not row.route or row.route.scheduler:
        return
    for other in (each.row for each in measured.headline):
        alike = (labels.queue_order(other), words.event(other)) == (order, words.event(row))
        if alike and other.route and other.route.scheduler:
            multiple = f"{other.value / row.value:.1f}\N{MULTIPLICATION SIGN}"
            detail = f"{words.amount(other.value, measured.unit)}, against {row.route}"
            yield Tile(f"Through the scheduler, {order}", multiple, detail)
            return


def _savings(measured: Measured) -> list[Saving]:
    """One for each queue order, without an event if that was measured."""
    savings = filter(None, map(Saving.of, measured.headline))
    orders = grouped(savings, lambda saving: labels.queue_order(saving.line.row))
    return [
        min(orders[order], key=lambda each: words.event(each.line.row)) for order in sorted(orders)
    ]
