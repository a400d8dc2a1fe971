"""`profile` on launches that name their kernel in another way than a lambda does."""

from pathlib import Path

import pytest

from sycl_bench.runtime.build.builder import FLAGS
from sycl_bench.runtime.find import default_runtime
from sycl_bench.suite.modules import COUNT_SPIRV
from tests.profiler.support import DIRECT, HANDLER, profile, route
from tests.support import execute

pytestmark = [pytest.mark.device, pytest.mark.slow]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder, runtime = tmp_path_factory.mktemp("launches"), default_runtime()
    build = ["g++", *FLAGS, "-O0", "-g1", Path(__file__).with_name("launches.cpp")]
    build += ["-isystem", runtime.include, f"-L{runtime.lib}", "-lsycl"]
    execute([*build, "-DNEWER_RUNTIME", "-shared", "-fPIC", "-o", folder / "newer.so"])
    execute([*build, folder / "newer.so", "-o", folder / "program"])
    return [folder / "program", COUNT_SPIRV]


def test_a_free_function_is_named_and_not_told_to_make_the_call_that_it_makes(program, tmp_path):
    found = profile(tmp_path, program, "--measure-costs", "--skip=1")
    (site,) = found.sites
    assert (site["kernel"], route(site), site["cause"]) == ("Group<2>", HANDLER, "free function")
    # Whether its twin saves enough to be advised depends on the times that were measured.
    assert {each["change"] for each in found.advice} <= {"launch_a_lambda"}
    assert "Timing each route" in found.summary


def test_the_direct_launch_of_a_kernel_object_is_counted_and_named(program, tmp_path):
    (site,) = profile(tmp_path, [*program, "object"]).sites
    assert (site["kernel"], route(site), site["count"]) == ("Group<2>", DIRECT, 20_000)
