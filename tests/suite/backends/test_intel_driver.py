"""The runtime above Intel's real GPU driver, with no hardware. `make test-driver` runs these."""

import hashlib
import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.results import Driver
from sycl_bench.runtime.find import default_runtime
from sycl_bench.runtime.intel_driver import DRIVER, HOW_TO_FETCH, INTEL_DRIVER
from sycl_bench.suite.backends.intel_driver import FAMILIES, Family, IntelDriver
from sycl_bench.suite.cases.catalogue import CATALOGUE
from sycl_bench.suite.cases.selection import Selection, expand
from sycl_bench.suite.modules import COPY_CODE
from sycl_bench.suite.options import Options
from sycl_bench.suite.protocol import CopyCode
from sycl_bench.suite.workers.starter import WorkerSettings
from sycl_bench.suite.workers.testbed import Testbed as Bed
from tests.support import (
    DIRECT,
    ICPX,
    ONE_PAIR,
    ROOT,
    cli,
    comparisons,
    execute,
    failures,
    needs_icpx,
    rows,
    run,
)
from tools import plants

pytestmark = [
    pytest.mark.device,
    pytest.mark.driver,
    pytest.mark.skipif(not INTEL_DRIVER.complete, reason=HOW_TO_FETCH),
]
INTEL = "--driver=intel"
FETCHED = INTEL_DRIVER.folder / "lib" / DRIVER
COUNT_ONE_ROW = (INTEL, "--metric=instructions", "--only", DIRECT)
SLOWER_DRIVER = "ForcePipeControlPriorToWalker=1"
VALIDATED = {"ZE_ENABLE_VALIDATION_LAYER": "1", "ZE_ENABLE_PARAMETER_VALIDATION": "1"}
PATHS = {
    "bmg": ("level_zero_v2", "immediate"),
    "pvc": ("level_zero", "immediate"),
    "mtl": ("level_zero", "batched"),
}


@pytest.mark.parametrize("gpu", PATHS)
def test_every_loop_is_verified_and_passes_the_loaders_parameter_validation(tmp_path, gpu):
    cases = ("floor", "floor-ur", "kernel", "kernel-object", "memcpy", "memset", "fill", "barrier")
    cases += ("local-memory", "idle-wait", "usm", "query", "chain", "fan-in", "blocked")
    cases += ("host-task", "graph", "threads", "cold", "launcher", "dpctl", "pipeline")
    cases += ("large-argument", "event", "cross-queue")
    chosen = (INTEL, f"--gpu={gpu}", *(f"--case={case}" for case in cases), "--param=depth=10")
    document = run(tmp_path, *chosen, variables=VALIDATED)
    info = document["sycl_bench"]
    assert (info["gpu"], info["adapter"], info["command_lists"]) == (gpu, *PATHS[gpu])
    assert {skip["params"]["case"] for skip in info["skipped"]} == {"pipeline"}
    assert {row["group"] for row in document["benchmarks"]} == set(cases) - {"pipeline"}
    recorded = {each["path"]: each["sha256"] for each in info["libraries"]}
    assert recorded[str(FETCHED.resolve())] == hashlib.sha256(FETCHED.read_bytes()).hexdigest()
    assert any("libze_validation_layer" in path for path in recorded)


def test_the_parameter_validation_rejects_a_planted_bad_call(tmp_path):
    planted = plants.in_level_zero("invalid")
    chosen = (INTEL, "--gpu=pvc", "--case=floor", "--flag=in_order=on")
    assert not failures(run(tmp_path, *chosen, variables=planted))
    done = cli("run", *chosen, variables=planted | VALIDATED, status=1)
    assert "crashed: floor[in_order=on]" in done.stdout


@pytest.mark.parametrize("gpu", FAMILIES)
def test_the_driver_poses_as_each_family(gpu):
    Bed(
        Options(device=IntelDriver.stub_device, driver=Driver.posing_as(gpu)), (), print
    ).launch_one_kernel()


