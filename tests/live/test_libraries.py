"""Gating one rebuilt library of the runtime, and what would make such a gate say nothing."""

import json
import os
import shlex
import shutil
import sys

import pytest

from sycl_bench.runtime.find import default_runtime
from sycl_bench.runtime.intel_driver import HOW_TO_FETCH, INTEL_DRIVER
from tests.support import COMMAND, DIRECT, ONE_PAIR, cli, comparisons, execute, rows, run
from tools import plants

pytestmark = pytest.mark.device
needs_driver = pytest.mark.skipif(not INTEL_DRIVER.complete, reason=HOW_TO_FETCH)
STUB = ("--device=level_zero:gpu", "--driver=stub")
BRIEF = ("--rounds=1", "--budget=0.01", "--threshold=300", "--format=json")
V1, V2 = "libur_adapter_level_zero.so.0", "libur_adapter_level_zero_v2.so.0"
ON_V1 = {"SYCL_UR_USE_LEVEL_ZERO_V2": "0"}
OPENS_DEVICE = shlex.join([sys.executable, "-c", "import dpctl; dpctl.SyclQueue()"])
COMMANDS = (f"--base-command={OPENS_DEVICE}", f"--head-command={OPENS_DEVICE}")


def refusal(*arguments, **options):
    return cli("gate", "--budget=0.01", "--min-pairs=1", *arguments, status=2, **options).stderr


def runtime_folder(folder, links):
    """With the names that the loader asks for, and no `.so` but libsycl's."""
    runtime = default_runtime()
    (folder / "lib").mkdir()
    (folder / "include").symlink_to(runtime.include)
    for path in runtime.lib.glob("*.so*"):
        if path.name.startswith("libsycl.so") and not links:
            shutil.copy(path, folder / "lib")
        elif path.name != V2 and not path.match("libu[rm]*.so") and "_v2" not in path.name:
            (folder / "lib" / path.name).symlink_to(path)
    plants.rebuilt(V2, folder / "lib")
    return folder


def test_a_gate_loads_heads_library_and_builds_nothing_for_it(tmp_path):
    mine, saved = plants.rebuilt(V2.removesuffix(".0"), tmp_path), tmp_path / "head.json"
    run(tmp_path, *STUB, *ONE_PAIR)
    done = cli("gate", *STUB, *ONE_PAIR, *BRIEF, "--head-library", mine, "-o", saved, status=None)
    loaded = [each["path"] for each in json.loads(saved.read_text())["sycl_bench"]["libraries"]]
    assert [path for path in loaded if "_v2" in path] == [str(mine)]
    assert "Building" not in done.stderr


def test_a_replaced_libsycl_finds_the_runtimes_adapters(tmp_path):
    mine = plants.rebuilt("libsycl.so", tmp_path)
    loaded = run(tmp_path, *STUB, *ONE_PAIR, "--library", mine)["sycl_bench"]["libraries"]
    assert [mine.samefile(each["path"]) for each in loaded].count(True) == 1


@pytest.mark.parametrize("subject", [ONE_PAIR, COMMANDS], ids=["cases", "commands"])
@pytest.mark.parametrize("way", ["library", "variable", "folder"])
def test_an_adapter_that_does_not_serve_the_device_is_refused(tmp_path, way, subject):
    lib = runtime_folder(tmp_path, links=False) / "lib"
    given = {
        "library": f"--head-library={lib / V2}",
        "variable": f"--head-env=UR_ADAPTERS_SEARCH_PATH={plants.rebuilt(V2, lib / 'own').parent}",
        "folder": f"--head-runtime={tmp_path}",
    }
    assert "not in use" in refusal(*STUB, *subject, given[way], variables=ON_V1)


def test_an_idle_adapter_may_come_with_the_one_in_use(tmp_path):
    both = [f"--library={plants.rebuilt(name, tmp_path)}" for name in (V1, V2)]
    assert DIRECT in rows(run(tmp_path, *STUB, *ONE_PAIR, *both))


def test_a_folder_of_links_whose_own_adapter_is_never_loaded_is_refused(tmp_path):
    said = refusal(*STUB, *ONE_PAIR, "--head-runtime", runtime_folder(tmp_path, links=True))
    assert f"head: {tmp_path / 'lib' / V2} was never loaded" in said


def test_a_folder_with_only_versioned_names_runs(tmp_path):
    document = run(tmp_path, *STUB, *ONE_PAIR, "--runtime", runtime_folder(tmp_path, links=False))
    assert document["sycl_bench"]["adapter"] == "level_zero_v2"


def test_a_library_that_is_never_loaded_is_refused(tmp_path):
    mine = plants.rebuilt("libur_sanitizer_layer.so", tmp_path)
    assert f"head: {mine} was never loaded" in refusal(*ONE_PAIR, "--head-library", mine)


def test_a_command_must_load_the_adapter_and_does_so_despite_an_rpath(tmp_path):
    mine = plants.rebuilt(V2, tmp_path)
    said = refusal("--base-command=true", "--head-command=true", "--head-library", mine)
    assert f"head: {mine} was never loaded" in said
    brief = ("--budget=0.01", "--min-pairs=1", "--head-library", mine)
    assert cli("gate", *STUB, *COMMANDS, *brief, status=None).returncode != 2


@pytest.mark.parametrize("way", ["library", "variable", "folder"])
def test_a_library_that_does_not_load_gives_the_loaders_error_and_its_side(tmp_path, way):
    mine = plants.unloadable(V2, runtime_folder(tmp_path, links=False) / "lib")
    given = {
        "library": f"--base-library={mine}",
        "variable": f"--base-env=UR_ADAPTERS_FORCE_LOAD={mine}",
        "folder": f"--base-runtime={tmp_path}",
    }
    said = refusal(*STUB, *ONE_PAIR, given[way])
    assert f"base: {mine}" in said and "undefined symbol: planted_absent" in said


def test_under_refs_each_side_has_the_library_of_its_own_tree(tmp_path):
    git = ("git", "-c", "user.name=a", "-c", "user.email=a@b")
    plants.rebuilt(V2, tmp_path)
    for words in (("init",), ("add", V2), ("commit", "-m", "Base")):
        execute([*git, *words], cwd=tmp_path)
    plants.unloadable(V2, tmp_path)
    said = refusal(*STUB, *ONE_PAIR, "--base-ref=HEAD", "--library", V2, cwd=tmp_path)
    assert "head: " in said and "planted_absent" in said


@needs_driver
@pytest.mark.parametrize("call", ["clock", "query"])
def test_a_call_above_the_driver_is_counted_or_else_named(call):
    sides = [f"--base-env={name}={value}" for name, value in plants.in_level_zero("none").items()]
    sides += plants.as_head_env(plants.in_level_zero(call))
    counted = ("--driver=intel", "--metric=driver", "--flag=no_handler=on", "--format=json")
    done = cli("gate", *ONE_PAIR, *counted, *sides, status=None)
    assert (comparisons(done)[DIRECT]["verdict"] == "slower") == (call == "clock")
    assert ("zeEventQueryStatus" in done.stdout) == (call == "query")


def test_threads_on_one_cpu_do_not_pass():
    one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
    chosen = (
        "--case=threads",
        "--param=queues=each",
        "--flag=in_order=on,events=off,no_handler=on",
    )
    done = execute([*one_cpu, *COMMAND, "gate", *STUB, *chosen, *BRIEF], status=3)
    apart = ["threads_apart" in row["reason_codes"] for row in comparisons(done).values()]
    names = [name for name, is_apart in zip(comparisons(done), apart, strict=True) if is_apart]
    assert len(names) == 1 and "threads=2" in names[0]
