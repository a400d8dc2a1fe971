"""Each loop on the real runtime: its rows, their observed routes, and its own check."""

import re
import subprocess

import pytest

from sycl_bench.runtime.build.builder import FLAGS
from sycl_bench.runtime.build.module import PACKAGE, PUBLIC_HEADERS
from sycl_bench.runtime.find import default_runtime
from tests.support import ONE_PAIR, failures, route, rows, run
from tools import plants
from tools.command import LEVEL_ZERO_STUB

pytestmark = pytest.mark.device
DIRECT, HANDLER, SCHEDULED, HELD = (False, False), (True, False), (True, True), (False, True)

# The routes that each case's rows take with no_handler on, and with it off.
ROUTES = {
    "kernel-object": (10, {HANDLER}, {HANDLER, SCHEDULED}),
    "memcpy": (8, {DIRECT}, {SCHEDULED}),
    "memset": (8, {DIRECT}, {SCHEDULED}),
    "fill": (8, {SCHEDULED}, {SCHEDULED}),
    "barrier": (8, {DIRECT, SCHEDULED}, {SCHEDULED}),
    "chain": (6, {DIRECT}, {HANDLER, SCHEDULED}),
    "fan-in": (12, {DIRECT}, {HANDLER, SCHEDULED}),
    "cross-queue": (6, {DIRECT}, {HANDLER, SCHEDULED}),
    "large-argument": (12, {DIRECT}, {HANDLER, SCHEDULED}),
    "blocked": (18, {HELD}, {SCHEDULED}),
    "host-task": (12, {DIRECT}, {HANDLER, SCHEDULED}),
    "graph": (14, {DIRECT, None}, {HANDLER}),
    "threads": (32, {DIRECT}, {HANDLER}),
    "cold": (4, {DIRECT}, {HANDLER}),
    "pipeline": (16, {DIRECT}, {SCHEDULED}),
}
FIGURES = {
    "blocked": {"growth_exponent"},
    "cold": {"start_seconds", "queue_seconds"},
    "pipeline": {"end_to_end_seconds", "submit_percent", "overlap_percent"},
}
ONE_SOAK = ("--case=soak", "--flag=no_handler=on,in_order=on,events=off")
SHORT_SOAK = (*ONE_SOAK, "--param=launches=100000")


@pytest.mark.parametrize("case", ROUTES)
def test_a_case_takes_its_known_routes(tmp_path, case):
    found = run(tmp_path, "--case", case)["benchmarks"]
    on, off = ({route(r) for r in found if r["params"]["no_handler"] is v} for v in (True, False))
    assert (len(found), on, off) == ROUTES[case]
    for row in found:
        overlap = {"overlap_percent"} if row["params"].get("threads", 1) > 1 else set()
        assert set(row["extra_info"].get("figures", ())) == FIGURES.get(case, overlap)


@pytest.mark.parametrize("case", sorted(ROUTES.keys() - {"memcpy", "memset", "fill", "graph"}))
def test_a_case_notices_launches_that_never_ran(tmp_path, case):
    few = {"pipeline": "clusters=1", "threads": "threads=2", "blocked": "depth=10"}
    only = ["--flag=no_handler=on,in_order=on", *([f"--param={few[case]}"] if case in few else [])]
    document = run(tmp_path, "--case", case, *only, variables=plants.in_driver("drop"), status=1)
    assert set(failures(document).values()) == {"wrong-result"}
    assert document["benchmarks"] == []


@pytest.mark.parametrize("case", ["floor", "floor-ur", "kernel", "graph", "large-argument"])
def test_a_case_notices_arguments_that_never_arrived(tmp_path, case):
    only = ("--case", case, "--flag=no_handler=on,in_order=on")
    document = run(tmp_path, *only, variables=plants.in_driver("stale"), status=1)
    assert set(failures(document).values()) == {"wrong-result"}
    assert document["benchmarks"] == []


@pytest.mark.parametrize("case", ["memcpy", "memset", "fill"])
def test_a_case_notices_a_byte_that_was_never_written(tmp_path, case):
    planted = plants.in_driver("short", 64)
    document = run(tmp_path, "--case", case, "--flag=in_order=on", variables=planted, status=1)
    assert set(failures(document).values()) == {"wrong-result"}
    assert document["benchmarks"] == []


def test_the_cases_of_the_public_header_take_their_routes_and_are_verified(tmp_path):
    cases = [f"--case={name}" for name in ("idle-wait", "usm", "query", "local-memory")]
    for driver in ((), LEVEL_ZERO_STUB):
        found = run(tmp_path, *cases, *driver)["benchmarks"]
        assert [route(row) for row in found] == [None] * 9 + [HANDLER] * 4
        assert not any("unverified" in row["extra_info"] for row in found)
    (tmp_path / "run.json").unlink()
    one = ("--case=local-memory", "--flag=in_order=on,events=off")
    dropped = run(tmp_path, *one, variables=plants.in_driver("drop"), status=1)
    assert set(failures(dropped).values()) == {"wrong-result"}


@pytest.mark.slow
def test_every_spelling_passes_all_its_arguments(tmp_path):
    spellings = "--param=spelling=nd_range,range,single_task,khr"
    found = rows(
        run(tmp_path, *ONE_PAIR, spellings, "--param=arguments=1,79", "--param=profiling=on")
    )
    assert sorted(route(row) for row in found.values()) == [DIRECT] * 8 + [HANDLER] * 8


def test_a_kernel_derived_from_the_largest_gets_and_checks_its_arguments(tmp_path):
    only = ("--case=kernel-object", "--param=arguments=33", "--flag=no_handler=on,in_order=on")
    assert len(run(tmp_path, *only)["benchmarks"]) == 1
    (tmp_path / "run.json").unlink()
    stale = run(tmp_path, *only, variables=plants.in_driver("stale"), status=1)
    assert set(failures(stale).values()) == {"wrong-result"}


