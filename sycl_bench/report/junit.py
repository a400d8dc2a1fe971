"""A comparison as JUnit XML, with a test case for each row."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sycl_bench.errors import Exit
from sycl_bench.judge.verdicts import FAILING, UNDECIDED, Verdict
from sycl_bench.report import units
from sycl_bench.report.comparison_report import ComparedRow, ComparisonReport, verdict_word
from sycl_bench.text import printable

_SUITE = "sycl-bench"
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def as_junit(report: ComparisonReport) -> str:
    suite = Element("testsuite", name=_SUITE, time="0")
    for row in report.rows:
        _add_row(suite, row, report)
    summary = printable(report.headline)
    notes = "\n".join([summary, *map(printable, report.notes)])
    if report.status is Exit.UNDECIDED and suite.find("*/error") is None:
        # No row is at fault, as when a shard is absent, but the report must still not pass.
        whole = _add_case(suite, "the whole comparison")
        SubElement(whole, "error", type=Verdict.INCONCLUSIVE, message=summary).text = notes
    counts = {"tests": str(len(suite))}
    counts |= {key: str(len(suite.findall(f"*/{tag}"))) for key, tag in _COUNTED.items()}
    suite.attrib |= counts
    SubElement(suite, "system-out").text = notes
    suites = Element("testsuites", counts, name=_SUITE, time="0")
    suites.append(suite)
    indent(suites)
    # ASCII with character references is valid UTF-8, whatever the encoding of standard output.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(suites, "us-ascii").decode()}\n'


def _add_case(suite: Element, name: str) -> Element:
    """A row has no duration, but some reporters show NaN where there is none."""
    return SubElement(suite, "testcase", classname=_SUITE, name=name, time="0")


def _add_row(suite: Element, row: ComparedRow, report: ComparisonReport) -> None:
    case = _add_case(suite, printable(row.name))
    message = printable(f"{verdict_word(row.verdict)}: {'; '.join(_facts(row, report))}")
    text = "\n".join([message, *map(printable, row.details)])
    if tag := _tag(row.verdict, report):
        result = SubElement(case, tag, message=message)
        if row.verdict:
            result.set("type", row.verdict)
            result.text = text
    SubElement(case, "system-out").text = text


def _tag(verdict: Verdict | None, report: ComparisonReport) -> str | None:
    if verdict is Verdict.SLOWER and report.flag:
        return None
    if verdict in FAILING:
        return "failure"
    if verdict in UNDECIDED:
        return "error"
    return None if verdict else "skipped"


def _facts(row: ComparedRow, report: ComparisonReport) -> Iterator[str]:
    if row.ratio is not None:
        level = f" at {units.confidence(row.confidence)}" if row.confidence else ""
        yield f"ratio {units.ratio(row.ratio, row.ci)}{level}"
    for label, value in ((report.base_label, row.base), (report.head_label, row.head)):
        if value is not None:
            yield f"{label} {units.amount(value, row.unit)}"
    if row.is_rescaled:
        yield f"rescaled from {units.amount(row.raw_head, row.unit)}"
    if row.threshold_percent is not None:
        yield f"threshold {row.threshold}"
    if row.remark:
        yield row.remark
