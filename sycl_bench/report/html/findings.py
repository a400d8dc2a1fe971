"""A run's answer in words and key figures."""

from collections.abc import Iterator
from dataclasses import dataclass

from sycl_bench.explain.summary import Line
from sycl_bench.judge import sides
from sycl_bench.report import labels, sentences
from sycl_bench.report.html import words
from sycl_bench.report.html.measured import PYTHON_CASES, Measured
from sycl_bench.report.html.page import Tile
from sycl_bench.report.table import Tone, grouped
from sycl_bench.text import counted


@dataclass(frozen=True)
class Saving:
    """What the direct call saves on one queue order. A negative amount is a cost."""

    line: Line
    amount: str
    share: float
    interval: tuple[float, float] | None
    clear: bool


def headline(measured: Measured) -> str:
    found = _savings(measured)
    if not found:
        measured_rows = counted(len(measured.lines), "benchmark")
        return (
            f"{measured_rows} from {measured.runs[0].tool}"
            if measured.lines
            else "Nothing was measured"
        )
    if all(labels.fell_back(each.line.row) for each in found):
        return "No direct path here: the call on the queue builds a handler"
    if not any(each.clear for each in found):
        if all(each.interval is None for each in found):
            return "Too few processes to say what the direct path saves"
        return "This run shows no clear difference between direct and handler"
    if all(each.clear and each.share > 0 for each in found):
        shares = dict.fromkeys(f"{share:.0%}" for share in sorted(each.share for each in found))
        of = "the runtime's instructions" if measured.counted else "a submission's time"
        return f"The direct path saves {' to '.join(shares)} of {of}"
    if all(each.clear and each.share < 0 for each in found):
        return "The direct path costs more than a handler here"
    return "What the direct path saves here depends on the queue's order"


def findings(measured: Measured) -> Iterator[str]:
    for each in _savings(measured):
        row = each.line.row
        subject = (
            "the queue call, which builds a handler,"
            if labels.fell_back(row)
            else "direct submission"
        )
        what = ", ".join(filter(None, (words.variant(row), words.event(row))))
        yield f"On an {labels.queue_order(row)} queue, {subject} {_verdict(each)}: {what}."
    python = (e for e in measured.cases if e.row.id.family in PYTHON_CASES)
    rungs = [(e.floor.estimate.ratio, words.variant(e.row)) for e in python if e.floor]
    if rungs and not measured.counted:
        multiple, name = max(rungs)
        yield f"From Python, a call costs up to {multiple:.1f} times the floor: {name}."


def tiles(measured: Measured) -> Iterator[Tile]:
    found = _savings(measured)
    for each in found:
        label = f"Direct against handler, {labels.queue_order(each.line.row)}"
        tone = Tone.UNSURE if not each.clear else Tone.GOOD if each.share > 0 else Tone.BAD
        sign = "-" if each.share > 0 else "+"
        detail = (
            f"{sign}{abs(each.share):.1%} per submission"
            if each.clear
            else "not clear of the noise"
        )
        yield Tile(label, sign + each.amount, detail, tone)
    if found:
        yield from _context_tiles(measured, found[0].line)


def warnings(measured: Measured) -> Iterator[str]:
    if failures := sum(len(run.failures) for run in measured.runs):
        yield f"{counted(failures, 'row')} failed; see “Not measured”."
    yield from sentences.no_hardware(run.system.gpu for run in measured.runs if run.system.stubbed)
    yield from map(sentences.sentence, sides.gaps(measured.runs, "this run"))


def _context_tiles(measured: Measured, line: Line) -> Iterator[Tile]:
    row, order = line.row, labels.queue_order(line.row)
    if line.floor and not measured.counted:
        share = f"{1 / line.floor.estimate.ratio:.0%} of a direct submission"
        yield Tile(f"The driver's floor, {order}", words.amount(line.floor.other.value), share)
    for other in (each.row for each in measured.headline):
        alike = (labels.queue_order(other), words.event(other)) == (order, words.event(row))
        if alike and other.params.get("scheduler_bypass") is False and row.value:
            multiple = f"{other.value / row.value:.1f}\N{MULTIPLICATION SIGN}"
            detail = f"{words.amount(other.value, measured.unit)}, against direct"
            yield Tile(f"Through the scheduler, {order}", multiple, detail)
            return


def _savings(measured: Measured) -> list[Saving]:
    found = []
    twinned = (line for line in measured.headline if line.handler)
    for _, lines in sorted(grouped(twinned, lambda line: labels.queue_order(line.row)).items()):
        line = min(lines, key=lambda each: words.event(each.row))
        if line.handler and (compared := measured.direct_ratio(line)):
            ratio, interval = compared
            if measured.counted:
                saved = abs(line.handler.other.value - line.row.value)
                amount, clear = f"{saved:,.0f} instructions", saved >= 1
            else:
                amount = words.amount(abs(line.handler.difference_seconds))
                clear = interval is not None and not interval[0] <= 1 <= interval[1]
            found.append(Saving(line, amount, 1 - ratio, interval, clear))
    return found


def _verdict(saving: Saving) -> str:
    if not saving.clear and saving.interval:
        low, high = (end - 1 for end in saving.interval)
        return f"is not clear of the noise (95% interval {low:+.1%} to {high:+.1%})"
    if not saving.clear:
        judged = saving.line.row.metric.exact
        return "makes no difference" if judged else "needs a second process to be judged"
    size = f"{abs(saving.share):.1%}"
    if saving.interval:
        low, high = sorted(abs(1 - end) for end in saving.interval)
        size += f"; 95% interval {low:.1%} to {high:.1%}"
    return f"{'saves' if saving.share > 0 else 'costs an extra'} {saving.amount} ({size})"