def test_a_driver_that_poses_as_another_gpu_is_refused(monkeypatch, tmp_path):
    (tmp_path / DRIVER).symlink_to(FETCHED)
    monkeypatch.setitem(FAMILIES, "bmg", Family(("11.0",)))
    options = Options(
        device="level_zero:gpu", driver=Driver.posing_as("bmg"), driver_folder=tmp_path
    )
    with pytest.raises(UsageError, match=r"cannot pose as bmg.*IP version 20\.\d.*cache add"):
        Bed(options, (), print)


@pytest.mark.parametrize("gpu", ["bmg", "mtl"])
@pytest.mark.parametrize("fault", ["drop", "stale"])
def test_launches_that_do_not_arrive_whole_fail_their_rows(tmp_path, gpu, fault):
    planted = plants.in_level_zero(fault)
    document = run(tmp_path, INTEL, f"--gpu={gpu}", *ONE_PAIR, variables=planted, status=1)
    assert set(failures(document).values()) == {"wrong-result"}


def test_soak_tells_the_first_adapters_leak_from_a_pool_that_grows_once(tmp_path):
    soak = (INTEL, "--case=soak", "--flag=no_handler=on,events=off")
    leaking = run(tmp_path, *soak, "--gpu=pvc", "--flag=in_order=on", status=1)
    assert list(failures(leaking).values()) == ["leak"]
    once = run(tmp_path, *soak, "--flag=in_order=off", "--param=launches=100000")
    figures = once["benchmarks"][0]["extra_info"]["figures"]
    assert figures["growth_bytes"] < 8 < figures["one_off_bytes"] / 100_000


def test_a_slower_driver_alone_fails_the_instruction_gate():
    done = cli("gate", *COUNT_ONE_ROW, f"--head-env={SLOWER_DRIVER}", "--format=json", status=1)
    assert comparisons(done)[DIRECT]["failed_guards"] == ["driver"]
    first = (*COUNT_ONE_ROW, "--metric=driver", f"--head-env={SLOWER_DRIVER}", "--format=json")
    found = comparisons(cli("gate", *first, status=1))[DIRECT]
    assert (found["metric"], found["verdict"]) == ("driver", "slower")


def test_two_driver_folders_are_gated_against_each_other(tmp_path):
    shutil.copy(FETCHED, tmp_path / DRIVER)
    with (tmp_path / DRIVER).open("ab") as copy:
        copy.write(b"another build")
    saved = tmp_path / "head.json"
    done = cli("gate", *COUNT_ONE_ROW, "--head-driver-dir", tmp_path, "-o", saved)
    assert "identical" not in done.stdout and "with no hardware" in " ".join(done.stdout.split())
    paths = [each["path"] for each in json.loads(saved.read_text())["sycl_bench"]["libraries"]]
    assert str(tmp_path / DRIVER) in paths and str(FETCHED.resolve()) not in paths


def test_a_timed_worker_has_its_own_copy_of_the_drivers_code():
    row = expand([Selection(CATALOGUE["kernel"])]).rows[0]
    testbed = Bed(
        Options(device=IntelDriver.stub_device, driver=Driver.posing_as("bmg")), [row], print
    )
    worker, _ = testbed.starter.start(WorkerSettings())
    try:
        worker.ask(testbed.preparation(row, 1), 60)
        assert worker.ask(CopyCode(str(testbed.library(COPY_CODE))), 60)
        mappings = Path(f"/proc/{worker._process.pid}/smaps").read_text()
    finally:
        worker.stop(gently=False)
    code = re.search(rf"r-xp [^\n]*{DRIVER}.*?Anonymous: +(\d+) kB", mappings, re.DOTALL)
    assert int(code[1]) > 500


def test_a_sweep_follows_the_drivers_count():
    runtime = default_runtime().prefix
    chosen = (INTEL, "--metric=driver", "--only", DIRECT, "--format=json")
    document = json.loads(cli("sweep", runtime, runtime, *chosen).stdout)
    before, after = next(row for row in document["series"] if row["name"] == DIRECT)["values"]
    assert (document["metric"], document["gpu"]) == ("driver", "bmg")
    assert before == pytest.approx(after, rel=0.005) and before > 5000


