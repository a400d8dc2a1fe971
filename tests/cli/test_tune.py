import json

import pytest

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