def test_an_argument_past_the_devices_limit_is_skipped(tmp_path):
    only = ("--case=large-argument", "--param=bytes=1024,4096", "--flag=no_handler=on,in_order=on")
    document = run(tmp_path, *only, "--flag=events=off", *LEVEL_ZERO_STUB)
    assert [row["params"]["bytes"] for row in document["benchmarks"]] == [1024]
    (skip,) = document["sycl_bench"]["skipped"]
    assert "2048" in skip["message"]


def test_each_event_call_reaches_the_driver_and_notices_a_launch_that_never_ran(tmp_path):
    expected = {
        "record": "zeCommandListAppendSignalEvent",
        "wait": "zeCommandListAppendWaitOnEvents",
        "query": "zeEventQueryStatus",
    }
    only = ("--case=event", "--flag=in_order=on")
    found = run(tmp_path, *only, *LEVEL_ZERO_STUB)["benchmarks"]
    calls = [row["extra_info"]["driver_calls"][expected[row["params"]["call"]]] for row in found]
    assert calls == [1] * 6
    (tmp_path / "run.json").unlink()
    dropped = run(tmp_path, *only, variables=plants.in_driver("drop"), status=1)
    assert list(failures(dropped).values()) == ["wrong-result"] * 6


def test_native_recording_runs_where_the_driver_has_it(tmp_path):
    native = ("--case=graph", "--param=recording=native")
    found = run(tmp_path, *native, *LEVEL_ZERO_STUB)["benchmarks"]
    replays = [row["extra_info"]["driver_calls"] for row in found[-2:]]
    assert len(found) == 5
    assert all("zeCommandListAppendGraphExt" in calls for calls in replays)
    (tmp_path / "run.json").unlink()
    planted = plants.in_level_zero("drop")
    dropped = run(tmp_path, *native, *LEVEL_ZERO_STUB, variables=planted, status=1)
    assert list(failures(dropped).values()) == ["wrong-result"] * 5
    (tmp_path / "run.json").unlink()
    on_cpu = run(
        tmp_path, "--case=graph", "--param=recording=runtime,native", "--param=stage=finalize"
    )
    assert (len(on_cpu["benchmarks"]), len(on_cpu["sycl_bench"]["skipped"])) == (2, 1)


def test_a_longer_kernel_completes_later(tmp_path):
    found = run(tmp_path, "--case=floor", "--flag=in_order=on", "--param=duration=0,500")
    short, long = (row["extra_info"]["completion"] for row in found["benchmarks"])
    assert long > 5 * short


@pytest.mark.slow
def test_the_real_runtime_does_not_leak(tmp_path):
    (row,) = run(tmp_path, *ONE_SOAK)["benchmarks"]
    assert row["extra_info"]["submissions"] == 1_000_000
    assert row["extra_info"]["figures"]["growth_bytes"] < 1


def test_a_planted_leak_of_64_bytes_is_reported(tmp_path):
    document = run(tmp_path, *SHORT_SOAK, variables=plants.in_driver("leak", 64), status=1)
    (failure,) = document["sycl_bench"]["failures"]
    assert failure["status"] == "leak"
    assert 64 <= float(re.search(r"is ([\d.]+)", failure["message"])[1]) <= 96


def test_growth_that_stops_after_the_timed_launches_is_no_leak(tmp_path):
    (row,) = run(tmp_path, *SHORT_SOAK, variables=plants.in_driver("step", 200_000))["benchmarks"]
    figures = row["extra_info"]["figures"]
    assert figures["growth_bytes"] < 8 and figures["one_off_bytes"] > 7e6
    assert row["extra_info"]["submissions"] == 100_000


def test_the_stub_marks_its_results_and_skips_what_it_cannot_serve(tmp_path):
    document = run(tmp_path, *ONE_PAIR, "--case=memcpy", "--driver=stub")
    assert document["sycl_bench"]["stubbed"] is True
    assert {row["params"]["case"] for row in document["benchmarks"]} == {"kernel"}
    assert {skip["message"] for skip in document["sycl_bench"]["skipped"]} == {
        "the stub driver serves kernel launches only"
    }


def test_the_stub_notices_launches_that_never_reach_it(tmp_path):
    planted = plants.in_driver("drop")
    document = run(tmp_path, *ONE_PAIR, "--driver=stub", variables=planted, status=1)
    assert set(failures(document).values()) == {"wrong-result"}


@pytest.mark.lint
@pytest.mark.parametrize(
    "source",
    [path for path in sorted(PACKAGE.rglob("*.cpp")) if path.parent.name != "kernels"],
    ids=lambda path: path.name,
)
def test_the_source_compiles_without_a_warning(source):
    kernel = ['-DKERNEL_NAME="k"', "-DKERNEL_BYTES=16", "-DKERNEL_PARAMETERS=pointer_at(0),"]
    kernel += ["-DSYCL_BACKEND=opencl", "-DUR_BACKEND=UR_BACKEND_OPENCL"]
    kernel += ["-DTABLE_CALLS=CALL(zeTable)", "-DOTHER_CALLS=CALL(zeOther)"]
    if source.parent.name == "interposer":
        kernel += ["-DABOVE_DRIVER", '-DREAL_LOADER="loader"']
    headers = ["-isystem", default_runtime().include, "-I", PUBLIC_HEADERS]
    command = ["g++", *FLAGS, "-fsyntax-only", *kernel, *headers, source]
    assert subprocess.run(command, capture_output=True, text=True).stderr == ""
