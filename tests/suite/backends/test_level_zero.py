"""The real runtime and both of its Level Zero adapters, on the stub."""

import json
import os
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from sycl_bench.results import Driver
from sycl_bench.runtime import cpus
from sycl_bench.runtime.find import default_runtime
from sycl_bench.suite.backends.level_zero import LevelZero
from sycl_bench.suite.cases.catalogue import CATALOGUE
from sycl_bench.suite.cases.selection import Selection, expand
from sycl_bench.suite.options import Options
from sycl_bench.suite.workers.starter import Pinning, WorkerSettings
from sycl_bench.suite.workers.testbed import Testbed as Bed
from tests.support import (
    DIRECT,
    HANDLER,
    ONE_PAIR,
    ROOT,
    cli,
    comparisons,
    execute,
    failures,
    route,
    rows,
    run,
)
from tools import plants
from tools.command import ADAPTERS
from tools.command import LEVEL_ZERO_STUB as STUB

pytestmark = pytest.mark.device
each_adapter = pytest.mark.parametrize("adapter", ADAPTERS)
needs_valgrind = pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
ONE_ROW = ("--flag=no_handler=on,in_order=on,events=off",)
SCHEDULED = HANDLER.replace("bypass=on", "bypass=off")
VERIFIED = ("floor", "floor-ur", "kernel", "fill")


@each_adapter
@pytest.mark.slow
def test_every_kind_of_case_is_verified_and_only_computation_is_skipped(tmp_path, adapter):
    cases = (*VERIFIED, "kernel-object", "memcpy", "memset", "barrier", "chain", "blocked")
    cases += ("host-task", "graph", "threads", "cold", "pipeline", "launcher", "dpctl", "dpnp")
    chosen = (f"--case={case}" for case in cases)
    document = run(tmp_path, *STUB, *chosen, "--param=depth=10", variables=ADAPTERS[adapter])
    info = document["sycl_bench"]
    assert (info["backend"], info["adapter"], info["stubbed"]) == ("level_zero", adapter, True)
    assert (info["device"], info["driver"]) == ("Stub Battlemage GPU", "1.15.39122")
    assert {skip["params"]["case"] for skip in info["skipped"]} == {"pipeline", "dpnp"}
    found = document["benchmarks"]
    assert {row["group"] for row in found} == set(cases) - {"pipeline", "dpnp"}
    assert not any("expected_route" in row["extra_info"] for row in found)
    assert {route(row) for row in found if row["group"] == "fill"} == {(True, False)}
    assert rows(document)[DIRECT]["extra_info"]["pinned"] is True


def test_the_table_is_marked_and_says_what_each_layer_adds():
    floors = ("--case=floor", "--case=floor-ur", "--processes=2", "--rounds=2")
    text = " ".join(cli("run", *STUB, *ONE_PAIR, *floors).stdout.split())
    for said in ("STUB", "raw Level Zero", "the Unified Runtime adds", "not what a GPU would show"):
        assert said in text


@each_adapter
@pytest.mark.parametrize(
    ("fault", "status", "cases"),
    [
        ("drop", "wrong-result", VERIFIED),
        ("stale", "wrong-result", VERIFIED),
        ("crash", "crashed", ["kernel"]),
        ("hang", "timeout", ["kernel"]),
    ],
)
def test_a_planted_fault_fails_its_rows(tmp_path, adapter, fault, status, cases):
    planted = plants.in_level_zero(fault) | ADAPTERS[adapter]
    chosen = (*ONE_ROW, *(f"--case={case}" for case in cases), "--timeout=2")
    document = run(tmp_path, *STUB, *chosen, variables=planted, status=1)
    assert list(failures(document).values()) == [status] * len(cases)


def test_a_call_that_the_stub_lacks_is_named_and_is_no_regression(tmp_path):
    planted = plants.in_level_zero("unknown")
    document = run(tmp_path, *STUB, *ONE_PAIR, variables=planted, status=1)
    assert "does not support zeMemGetIpcHandle" in document["sycl_bench"]["failures"][0]["message"]
    done = cli("gate", *STUB, *ONE_PAIR, *plants.as_head_env(planted), status=3)
    assert "zeMemGetIpcHandle" in done.stdout


def test_two_adapters_meet_in_a_live_gate_and_not_in_saved_files(tmp_path):
    sides = ("--base-env=SYCL_UR_USE_LEVEL_ZERO_V2=0", "--head-env=SYCL_UR_USE_LEVEL_ZERO_V2=1")
    done = cli("gate", *STUB, *ONE_PAIR, *sides, "--threshold=300", "--rounds=3", "--format=json")
    assert "level_zero in base, level_zero_v2 in head" in done.stdout
    files = (ROOT / f"configs/baseline-{adapter}.json" for adapter in ADAPTERS)
    saved = comparisons(cli("gate", *files, "--format=json", status=3))
    assert saved[DIRECT]["verdict"] == "not-comparable"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((*STUB, "--head-env=OPENCL_LAYERS=/a/layer.so"), "the device is not on OpenCL"),
        (("--head-env=SYCL_UR_USE_LEVEL_ZERO_V2=0",), "the device is not on Level Zero"),
    ],
)
def test_a_sides_variable_for_the_other_backend_is_refused(arguments, said):
    assert said in cli("gate", *ONE_PAIR, *arguments, status=2).stderr


