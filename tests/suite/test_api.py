"""The case `api` and `sycl-bench routes`, on the real runtime and against its headers."""

import json
import re
from pathlib import Path

import pytest

from sycl_bench.cli.options import Request
from sycl_bench.results import Route
from sycl_bench.runtime.find import default_runtime
from sycl_bench.suite.cases.api import CALLS
from sycl_bench.suite.routes import ObservedCall, RouteTable
from tests.support import ICPX, cli, comparisons, needs_icpx
from tools import plants
from tools.command import LEVEL_ZERO_STUB

DIRECT, HANDLER, SCHEDULED = Route(False, False), Route(True, False), Route(True, True)
BRIEF = ("--processes=1", "--rounds=1")
FREE_FUNCTION = "oneapi::nd_launch/free-function"

WITHOUT_A_ROW = {
    "needs an image or a semaphore of another API": r"queue\.ext_oneapi_(copy|\w+_semaphore)",
    "the runtime draws no graph for it, so its route cannot be observed": r".*update_host",
    "is timed with each allocation that it frees": r"oneapi::async_free",
    "is private": r".*(_impl|_free_submit|_free_config_submit)"
    r"|queue\.(submit_with_event|memcpy(To|From)DeviceGlobal)",
    "submits nothing": r"queue\.ext_oneapi_get_last_event"
    r"|oneapi::(get_kernel_info|memory_pool|(begin|end)_recording)",
}


def submitting_functions(include):
    """The queue's members that return an event, and the free functions that take a queue first."""

    def code(path):
        return re.sub(r"//.*|/\*[\s\S]*?\*/", "", path.read_text())

    members = re.findall(r"\bevent>?\s+(\w+)\(", code(include / "queue.hpp"))
    found = {f"queue.{name}" for name in members}
    for prefix, folder in (("oneapi", "ext/oneapi"), ("khr", "khr")):
        for path in (include / folder).rglob("*.hpp"):
            pattern = (
                r"\b(?:void|event|\w+_t<[^;{}()]*>)[\s*]+(\w+)\(\s*(?:const )?(?:sycl::)?queue\b"
            )
            found |= {f"{prefix}::{name}" for name in re.findall(pattern, code(path))}
    return found


def routes(*options, **how):
    return json.loads(cli("routes", *BRIEF, "--format=json", *options, **how).stdout)


def observed(document):
    return {(each["call"], each["in_order"]): Route(**each["route"]) for each in document["calls"]}


@pytest.mark.device
def test_every_submitting_function_in_the_headers_has_a_row_or_a_reason():
    found = submitting_functions(default_runtime().include / "sycl")
    listed = {name.partition("/")[0] for name in CALLS}
    excused = re.compile("|".join(WITHOUT_A_ROW.values()))
    assert {name for name in found - listed if not excused.fullmatch(name)} == set()
    assert listed - found == set()


def test_a_twin_does_the_same_faster_by_a_better_route_and_keeps_the_event():
    def twins(calls):
        table = RouteTable(None, [ObservedCall(CALLS[name], True, *rest) for name, *rest in calls])
        found = {each.call.name: table.twin_of(each) for each in table.calls}
        return {name: twin.call.name for name, twin in found.items() if twin}

    eventless, copy = ("oneapi::memcpy", DIRECT, 1), ("oneapi::copy", SCHEDULED, 3)
    in_group, other_work = ("queue.submit/memcpy", SCHEDULED, 3), ("queue.memset", DIRECT, 1)
    assert twins([eventless, copy, in_group, other_work]) == {"oneapi::copy": "oneapi::memcpy"}
    assert twins([eventless, copy, ("queue.copy", DIRECT, 2)]) == {"oneapi::copy": "queue.copy"}
    assert twins([copy, ("queue.copy", DIRECT, 4)]) == {}


@pytest.mark.device
@pytest.mark.slow
def test_the_table_has_each_calls_route_and_twin_or_why_it_was_skipped():
    document = routes()
    found = observed(document)
    skipped = {(each["call"], each["in_order"]) for each in document["skipped"]}
    assert found.keys() | skipped == {(call, order) for call in CALLS for order in (True, False)}
    assert ("oneapi::async_malloc", True) in skipped and len(skipped) <= 6
    names = ("queue.copy", "oneapi::copy", FREE_FUNCTION)
    assert [found[name, False] for name in names] == [DIRECT, SCHEDULED, HANDLER]
    twins = {each["call"]: each["faster_call"] for each in document["calls"]}
    assert twins["queue.copy"] is None and any(twins.values())


@pytest.mark.device
@pytest.mark.slow
@pytest.mark.parametrize("stub", [["--driver=stub"], LEVEL_ZERO_STUB])
def test_a_stub_serves_sixty_calls(stub):
    assert len(routes("--flag=in_order=on", *stub)["calls"]) >= 60


