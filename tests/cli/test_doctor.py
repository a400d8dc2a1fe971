import platform

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.runtime.find import check_platform
from tests.support import BRIEF, ONE_PAIR, cli
from tools import plants


def test_another_processor_is_named_as_the_cause(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    with pytest.raises(UsageError, match=r"unsupported platform .* aarch64"):
        check_platform()


@pytest.mark.device
def test_a_healthy_machine_runs_a_kernel():
    said = cli("doctor").stdout
    assert "ran a kernel" in said and "Level Zero GPU" in said
    assert "adapter level_zero_v2; the stub took a launch" in said


@pytest.mark.device
def test_a_device_that_takes_no_spirv_is_refused_before_any_row():
    done = cli("run", variables=plants.in_driver("no-spirv"), status=2)
    assert "takes no SPIR-V" in done.stderr and "Observing" not in done.stderr


@pytest.mark.device
@pytest.mark.parametrize("command", ["doctor", "run"])
@pytest.mark.parametrize(
    ("arguments", "variables", "said"),
    [
        ([], {"CXX": "absent++"}, "no C++ compiler: cannot run absent++; install g++"),
        (["--device=level_zero:gpu:9"], {}, "no SYCL device matches level_zero:gpu:9; found: "),
        (["--device=nonsense"], {}, "no SYCL device matches nonsense"),
        ([], {"ONEAPI_DEVICE_SELECTOR": "hip:gpu"}, "ONEAPI_DEVICE_SELECTOR=hip:gpu limits"),
        (["--runtime=latest"], {}, "neither a folder nor a version"),
        (["--runtime=2024.2.1"], {}, "too old"),
        (["--runtime=/"], {}, "lib/libsycl.so is missing"),
    ],
)
def test_what_is_missing_is_named_with_its_remedy(command, arguments, variables, said):
    done = cli(command, *arguments, variables=variables, status=2)
    assert said in done.stdout + done.stderr


@pytest.mark.device
def test_a_runtime_without_headers_is_named(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libsycl.so").touch()
    assert "no SYCL headers" in cli("run", "--runtime", tmp_path, status=2).stderr


@pytest.mark.device
def test_the_users_own_selector_and_drivers_are_kept():
    variables = {"ONEAPI_DEVICE_SELECTOR": "opencl:*", "OCL_ICD_FILENAMES": "/absent/libmine.so"}
    assert "direct, bypass" in cli("run", *BRIEF, *ONE_PAIR, variables=variables).stdout


@pytest.mark.device
def test_a_named_cpu_driver_that_does_not_load_is_the_stated_cause(tmp_path):
    driver = tmp_path / "libintelocl.so"
    driver.write_text("not a library")
    done = cli("run", *BRIEF, *ONE_PAIR, variables={"OCL_ICD_FILENAMES": str(driver)}, status=2)
    assert f"{driver} in OCL_ICD_FILENAMES did not load" in done.stderr


@pytest.mark.device
def test_numba_dpex_without_its_environment_names_the_command(tmp_path):
    done = cli("run", "--case=numba-dpex", variables={"SYCL_BENCH_CACHE": str(tmp_path)}, status=2)
    assert "sycl-bench cache add numba-dpex" in done.stderr
