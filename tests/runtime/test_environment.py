import shutil
from pathlib import Path

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.runtime.cache import CacheEntry, CacheKind
from sycl_bench.runtime.environment import device_filter, runtime_environment
from sycl_bench.runtime.find import embedded_driver
from tests.support import BRIEF, ONE_PAIR, cli

DRIVER = Path("/venv/lib/libintelocl.so")


def test_the_chosen_runtime_comes_first_and_the_users_drivers_stay():
    mine = {"LD_LIBRARY_PATH": "/mine", "OCL_ICD_FILENAMES": "/gpu.so", "OPENCL_LAYERS": "/l.so"}
    assert runtime_environment(mine, Path("/runtime/lib"), DRIVER) == {
        "LD_LIBRARY_PATH": "/runtime/lib:/mine:/venv/lib",
        "OCL_ICD_FILENAMES": f"/gpu.so:{DRIVER}",
        "OPENCL_LAYERS": "/l.so",
    }


def test_the_users_own_cpu_driver_replaces_ours(tmp_path):
    own = tmp_path / "libintelocl.so"
    own.touch()
    environment = runtime_environment({"OCL_ICD_FILENAMES": str(own)}, tmp_path, DRIVER)
    assert environment["OCL_ICD_FILENAMES"] == str(own)


@pytest.mark.device
def test_the_cpu_driver_runs_from_a_path_with_a_space(tmp_path):
    driver, folder = embedded_driver(), tmp_path / "my tools"
    folder.mkdir()
    copy = Path(shutil.copy(driver, folder))
    for neighbour in set(driver.parent.iterdir()) - {driver}:
        (folder / neighbour.name).symlink_to(neighbour)
    (tmp_path / "temporary").mkdir()
    variables = {"OCL_ICD_FILENAMES": str(copy), "TMPDIR": str(tmp_path / "temporary")}
    variables["LD_LIBRARY_PATH"] = str(driver.parent)
    assert "direct, bypass" in cli("run", *BRIEF, *ONE_PAIR, variables=variables).stdout
    assert not list((tmp_path / "temporary").iterdir())
    copy.unlink()


def test_the_cpu_is_the_default_unless_a_selector_is_set():
    assert device_filter(None, {}) == "opencl:cpu"
    assert device_filter(None, {"ONEAPI_DEVICE_SELECTOR": "level_zero:*"}) == ""
    assert device_filter("gpu", {"ONEAPI_DEVICE_SELECTOR": "level_zero:*"}) == "gpu"


def test_an_interrupted_fill_leaves_nothing_half_made(tmp_path, monkeypatch):
    monkeypatch.setenv("SYCL_BENCH_CACHE", str(tmp_path))
    entry = CacheEntry(CacheKind.BUILDS, "one")

    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        entry.ensure(interrupted)
    folder = entry.ensure(lambda folder: (folder / "whole").touch())
    assert entry.ensure(interrupted) == folder
    assert [path.name for path in folder.glob("[a-z]*")] == ["whole"]


def test_an_unusable_cache_names_its_variable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SYCL_BENCH_CACHE", str(tmp_path / "file"))
    with pytest.raises(UsageError, match="set SYCL_BENCH_CACHE"):
        CacheEntry(CacheKind.BUILDS, "one").ensure(print)
