import json
import re
import shutil

import pytest

from sycl_bench.suite.cases.case import WorkerKind
from sycl_bench.suite.cases.config import load_config
from sycl_bench.suite.cases.selection import expand
from sycl_bench.suite.tuner.space import search_space
from tests.support import BRIEF, ROOT, cli, failures, needs_numba_dpex, route, rows, run
from tools import plants

pytestmark = pytest.mark.device
DIRECT, HANDLER, SCHEDULED = (False, False), (True, False), (True, True)
EXAMPLE = ROOT / "examples/add.toml"
LOCAL_SIZES = ROOT / "examples/stencil.toml"


@pytest.mark.parametrize(
    ("case", "axis", "routes"),
    [
        ("launcher", "no_handler", {True: DIRECT, False: HANDLER}),
        ("dpnp", "operation", {"add": SCHEDULED, "chain": SCHEDULED}),
        (
            "dpctl",
            "call",
            {
                "submit": HANDLER,
                "submit_async": HANDLER,
                "memcpy_async": DIRECT,
                "submit_barrier": SCHEDULED,
            },
        ),
        pytest.param(
            "numba-dpex",
            "call",
            {"call_kernel": HANDLER, "call_kernel_async": SCHEDULED},
            marks=needs_numba_dpex,
        ),
    ],
)
def test_a_front_end_takes_its_known_routes_on_both_orders(tmp_path, case, axis, routes):
    found = run(tmp_path, "--case", case)["benchmarks"]
    assert {(row["params"][axis], route(row)) for row in found} == set(routes.items())
    assert {row["params"]["in_order"] for row in found} == {True, False}
    own_runtime = {row["extra_info"].get("runtime") for row in found}
    assert own_runtime == {"2024.2.1" if case == "numba-dpex" else None}


@pytest.mark.parametrize(
    "arguments",
    [
        ["--case=launcher", "--flag=events=off"],
        ["--case=launcher", "--param=call=prepare"],
        ["--case=dpctl", "--param=call=submit_async"],
        ["--case=dpnp", "--param=operation=add"],
        ["--config", EXAMPLE, "--case=add", "--flag=no_handler=on,events=off"],
    ],
)
def test_a_front_end_notices_launches_that_never_ran(tmp_path, arguments):
    planted = plants.in_driver("drop")
    document = run(tmp_path, *arguments, "--flag=in_order=on", variables=planted, status=1)
    assert set(failures(document).values()) == {"wrong-result"}


@needs_numba_dpex
@pytest.mark.slow
def test_the_ladder_climbs_from_the_floor_to_numba_dpex():
    only = ("--param=caller=python", "--param=batch=10")
    lines = cli("run", *BRIEF, "--config", ROOT / "configs/python.toml", *only).stdout.splitlines()
    rungs = [line.split()[0] for line in lines if re.search(r"\.\d\dx\b", line)]
    assert set(rungs) == {"floor", "kernel", "launcher", "dpctl", "dpnp", "numba-dpex"}
    assert max(map(len, lines)) <= 100


@pytest.mark.parametrize("config", ["python.toml", "full.toml"])
def test_every_python_row_has_a_floor_of_its_batch_size(config):
    cases = expand(load_config(ROOT / "configs" / config).selections).rows
    floors = {case.count for case in cases if case.case.name == "floor"}
    python_rows = {case.count for case in cases if case.job.worker is not WorkerKind.NATIVE}
    assert python_rows and python_rows <= floors


def test_a_users_kernel_gets_the_whole_flag_matrix(tmp_path):
    found = rows(run(tmp_path, "--config", EXAMPLE, "--case=add", "--param=front_end=native,dpctl"))
    assert len(found) == 12 + 2
    for row in found.values():
        assert route(row) == (
            not row["params"]["no_handler"],
            not row["params"]["scheduler_bypass"],
        )


def test_a_prepared_launch_is_direct_and_bypasses_the_scheduler(tmp_path):
    found = run(tmp_path, "--case=launcher", "--param=call=prepare")["benchmarks"]
    assert {row["params"]["in_order"]: route(row) for row in found} == {True: DIRECT, False: DIRECT}


def test_a_kernel_with_local_memory_runs_at_each_local_size_from_every_front_end(tmp_path):
    only = ("--flag=in_order=on,events=on,scheduler_bypass=on", "--param=batch=3")
    every = "--param=front_end=native,launcher,dpctl"
    found = run(tmp_path, "--config", LOCAL_SIZES, "--case=total", every, *only)["benchmarks"]
    assert sorted(row["params"]["local_size"] for row in found) == sorted(["16", "64", "256"] * 3)
    assert set(map(route, found)) == {HANDLER}


def test_tune_searches_the_local_sizes_and_its_winner_runs(tmp_path):
    winner, listed = tmp_path / "winner.toml", load_config(LOCAL_SIZES).selections[:1]
    searched = {row.params["local_size"] for row in search_space(listed).candidates}
    assert searched == {"auto", "256x1", "16x16", "1x256"}
    fixed = ("--case=relax", "--flag=in_order=on,events=on,no_handler=off,scheduler_bypass=on")
    fixed += ("--param=batch=2", "--param=local_size=16x16")
    done = cli("tune", "--config", LOCAL_SIZES, *fixed, "--format=json", "-o", winner)
    tuning = json.loads(done.stdout)
    assert "local_size=16x16" in tuning["best"]["name"]
    assert list(rows(run(tmp_path, "--config", winner))) == [tuning["best"]["name"]]


def edited(tmp_path, old, new):
    shutil.copy(EXAMPLE.with_suffix(".spv"), tmp_path)
    assert old in EXAMPLE.read_text()
    (tmp_path / "add.toml").write_text(EXAMPLE.read_text().replace(old, new))
    return tmp_path / "add.toml"


def test_without_expect_a_users_kernel_is_held_to_the_plain_route(tmp_path):
    config, planted = (
        edited(tmp_path, ", expect = 3", ""),
        plants.in_driver("drop", out_of_order=True),
    )
    only = ("--case=add", "--flag=no_handler=on,events=off")
    document = run(tmp_path, "--config", config, *only, variables=planted, status=1)
    assert [row["params"]["in_order"] for row in document["benchmarks"]] == [True]
    assert set(failures(document).values()) == {"wrong-result"}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"add.spv"', '"absent.spv"', "No such file"),
        ('"add.spv"', '"add.toml"', "SPIR-V"),
        ("local_size = [64]", "local_size = [7]", "must divide"),
        ('"int32", shape = [64], value = 2', '"float32", shape = [64]', "array of int32"),
        ("local_size = [64]", "local_size = [[64], [7]]", "must divide"),
        ("local_size = [64]", 'local_size = [64, "any"]', "'any' is neither"),
        ("local_size = [64]", "local_size = []", "one to three numbers"),
        ("value = 2", "value = 2, local = true", "a type and a shape alone"),
        ("value = 2", "value = 2.5", "2.5 is no int32"),
        ('  { type = "int32", shape = [64], value = 2 },\n', "", "takes 3 arguments (a, b, c)"),
    ],
)
def test_a_kernel_that_does_not_fit_its_config_is_refused(tmp_path, old, new, said):
    assert said in cli("list", "--config", edited(tmp_path, old, new), status=2).stderr
