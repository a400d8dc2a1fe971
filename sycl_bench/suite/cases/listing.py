"""The cases that a run would measure, as text."""

from collections.abc import Iterator, Mapping

from sycl_bench.report.layout import paragraph
from sycl_bench.results import spell
from sycl_bench.suite.cases.case import Axis, Case
from sycl_bench.suite.cases.selection import Expansion

_MOST_VALUES = 20


def render_listing(expansion: Expansion, catalogue: Mapping[str, Case]) -> str:
    chosen = dict.fromkeys(row.case for row in expansion.rows)
    chosen |= dict.fromkeys(row.case for row, _ in expansion.ruled_out)
    blocks = ["\n".join(_block(case, expansion)) for case in chosen]
    others = ", ".join(name for name, case in catalogue.items() if case not in chosen)
    ending = f"{len(expansion.rows)} rows." + (f" Other cases: {others}." if others else "")
    return "\n\n".join([*blocks, paragraph(ending)])


def _values(axis: Axis) -> str:
    if len(axis.default) > _MOST_VALUES and axis.default == axis.allowed:
        return f"all {len(axis.default)} by default"
    return f"{axis.bounds}; default {','.join(map(spell, axis.default))}"


def _block(case: Case, expansion: Expansion) -> Iterator[str]:
    yield paragraph(f"{case.name}: {case.summary}")
    rows = [row for row in expansion.rows if row.case is case]
    yield from (f"  {row.name}" for row in rows)
    remarks = [f"--param {axis.name}: {axis.help} ({_values(axis)})" for axis in case.axes]
    for flag, rule in case.inapplicable.items():
        remarks.append(f"{flag} does not apply: {rule.text}")
    for rule in case.ruled_out:
        if any(row.case is case and why == rule.text for row, why in expansion.ruled_out):
            setting = ", ".join(f"{name}={spell(value)}" for name, value in rule.when.items())
            remarks.append(f"left out, {setting}: {rule.text}")
    for rule in case.notes:
        if any(row.note == rule.text for row in rows):
            setting = ", ".join(f"{name}={spell(value)}" for name, value in rule.when.items())
            remarks.append(f"{setting or 'each row'}: {rule.text}")
    yield from (paragraph(remark, "    ") for remark in remarks)
