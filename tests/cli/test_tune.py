import json

import pytest

from sycl_bench.cli.options import Request
from sycl_bench.cli.target import DriverChoice
from sycl_bench.cli.tune import _winner_config
from sycl_bench.results.driver import REAL, Driver
from tests.support import ROOT, cli, rows, run
from tools import plants

pytestmark = pytest.mark.device
SMALL = ("--case=kernel", "--param=spelling=nd_range", "--flag=events=off,scheduler_bypass=on")


def tune(*arguments, **options):
    return json.loads(cli("tune", "--format=json", *arguments, **options).stdout)


@pytest.mark.parametrize("workers", ["warm", "fresh"])
def test_the_winner_is_confirmed_and_runs_as_a_config(tmp_path, workers):
    winner = tmp_path / "winner.toml"
    found = tune(*SMALL, f"--workers={workers}", "-o", winner, variables=plants.in_finalize(50_000))
    assert found["best"]["params"]["no_handler"] is True
    assert found["plain"]["params"]["no_handler"] is False
    assert found["ci"][0] <= found["ratio"] <= found["ci"][1] < 1
    assert all(each["params"]["no_handler"] for each in found["tied"])
    assert list(rows(run(tmp_path, "--config", winner))) == [found["best"]["name"]]


def test_the_winner_keeps_the_gpu_family_that_it_won_on(tmp_path):
    winner = tmp_path / "winner.toml"
    tuned = Request(case=["kernel"], driver=DriverChoice.INTEL, gpu="pvc")
    best = tuned.whole.rows[-1].id
    winner.write_text(_winner_config(best, tuned.options(), tuned.loaded_config, tmp_path))
    again = Request(config=winner, driver=DriverChoice.INTEL)
    assert again.options().driver == Driver.posing_as("pvc")
    overridden = Request(config=winner, driver=DriverChoice.INTEL, gpu="mtl")
    assert overridden.options().driver == Driver.posing_as("mtl")
    assert Request(config=winner).options().driver == REAL


def test_a_config_with_an_unknown_gpu_family_is_refused(tmp_path):
    config = tmp_path / "winner.toml"
    config.write_text('gpu = "voodoo"')
    assert "gpu: unknown GPU family" in cli("list", "--config", config, status=2).stderr


@pytest.mark.parametrize(
    ("fault", "status"), [("crash", "crashed"), ("drop", "wrong-result"), ("hang", "timeout")]
)
def test_a_faulty_candidate_is_listed_and_never_wins(fault, status):
    found = tune(*SMALL, "--timeout=4", variables=plants.in_driver(fault, out_of_order=True))
    assert found["best"]["params"]["in_order"] is True
    assert {each["status"] for each in found["failures"]} == {status}
    assert not any(each["params"]["in_order"] for each in found["failures"])


def test_no_winner_is_a_failure():
    assert tune(*SMALL, variables=plants.in_driver("crash"), status=1)["best"] is None


def test_the_budget_ends_a_search_that_would_hang():
    hang = plants.in_driver("hang")
    found = tune(*SMALL, "--budget=3", "--timeout=3000", variables=hang, status=3)
    assert "The budget cut short" in found["notes"][0]


@pytest.mark.slow
def test_a_users_kernel_is_tuned_into_a_config_that_finds_its_file(tmp_path):
    winner = tmp_path / "winner.toml"
    found = tune("--config", ROOT / "examples/add.toml", "--flag=in_order=on", "-o", winner)
    assert list(rows(run(tmp_path, "--config", winner))) == [found["best"]["name"]]