@needs_valgrind
@pytest.mark.parametrize(
    ("adapter", "row", "guards"),
    [("level_zero_v2", DIRECT, set()), ("level_zero", SCHEDULED, {"runtime_libc"})],
)
@pytest.mark.slow
def test_counts_show_what_got_dearer_since_2026_0(adapter, row, guards):
    counted = ("--metric=instructions", "--base-runtime=2026.0.0", "--only", row)
    done = cli("gate", *STUB, *counted, "--format=json", variables=ADAPTERS[adapter], status=1)
    found = comparisons(done)[row]
    assert found["verdict"] == "slower" and guards <= set(found["failed_guards"])


@pytest.mark.parametrize("v2", "01")
def test_a_trace_lines_the_stubs_own_clock_up_with_the_hosts(tmp_path, monkeypatch, v2):
    monkeypatch.setenv("SYCL_UR_USE_LEVEL_ZERO_V2", v2)
    cli("trace", *STUB, "--flag=in_order=on", "--param=batch=5", "-o", tmp_path / "trace.json")
    trace = json.loads((tmp_path / "trace.json").read_text())
    executions = [event["ts"] for event in trace["traceEvents"] if event.get("cat") == "execute"]
    assert len(executions) == 15 and trace["otherData"]["stubbed"]
    assert all(event.get("dur", 0) >= 0 for event in trace["traceEvents"])
    assert all(0 <= microseconds < 1e6 for microseconds in executions)  # its clock is 3 s ahead


def test_tune_and_pytest_run_on_it_and_say_so(tmp_path):
    small = ("--case=kernel", "--param=spelling=nd_range", "--flag=events=off,in_order=on")
    found = json.loads(cli("tune", *STUB, *small, "--format=json").stdout)
    assert found["stubbed"] and found["best"]["params"]["scheduler_bypass"]

    (tmp_path / "brief.toml").write_text("processes = 1\nrounds = 2")
    options = ("--sycl-device=level_zero:gpu", "--sycl-driver=stub", "--sycl-config=brief.toml")
    command = [sys.executable, "-m", "pytest", "--pyargs", "sycl_bench.benchmarks", *options]
    said = execute(command, cwd=tmp_path).stdout
    assert "14 passed" in said and "Measured on a stub driver" in said


@pytest.mark.parametrize("device", [STUB, ("--driver=stub",)], ids=["Level Zero", "OpenCL"])
def test_a_gate_says_when_the_sides_make_different_driver_calls(device):
    brief = ("--case=kernel", "--flag=in_order=on,scheduler_bypass=on", "--threshold=300")
    brief += ("--min-pairs=2", "--rounds=2")
    events = cli("gate", *device, *brief, "--base-flag=events=on", "--head-flag=events=off")
    assert re.search(r"different driver calls \([^)]*an event", " ".join(events.stdout.split()))
    routes = ("--base-flag=no_handler=off", "--head-flag=no_handler=on")
    assert "driver calls" not in " ".join(cli("gate", *device, *brief, *routes).stdout.split())


def test_a_thread_that_starts_later_does_not_inherit_the_submitting_threads_pin():
    row = expand([Selection(CATALOGUE["host-task"])]).rows[0]
    testbed = Bed(Options(device="level_zero:gpu", driver=Driver(stubbed=True)), [row], print)
    worker, _ = testbed.starter.start(WorkerSettings(pinning=Pinning.THREAD, cpu=testbed.cpus[0]))
    try:
        worker.ask(testbed.preparation(row, 1), 60)  # this starts the threads for host tasks
        main, *later = sorted(
            int(each.name) for each in Path(f"/proc/{worker._process.pid}/task").iterdir()
        )
        assert os.sched_getaffinity(main) == {testbed.cpus[0]}
        assert later and all(os.sched_getaffinity(each) == set(cpus.allowed()) for each in later)
    finally:
        worker.stop(gently=False)


def test_the_stub_serves_a_runtime_whose_adapters_are_linked_into_libsycl(tmp_path):
    runtime = default_runtime()
    (tmp_path / "lib").mkdir()
    adapters = (path.read_bytes() for path in runtime.lib.glob("libur_adapter_level_zero*.so"))
    (tmp_path / "lib/libsycl.so").write_bytes(b"".join(adapters))
    calls = dict(LevelZero().stub(replace(runtime, prefix=tmp_path)).defines)
    assert "CALL(zeGetGlobalProcAddrTable)" in calls["TABLE_CALLS"]
    assert "CALL(zeImageCreate)" in calls["OTHER_CALLS"]
