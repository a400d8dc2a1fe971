"""The case `api`: every way to put work on a queue, as the tables in native/api list them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sycl_bench.results import FLAGS, Params
from sycl_bench.results.identity import API
from sycl_bench.runtime.build.module import Module
from sycl_bench.suite.backends.backend import Feature
from sycl_bench.suite.cases.case import BATCH, Axis, Case, Effort, Expected, Job, Need, Rule
from sycl_bench.suite.modules import SOURCES, counting_module

_LINE = re.compile(r'^ *(GROUP|CALL)\("([^"]+)", (\w*)', re.MULTILINE)
_NEEDS = {
    "launched": (),
    "ran_on_host": (),
    "ran_by_driver": (Feature.HOST_FUNCTIONS,),
    "replayed": (Feature.GRAPHS,),
    "stamped": (Feature.TIMESTAMPS,),
    "summed": (Feature.COMPUTATION,),
    "wrote_by_kernel": (Feature.COMPUTATION,),
}
"""What a group needs of a driver, by the name of its check. Any other needs commands."""
_RETURNS_EVENT = re.compile(r"queue\.|.*::submit_")
_DIFFERENCES = {
    "free-function": "its twin takes a lambda, which can call the function but does not inherit "
    "its kernel properties",
    "fill": "its twin sets bytes, so it serves only a pattern whose bytes are all equal",
    "submit/accessor": "its twin takes USM, so you must order the kernels yourself",
    "work-group-memory": "its twin's kernel gets untyped memory from get_work_group_scratch_memory",
}
"""How a call whose name has one of these differs from the others of its group."""


@dataclass(frozen=True)
class ApiCall:
    name: str
    group: str
    """What it does. The calls of a group can stand in for each other."""
    module: Module
    needs: tuple[Feature, ...]

    @property
    def function(self) -> str:
        """Without its namespace and its variant."""
        return re.split(r"\.|::", self.name.partition("/")[0])[-1]

    @property
    def returns_event(self) -> bool:
        return bool(_RETURNS_EVENT.match(self.name))

    @property
    def difference(self) -> str:
        return next((text for part, text in _DIFFERENCES.items() if part in self.name), "")


def _listed_in(table: str) -> Iterator[ApiCall]:
    module = counting_module(SOURCES / "api" / f"{table}.cpp")
    group, check = "", ""
    for macro, text, word in _LINE.findall(module.source.read_text()):
        if macro == "GROUP":
            group, check = text, word
        else:
            yield ApiCall(text, group, module, _NEEDS.get(check, (Feature.COMMANDS,)))


CALLS = {call.name: call for table in ("launches", "commands") for call in _listed_in(table)}


def _job(params: Params) -> Job:
    call = CALLS[str(params["call"])]
    return Job((call.module,), options={"profiling": Feature.TIMESTAMPS in call.needs})


API_CASE = Case(
    API,
    "every way to put work on a queue; `sycl-bench routes` shows them as one table",
    _job,
    axes=(BATCH, Axis("call", "the call", tuple(CALLS), tuple(CALLS), sets_work=True)),
    inapplicable={flag: Rule("the call decides it") for flag in FLAGS if flag != "in_order"},
    routes=(Expected(None),),
    needs=tuple(Need(need, {"call": call.name}) for call in CALLS.values() for need in call.needs),
    direct_command=None,
    effort=Effort(most_rounds=10),
)