def test_saved_counts_of_two_families_do_not_compare(tmp_path):
    for gpu in ("pvc", "mtl"):
        (tmp_path / gpu).mkdir()
        counts = rows(run(tmp_path / gpu, *COUNT_ONE_ROW, f"--gpu={gpu}"))[DIRECT]
        assert counts["extra_info"]["counts"]["driver"] > 5000
    files = (tmp_path / gpu / "run.json" for gpu in ("pvc", "mtl"))
    found = comparisons(cli("gate", *files, "--format=json", status=3))
    assert found[DIRECT]["verdict"] == "not-comparable"


def test_every_command_runs_on_it_and_says_that_no_hardware_ran(tmp_path):
    chosen = (INTEL, "--gpu=lnl", *ONE_PAIR)
    outputs = [
        cli("run", *chosen, "--processes=2", "-o", tmp_path / "run.json"),
        cli("compare", tmp_path / "run.json", tmp_path / "run.json"),
        cli("gate", *chosen, "--threshold=100", "--min-pairs=3"),
        cli("tune", *chosen, "--param=spelling=nd_range"),
        cli("trace", INTEL, "--gpu=lnl", "--param=batch=5", "-o", tmp_path / "trace.json"),
        cli("doctor", INTEL, "--gpu=lnl"),
    ]
    (tmp_path / "brief.toml").write_text("processes = 1\nrounds = 2")
    options = ("--sycl-driver=intel", "--sycl-gpu=lnl", "--sycl-config=brief.toml")
    command = [sys.executable, "-m", "pytest", "--pyargs", "sycl_bench.benchmarks", *options]
    for done in (*outputs, execute(command, cwd=tmp_path)):
        said = " ".join(done.stdout.split())
        assert "lnl" in said and "with no hardware" in said and "on a stub" not in said
    assert "posing as lnl" in cli("history", tmp_path).stdout
    cli("report", tmp_path / "run.json", "-o", tmp_path / "run.html")
    assert "posing as lnl, with no hardware" in (tmp_path / "run.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--head-env=ProductFamilyOverride=pvc"], "unset ProductFamilyOverride"),
        (["--head-env=NEO_L0_ProductFamilyOverride=pvc"], "unset NEO_L0_ProductFamilyOverride"),
        (["--head-driver-dir=."], "cannot pose as bmg with no hardware: it gave no device"),
    ],
)
def test_whatever_would_defeat_the_mode_is_refused(tmp_path, arguments, said):
    (tmp_path / DRIVER).write_text("not a library")
    assert said in cli("gate", INTEL, *ONE_PAIR, *arguments, cwd=tmp_path, status=2).stderr


def test_a_settings_file_that_the_driver_would_obey_is_refused(tmp_path):
    (tmp_path / "igdrcl.config").touch()
    assert "igdrcl.config in place of" in cli("run", INTEL, cwd=tmp_path, status=2).stderr


def test_without_fp64_the_cause_is_named_and_the_examples_still_run():
    on_arc = ("profile", INTEL, "--gpu=dg2", "--no-measure-costs", "--", sys.executable)
    assert "sweeps" in cli(*on_arc, ROOT / "examples/jacobi.py").stdout
    code = f"""
import dpctl, sycl_bench
try:
    kernel = sycl_bench.Kernel.from_spirv({str(ROOT / "examples/relax.spv")!r}, "relax")
    kernel.prepare(dpctl.SyclQueue(), (8, 8))
except sycl_bench.SpirvError as error:
    print(error)
"""
    assert "uses float64" in cli(*on_arc, "-c", code).stdout


@pytest.fixture(scope="module")
def start_up(tmp_path_factory):
    program = tmp_path_factory.mktemp("program") / "start_up"
    source = Path(__file__).with_name("programs") / "start_up.cpp"
    lib = Path(ICPX).parents[1] / "lib"
    execute([ICPX, "-fsycl", "-O1", "-w", source, f"-Wl,-rpath,{lib}", "-o", program])
    return program


@needs_icpx
@pytest.mark.optional
@pytest.mark.parametrize(
    "driver", [["--driver=stub"], *([INTEL, f"--gpu={gpu}"] for gpu in PATHS)], ids=" ".join
)
def test_a_real_program_gets_what_the_device_advertises(start_up, driver):
    done = cli("profile", *driver, "--no-measure-costs", "--", start_up)
    assert done.stdout.split() == ["virtual-memory", "ok", "device-global", "ok", "end", "ok"]
