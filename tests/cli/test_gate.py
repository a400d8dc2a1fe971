import pytest

from sycl_bench.formats.reader import read_run
from tests.support import DIRECT, HANDLER, ONE_PAIR, ROOT, cli, comparisons
from tools import plants

BASELINE = ROOT / "configs/baseline.json"
device = pytest.mark.device


def gate(*arguments, status):
    return comparisons(cli("gate", "--format=json", "--rounds=3", *arguments, status=status))


@device
def test_the_same_code_passes(tmp_path):
    saving = ("--shard=1/2", "-o", tmp_path / "head.json")
    found = gate(*ONE_PAIR, "--threshold=200", *saving, status=0)
    head = read_run(tmp_path / "head.json")
    assert ({row.name for row in head.rows}, head.shard) == ({DIRECT, HANDLER}, (1, 2))
    assert {each["verdict"] for each in found.values()} == {"same"}


@device
def test_a_slower_handler_fails_its_row_alone():
    planted = plants.as_head_env(plants.in_finalize(200_000))
    found = gate(*ONE_PAIR, "--threshold=200", *planted, status=1)
    assert (found[HANDLER]["verdict"], found[DIRECT]["verdict"]) == ("slower", "same")


@device
def test_a_crash_in_head_fails_the_gate():
    found = gate(*ONE_PAIR, *plants.as_head_env(plants.in_driver("crash")), status=1)
    assert {each["verdict"] for each in found.values()} == {"failed"}


@device
def test_a_spent_budget_is_undecided_and_says_what_it_needs():
    done = cli("gate", *ONE_PAIR, "--budget=0.1", status=3)
    assert "try --budget" in " ".join(done.stdout.split())


@device
def test_sides_with_different_flags_pair_and_ruled_out_rows_are_only_listed():
    sides = ("--base-flag=no_handler=off", "--head-flag=no_handler=on")
    found = gate(
        "--case=kernel", "--flag=in_order=on,events=off", *sides, "--threshold=200", status=0
    )
    assert found[DIRECT]["ratio"] is not None
    assert found[HANDLER.replace("bypass=on", "bypass=off")]["verdict"] is None


@device
def test_a_config_sets_a_threshold_for_one_case(tmp_path):
    (tmp_path / "gate.toml").write_text(
        'threshold = 200\n[[cases]]\ncase = "kernel"\n'
        '[[cases]]\ncase = "kernel"\nflags = { no_handler = "off" }\nthreshold = 1e6'
    )
    planted = plants.as_head_env(plants.in_finalize(200_000))
    found = gate("--config", tmp_path / "gate.toml", *ONE_PAIR, *planted, status=0)
    assert found[HANDLER]["ratio"] > 3


def test_the_committed_baseline_passes_against_itself():
    assert "12 same" in cli("gate", BASELINE, BASELINE).stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([BASELINE], "give BASE and HEAD"),
        ([BASELINE, BASELINE, "--head-runtime=2026.0.0"], "--head-runtime is for a live gate"),
        (["--head-env=PLAIN"], "NAME=VALUE"),
        (["--base-flag=event=on"], "did you mean events?"),
    ],
)
def test_bad_usage_is_refused(arguments, said):
    assert said in cli("gate", *arguments, status=2).stderr
