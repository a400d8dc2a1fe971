"""The cases that a run would measure, as text."""

from collections.abc import Iterator, Mapping

from sycl_bench.cases.expand import Expansion
from sycl_bench.cases.spec import Spec
from sycl_bench.model import spell
from sycl_bench.report.layout import paragraph


def render_listing(expansion: Expansion, catalogue: Mapping[str, Spec]) -> str:
    chosen = dict.fromkeys(case.spec for case in expansion.cases)
    chosen |= dict.fromkeys(case.spec for case, _ in expansion.ruled_out)
    blocks = ["\n".join(_block(spec, expansion)) for spec in chosen]
    others = ", ".join(name for name, spec in catalogue.items() if spec not in chosen)
    ending = f"{len(expansion.cases)} rows." + (f" Other cases: {others}." if others else "")
    return "\n\n".join([*blocks, paragraph(ending)])


def _block(spec: Spec, expansion: Expansion) -> Iterator[str]:
    yield paragraph(f"{spec.name}: {spec.summary}")
    cases = [case for case in expansion.cases if case.spec is spec]
    yield from (f"  {case.name}" for case in cases)
    remarks = [
        f"--param {axis.name}: {axis.help} ({axis.bounds}; "
        f"default {','.join(map(spell, axis.default))})"
        for axis in spec.axes
    ]
    for flag, rule in spec.moot.items():
        remarks.append(f"{flag} does not apply: {rule.text}")
    for rule in spec.ruled_out:
        if any(case.spec is spec and why == rule.text for case, why in expansion.ruled_out):
            setting = ", ".join(f"{name}={spell(value)}" for name, value in rule.when.items())
            remarks.append(f"left out, {setting}: {rule.text}")
    for rule in spec.notes:
        if any(case.note == rule.text for case in cases):
            setting = ", ".join(f"{name}={spell(value)}" for name, value in rule.when.items())
            remarks.append(f"{setting or 'each row'}: {rule.text}")
    yield from (paragraph(remark, "    ") for remark in remarks)
