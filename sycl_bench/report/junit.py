"""A comparison as JUnit XML, with a test case for each row."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sycl_bench.errors import Exit
from sycl_bench.judge.verdicts import FAILING, UNDECIDED, Verdict
from sycl_bench.report import units
from sycl_bench.report.account import Account, Entry, word
from sycl_bench.text import printable

_SUITE = "sycl-bench"
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def as_junit(account: Account) -> str:
    suite = Element("testsuite", name=_SUITE, time="0")
    for entry in account.entries:
        _add_row(suite, entry, account)
    summary = printable(account.headline)
    notes = "\n".join([summary, *map(printable, account.notes)])
    if account.status is Exit.UNDECIDED and suite.find("*/error") is None:
        # No row is at fault, as when a shard is absent, and yet the report must not be green.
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


def _add_row(suite: Element, entry: Entry, account: Account) -> None:
    case = _add_case(suite, printable(entry.name))
    message = printable(f"{word(entry.verdict)}: {'; '.join(_facts(entry, account))}")
    text = "\n".join([message, *map(printable, entry.details)])
    if tag := _tag(entry.verdict, account):
        result = SubElement(case, tag, message=message)
        if entry.verdict:
            result.set("type", entry.verdict)
            result.text = text
    SubElement(case, "system-out").text = text


def _tag(verdict: Verdict | None, account: Account) -> str | None:
    if verdict is Verdict.SLOWER and account.flag:
        return None
    if verdict in FAILING:
        return "failure"
    if verdict in UNDECIDED:
        return "error"
    return None if verdict else "skipped"


def _facts(entry: Entry, account: Account) -> Iterator[str]:
    if entry.ratio is not None:
        level = f" at {units.confidence(entry.confidence)}" if entry.confidence else ""
        yield f"ratio {units.ratio(entry.ratio, entry.ci)}{level}"
    for label, value in ((account.base_label, entry.base), (account.head_label, entry.head)):
        if value is not None:
            yield f"{label} {units.amount(value, entry.unit)}"
    if entry.is_rescaled:
        yield f"rescaled from {units.amount(entry.raw_head, entry.unit)}"
    if entry.threshold_percent is not None:
        yield f"threshold {entry.threshold}"
    if entry.remark:
        yield entry.remark
