"""The command line over the config: which cases, with which flags and axes."""

from collections.abc import Sequence
from dataclasses import replace

from sycl_bench.errors import UsageError, unknown
from sycl_bench.results import FLAGS
from sycl_bench.suite.cases.catalogue import DEFAULT_CASES, find_case
from sycl_bench.suite.cases.expand import Selection
from sycl_bench.suite.cases.flags import Flags, split_setting
from sycl_bench.suite.cases.settings import Config


def select(
    config: Config, names: Sequence[str], flags: Flags, params: Sequence[str], prefix: str = "--"
) -> list[Selection]:
    """`names` narrows the config's cases; `params` are `NAME=V1,V2`. `prefix` starts an option."""
    selections = list(config.selections)
    if names or not selections:
        cases = [find_case(n, config.catalogue, f"{prefix}case") for n in names or DEFAULT_CASES]
        selections = [
            selection
            for case in cases
            for selection in [s for s in selections if s.case is case] or [Selection(case)]
        ]
    for text in params:
        selections = _with_param(selections, text, f"{prefix}param")
    return [replace(s, flags={**config.flags, **s.flags, **flags}) for s in selections]


def _with_param(selections: list[Selection], text: str, option: str) -> list[Selection]:
    """Set an axis on every case that has it."""
    name, values = split_setting(text, option, "NAME=V1,V2")
    known = dict.fromkeys(axis.name for each in selections for axis in each.case.axes)
    if name in FLAGS:
        raise UsageError(f"{option} {name}: that is a flag; use {option.replace('param', 'flag')}")
    if name not in known:
        raise UsageError(f"{option} {name}: {unknown('axis of the chosen cases', name, known)}")

    def updated(selection: Selection) -> Selection:
        for axis in selection.case.axes:
            if axis.name == name:
                given = axis.parse_all(values.split(","), f"{option} {name}")
                return replace(selection, axes={**selection.axes, name: given})
        return selection

    return [updated(selection) for selection in selections]
