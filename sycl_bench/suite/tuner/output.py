"""What `tune` found, as text and as JSON."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from sycl_bench.report import units
from sycl_bench.report.layout import paragraph
from sycl_bench.report.run_table import problems
from sycl_bench.results import RowId, Run
from sycl_bench.results.formats.writer import unmeasured
from sycl_bench.suite.tuner.search import Confirmation, Tuning


@dataclass(frozen=True)
class TuningReport:
    tuning: Tuning
    run: Run
    """The system that was measured, and the candidates that failed or were skipped."""
    objective: str
    whole_job: bool
    """Whether a cost is for a whole job, and not for one submission."""

    @property
    def notes(self) -> list[str]:
        return [note.sentence for note in (*self.tuning.notes, *self.run.system.driver.notes)]


def as_json(report: TuningReport) -> str:
    tuning = report.tuning
    document = {
        "objective": report.objective,
        "candidates": tuning.candidates,
        "best": tuning.best and _confirmation(tuning.best),
        "confirmed": bool(tuning.best and tuning.best.is_clear_win),
        "beaten": tuning.beaten and _confirmation(tuning.beaten),
        "plain": tuning.plain and _row(tuning.plain),
        **_ratio(tuning.best),
        "tied": list(map(_row, tuning.tied)),
        "failures": list(map(unmeasured, report.run.failures)),
        "skipped": list(map(unmeasured, report.run.skipped)),
        **report.run.system.driver.record,
        "notes": report.notes,
    }
    return json.dumps(document, indent=2)


def as_text(report: TuningReport) -> str:
    blocks = [_result(report), _beaten(report), problems(report.run), map(paragraph, report.notes)]
    return "\n\n".join(filter(None, ("\n".join(block) for block in blocks)))


def _row(row: RowId) -> dict[str, object]:
    return {"name": row.name, "params": dict(row.params)}


def _ratio(found: Confirmation | None) -> dict[str, object]:
    ratio = found.ratio if found else None
    return {"ratio": ratio and ratio.ratio, "ci": ratio and ratio.interval()}


def _confirmation(found: Confirmation) -> dict[str, object]:
    return _row(found.row) | {"seconds": found.seconds} | _ratio(found)


def _against_plain(found: Confirmation) -> str:
    assert found.ratio
    return f"{units.ratio(found.ratio.ratio, found.ratio.interval())} of the plain handler's time"


def _result(report: TuningReport) -> Iterator[str]:
    tuning, best = report.tuning, report.tuning.best
    if best is None:
        cause = "beat the plain handler" if tuning.beaten else "could be measured"
        yield f"No winner: none of the {tuning.candidates} candidates {cause}."
        return
    yield f"Best of {tuning.candidates} candidates by {report.objective} time:"
    yield f"  {best.row.name}"
    if best.seconds is not None:
        work = "for the whole job" if report.whole_job else "per submission"
        yield f"  {units.seconds(best.seconds)} {work}"
    if best.row == tuning.plain:
        yield "That is the plain handler, the baseline of the search."
    elif tuning.plain and best.ratio:
        verdict = "Confirmed" if best.is_clear_win else "Not confirmed: no clear gain"
        yield f"{verdict} on fresh processes, at {_against_plain(best)}:"
        yield f"  {tuning.plain.name}"
    else:
        yield "Not confirmed: no plain handler row was measured beside it."
    if tuning.tied:
        yield f"Tied with it ({len(tuning.tied)}):"
        yield from (f"  {row.name}" for row in tuning.tied)


def _beaten(report: TuningReport) -> Iterator[str]:
    if beaten := report.tuning.beaten:
        yield f"The search's best candidate lost on fresh processes, at {_against_plain(beaten)}:"
        yield f"  {beaten.row.name}"
