import json
import sys
from dataclasses import replace
from datetime import timedelta
from xml.etree import ElementTree

import pytest

from sycl_bench.results.formats.writer import write_run
from tests.saved_runs import DATE, timed
from tests.support import DIRECT, ROOT, execute

ACCEPT = '[[rows]]\nmatch = "kernel[*"\naccept = 30\nreason = "a <new> check"\nuntil = 2999-01-01\n'


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "past").mkdir()
    for day in range(1, 13):
        earlier = replace(timed(day + 10, rounds=2), date=DATE - timedelta(day))
        write_run(earlier, tmp_path / f"past/{day}.json")
    write_run(timed(1), tmp_path / "base.json")
    write_run(timed(2, runtime=1.2), tmp_path / "head.json")
    (tmp_path / "rows.toml").write_text(ACCEPT)


@pytest.mark.parametrize("sides", ["base.json head.json", "--history past head.json"])
def test_a_config_of_rows_alone_turns_a_failing_gate_into_an_accepted_one(call, sides):
    assert call(f"gate {sides}")[0] == 1
    status, out, _ = call(f"gate {sides} --config rows.toml")
    assert status == 0 and "3 accepted" in out and "a <new> check" in out


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("match = 'a'", "give threshold or accept"),
        ("match = 'a'\naccept = 5", "rows[1].reason"),
        ("match = 'a'\nthreshold = 5\nuntil = 'May'", "such as 2027-03-01"),
        ("match = 'a'\nacept = 5", "did you mean accept"),
        ("match = 'a'\naccept = inf\nreason = 'r'", "rows[1].accept"),
    ],
)
def test_a_bad_rows_table_is_refused_with_its_cause(call, tmp_path, table, cause):
    (tmp_path / "rows.toml").write_text(f"[[rows]]\n{table}")
    status, _, err = call("compare base.json head.json --config rows.toml")
    assert status == 2 and cause in err


def test_list_keeps_the_floor_of_a_chosen_row_and_reports_idle_patterns(call):
    status, out, err = call(f"list --only {DIRECT} --ignore typo")
    listed = [line.strip() for line in out.splitlines() if line.endswith("]")]
    assert (status, listed) == (0, ["floor[in_order=on]", DIRECT]) and "'typo' matches no" in err


@pytest.mark.parametrize(
    "command",
    [
        *("run", "list", "gate", "tune --case kernel", "trace -o t.json"),
        *("history past", "report head.json -o r.html"),
    ],
)
def test_an_only_that_matches_nothing_is_refused_before_any_work(call, command):
    status, _, err = call(f"{command} --only typo")
    assert status == 2 and "--only 'typo' matches no row" in err


def test_history_follows_the_chosen_rows_against_their_floor(call):
    series = json.loads(call(f"history past --only {DIRECT} --format json")[1])["series"]
    assert [(each["name"], each["unit"]) for each in series] == [(DIRECT, "x floor")]
    assert "unknown metric" in call("history past --metric cpu")[2]


def test_history_follows_another_metric(call):
    out = call(f"history {ROOT}/tests/data/misleading/history --metric completion --format json")[1]
    assert {each["metric"] for each in json.loads(out)["series"]} == {"completion"}


@pytest.mark.parametrize(
    ("options", "status", "failures", "errors"),
    [("", 1, 3, 0), ("--config rows.toml", 0, 0, 0), ("--only typo", 3, 0, 1)],
)
def test_junit_is_green_only_if_the_gate_passes(call, options, status, failures, errors):
    found, out, _ = call(f"gate base.json head.json --format junit {options}")
    suite = ElementTree.fromstring(out).find("testsuite")
    assert found == status and suite.get("tests") == str(len(suite.findall("testcase")))
    assert (suite.get("failures"), suite.get("errors")) == (str(failures), str(errors))
    assert errors or DIRECT in [case.get("name") for case in suite.findall("testcase")]


@pytest.mark.parametrize("command", ["gate", "compare"])
def test_a_junit_file_is_written_beside_the_table(call, tmp_path, command):
    table = call(f"{command} base.json head.json --junit gate.xml")[1]
    assert "3 slower" in table and "<" not in table
    printed = call(f"{command} base.json head.json --format junit")[1]
    assert (tmp_path / "gate.xml").read_text() == printed


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("other.json", "a result file's name"),
        ("rows.toml", "also uses that file"),
        ("absent/gate.xml", "there is no folder"),
    ],
)
def test_a_junit_file_is_refused_before_the_gate_and_replaces_no_input(call, name, said):
    status, out, err = call(f"gate base.json head.json --config rows.toml --junit {name}")
    assert (status, out) == (2, "") and said in err


@pytest.mark.parametrize(("percent", "status"), [(30, 1), (1000, 0)])
def test_a_failed_guard_is_accepted_only_up_to_the_percent(call, tmp_path, percent, status):
    (tmp_path / "rows.toml").write_text(ACCEPT.replace("30", str(percent)))
    folder = ROOT / "tests/data/misleading"
    sides = f"{folder}/base.json {folder}/completion10.json"
    assert call(f"gate {sides} --config rows.toml")[0] == status


def test_pytest_takes_the_patterns_too(tmp_path):
    options = ["--collect-only", "-q", f"--sycl-only={DIRECT}", "--sycl-ignore=typo"]
    suite = [sys.executable, "-m", "pytest", "--pyargs", "sycl_bench.benchmarks"]
    out = execute([*suite, *options], cwd=tmp_path).stdout
    assert "2 tests collected" in out and "--sycl-ignore 'typo' matches no row" in out
