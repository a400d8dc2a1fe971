import json
from xml.etree import ElementTree

import pytest

from sycl_bench.results.formats.reader import read_run
from tests.support import DIRECT, HANDLER, ONE_PAIR, ROOT, cli, comparisons
from tools import plants

BASELINE = ROOT / "configs/baseline.json"
device = pytest.mark.device


def gate(*arguments, status):
    return comparisons(
        cli("gate", "--format=json", "--rounds=3", "--min-pairs=5", *arguments, status=status)
    )


@device
def test_the_same_code_passes(tmp_path):
    saving = ("--shard=1/2", "-o", tmp_path / "head.json")
    found = gate(*ONE_PAIR, "--threshold=200", *saving, status=0)
    head = read_run(tmp_path / "head.json")
    assert ({row.name for row in head.rows}, head.shard) == ({DIRECT, HANDLER}, (1, 2))
    assert {each["verdict"] for each in found.values()} == {"same"}


@device
def test_a_slower_handler_fails_its_row_alone(tmp_path):
    planted = plants.as_head_env(plants.in_finalize(200_000))
    found = gate(*ONE_PAIR, "--threshold=200", *planted, "--junit", tmp_path / "x.xml", status=1)
    assert (found[HANDLER]["verdict"], found[DIRECT]["verdict"]) == ("slower", "same")
    failed = ElementTree.parse(tmp_path / "x.xml").findall(".//testcase[failure]")
    assert [each.get("name") for each in failed] == [HANDLER]


@device
def test_a_stubs_floor_is_held_to_ten_percent_and_the_gate_imports_nothing_heavy():
    stub = ("--device=level_zero:gpu", "--driver=stub", "--flag=in_order=on,events=off")
    arguments = ("gate", "--format=json", *stub, "--threshold=1", "--budget=0.001")
    done = cli(*arguments, variables={"PYTHONPROFILEIMPORTTIME": "1"}, status=3)
    held_to = {name: each["threshold_percent"] for name, each in comparisons(done).items()}
    assert (held_to["floor[in_order=on]"], held_to[DIRECT]) == (10, 1)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "typer" in imported and not {"numpy", "scipy", "plotly", "dpctl", "jinja2"} & imported


@device
def test_a_crash_in_head_fails_the_gate():
    found = gate(*ONE_PAIR, *plants.as_head_env(plants.in_driver("crash")), status=1)
    assert {each["verdict"] for each in found.values()} == {"failed"}


@device
def test_a_spent_budget_is_undecided_and_says_what_it_needs():
    done = cli("gate", *ONE_PAIR, "--budget=0.001", status=3)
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
        (["--base-command=true", "--head-command=true", "--no-pin"], "--pin does not reach"),
        (["--base-command=true", "--head-command=true", "--pytest", "--rounds=3"], "--rounds does"),
        (["--head-env=PLAIN"], "NAME=VALUE"),
        (["--base-flag=event=on"], "did you mean events?"),
    ],
)
def test_bad_usage_is_refused(arguments, said):
    assert said in cli("gate", *arguments, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("base.json base.json", 0, "4 same"),
        ("base.json completion10.json", 1, "completion per submission rose"),
        ("base.json stale", 1, "skipped in head"),
        ("base.json dup-params.json", 2, "have the same params"),
        ("base.json median10.json", 2, "contradicts itself"),
        ("--history history head-partial.json", 3, "was interrupted"),
    ],
)
def test_files_that_could_pass_for_the_same_get_their_right_status(arguments, status, said):
    done = cli("gate", *arguments.split(), cwd=ROOT / "tests/data/misleading", status=status)
    assert said in " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize("sides", [1, -1])
def test_a_new_axis_at_its_default_changes_no_pairing(tmp_path, sides):
    content = json.loads(BASELINE.read_text())
    for benchmark in content["benchmarks"]:
        benchmark["params"]["later_axis"] = 0
    (tmp_path / "later.json").write_text(json.dumps(content))
    assert "12 same" in cli("gate", *[BASELINE, tmp_path / "later.json"][::sides]).stdout


@device
@pytest.mark.parametrize(
    ("fault", "microseconds", "guard"), [("wait", 2000, "completion"), ("stall", 100_000, "mean")]
)
def test_a_guard_fails_what_the_median_submission_does_not_show(fault, microseconds, guard):
    planted = plants.as_head_env(plants.in_driver(fault, microseconds))
    rows = (*ONE_PAIR, "--flag=no_handler=on", "--rounds=40", "--threshold=200")
    assert guard in gate(*rows, *planted, status=1)[DIRECT]["failed_guards"]


@device
def test_completion_can_be_judged_first_and_the_saved_head_remembers_it(tmp_path):
    planted = plants.as_head_env(plants.in_driver("wait", 2000))
    first = ("--metric=completion", "--threshold=200", "-o", tmp_path / "head.json")
    row = gate(*ONE_PAIR, *first, *planted, status=1)[DIRECT]
    assert row["metric"] == "completion" and row["ratio"] > 3
    assert read_run(tmp_path / "head.json").metric.name == "completion"
