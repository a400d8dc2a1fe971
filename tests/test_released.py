"""What commit 2761e71 offered and answered, from files that it wrote. All of it must still hold."""

import json
from datetime import UTC, datetime

import pytest

import sycl_bench
from tests.support import ONE_PAIR, ROOT, cli, comparisons, run

FILES = ROOT / "tests/data/released"
GOLDEN = json.loads((ROOT / "tests/data/released.json").read_text())


@pytest.mark.parametrize("command", GOLDEN["options"])
def test_every_option_is_still_offered(command):
    words = cli(*command.split(), "--help").stdout.replace(",", " ").split()
    assert set(GOLDEN["options"][command]) <= set(words)


@pytest.mark.parametrize("golden", GOLDEN["comparisons"], ids=lambda golden: golden["command"])
def test_a_comparison_keeps_its_status_its_keys_and_its_verdicts(golden):
    done = cli(*golden["command"].split(), "--format=json", cwd=FILES, status=golden["status"])
    found = comparisons(done)
    assert set(golden["keys"]) <= set(json.loads(done.stdout))
    assert all(set(golden["row_keys"]) <= set(row) for row in found.values())
    assert {name: row["verdict"] for name, row in found.items()} == golden["verdicts"]


def test_csv_columns_keep_their_places():
    done = cli("compare", "timed.json", "timed.json", "--format=csv", cwd=FILES)
    assert done.stdout.startswith(GOLDEN["csv_header"])


def test_a_history_keeps_its_keys():
    history = json.loads(cli("history", FILES, "--format=json").stdout)
    assert set(GOLDEN["history_keys"]) <= set(history)
    assert set(GOLDEN["series_keys"]) <= set(history["series"][0])


@pytest.mark.parametrize("config", GOLDEN["listed"])
def test_a_config_selects_the_same_rows(config):
    lines = cli("list", "--config", FILES / config).stdout.splitlines()
    assert [line.strip() for line in lines if line.endswith("]")] == GOLDEN["listed"][config]


def test_the_package_exports_its_names_and_reads_an_exported_kernel():
    assert {"Kernel", "SpirvError", "enable_cpu_device"} <= set(sycl_bench.__all__)
    assert all(getattr(sycl_bench, name).__name__ == name for name in sycl_bench.__all__)
    assert sycl_bench.Kernel.from_spirv(FILES / "add.spv", "add")


@pytest.mark.device
def test_a_released_file_pairs_with_a_new_run_and_continues_its_history(tmp_path):
    new = run(tmp_path, "--case=floor", *ONE_PAIR)
    found = comparisons(
        cli("compare", FILES / "timed.json", tmp_path / "run.json", "--format=json")
    )
    assert all(found[row["name"]]["ratio"] for row in new["benchmarks"])

    old = json.loads((FILES / "timed.json").read_text())
    old["sycl_bench"]["device"] = new["sycl_bench"]["device"]
    old["datetime"] = datetime(2026, 1, 1, tzinfo=UTC).isoformat()
    (tmp_path / "old.json").write_text(json.dumps(old))
    series = json.loads(cli("history", tmp_path, "--format=json").stdout)["series"]
    continued = {each["name"] for each in series if each["runs"] == 2}
    assert continued == {row["name"] for row in new["benchmarks"]}