@pytest.mark.device
@pytest.mark.slow
def test_each_launch_notices_that_it_never_ran():
    names = [name for name, call in CALLS.items() if call.group.startswith("Launch")][::8]
    names += ["queue.parallel_for/reduction", "queue.ext_oneapi_fill2d"]
    chosen = ("--flag=in_order=on", f"--param=call={','.join(names)}")
    document = routes(*chosen, variables=plants.in_driver("drop"), status=1)
    assert document["calls"] == [] and len(document["failures"]) == len(names)


@pytest.mark.device
@pytest.mark.slow
def test_a_gate_and_a_sweep_on_routes_show_what_was_lost_and_gained(tmp_path):
    barrier, kept = "queue.ext_oneapi_submit_barrier", "queue.parallel_for"
    rows = ("--case=api", "--flag=in_order=on", f"--param=call={FREE_FUNCTION},{barrier},{kept}")
    options = (*rows, "--metric=route", "--format=json")
    done = cli("gate", "--base-runtime=2026.0.0", *options, status=1)
    verdicts = {
        name.partition("call=")[2][:-1]: c["verdict"] for name, c in comparisons(done).items()
    }
    assert verdicts == {FREE_FUNCTION: "failed", barrier: "faster", kept: "same"}

    done = cli("sweep", "2026.0.0", default_runtime().prefix, *options, "-o", tmp_path / "runs")
    series = {each["params"]["call"]: each for each in json.loads(done.stdout)["series"]}
    assert [Route(**route) for route in series[FREE_FUNCTION]["routes"]] == [DIRECT, HANDLER]
    assert [len(series[name]["steps"]) for name in (FREE_FUNCTION, barrier, kept)] == [1, 1, 0]

    cli("report", tmp_path / "runs", "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert re.findall(r'<tr data-kind="(lost|gained|same)"', page) == ["lost", "gained", "same"]


@pytest.mark.device
@pytest.mark.slow
def test_a_barrier_that_the_runtime_drops_has_no_route_to_lose():
    barrier = "queue.ext_oneapi_submit_barrier"
    rows = f"--param=call={barrier},oneapi::barrier"
    document = routes("--runtime=2025.3.3", rows)
    assert [(each["call"], each["in_order"]) for each in document["skipped"]] == [(barrier, True)]
    assert not any(each["faster_call"] for each in document["calls"])
    cli("gate", "--base-runtime=2025.3.3", "--head-runtime=2026.0.0", "--metric=route", rows)


@pytest.mark.device
@pytest.mark.slow
@needs_icpx
def test_routes_agree_with_a_sycl_compilers():
    path = {"PATH": f"{ICPX.rpartition('/')[0]}:/usr/bin:/bin"}
    real = observed(routes(f"--compiler={ICPX}", variables=path))
    ours = observed(routes("--runtime=2025.3.3"))
    assert len(ours) > 200 and ours.items() <= real.items()


@pytest.mark.device
def test_a_call_that_submits_nothing_has_no_route_and_pairs_with_an_older_file(tmp_path):
    new, old = tmp_path / "new.json", tmp_path / "old.json"
    assert "no submission" in cli("run", *BRIEF, "--case=idle-wait", "-o", new).stdout
    document = json.loads(new.read_text())
    for row in document["benchmarks"]:
        assert row["extra_info"]["route"] is None
        row["extra_info"]["route"] = {"handler": False, "scheduler": False}
    old.write_text(json.dumps(document))
    cli("gate", "--case=idle-wait", "--metric=route", status=3)

    def verdicts(base):
        found = comparisons(cli("compare", base, new, "--format=json"))
        return {name: each["verdict"] for name, each in found.items()}

    assert verdicts(old) == verdicts(new)


def test_routes_are_judged_on_every_call_unless_cases_are_chosen():
    def cases(**options):
        return {row.case.name for row in Request(metric="route", **options).whole.rows}

    assert cases() == {"api"}
    assert "api" not in cases(case=["kernel"]) | cases(config=Path("quick"))


@pytest.mark.device
@pytest.mark.slow
def test_a_narrowed_table_says_what_it_left_out():
    done = cli("routes", *BRIEF, "--format=json", "--only=oneapi::copy", "--flag=no_handler=on")
    document = json.loads(done.stdout)
    assert {each["call"] for each in document["calls"]} == {"oneapi::copy"}
    assert "queue.copy" in document["twins_not_sought"] and "no_handler" in done.stderr
    assert cli("routes", "--only=oneapi::async_malloc").stdout.startswith("Nothing was measured")
