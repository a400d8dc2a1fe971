import csv
import io
import json
import re
import shlex
import sys
from importlib.metadata import version

import pytest

from sycl_bench import load
from sycl_bench.cli.commands import COMMANDS
from sycl_bench.results import FLAGS
from tests.saved_runs import timed
from tests.support import ROOT, python


@pytest.mark.parametrize("command", ["", *COMMANDS, "cache add", "cache clear"])
def test_help_has_an_example_and_no_python_type_or_cut_off_sentence(call, command):
    status, out, _ = call(f"{command} -h")
    assert status == 0 and f"Examples:\n  sycl-bench {command}" in out
    assert not re.search(r"<\w|[a-z]\.\.\.$|\b(INTEGER|TEXT|FLOAT)\b", out, re.M)
    if "--flag" in out:
        assert all(flag in out for flag in FLAGS)


@pytest.mark.parametrize("command", COMMANDS)
def test_examples_use_only_options_that_the_command_has(call, command):
    offered = call(f"{command} -h")[1].partition("Examples:")[0].replace(",", " ").split()
    words = shlex.split(" ".join(COMMANDS[command].examples))
    assert {word.partition("=")[0] for word in words if word.startswith("-")} <= set(offered)


def test_the_top_help_imports_no_command():
    script = "import sys; from sycl_bench.cli.app import *; build_app(); print(*sys.modules)"
    loaded = python(script).stdout.split()
    assert not {"numpy", "pydantic", "rich", "sycl_bench.results"}.intersection(loaded)


def test_version_is_the_installed_one(call):
    assert call("--version") == (0, f"sycl-bench {version('sycl-bench')}\n", "")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ga", "gate"),
        ("gate --on", "--only"),
        ("run --config qu", "quick"),
        ("run --case pipe", "pipeline"),
        ("run --metric ins", "instructions"),
        ("gate --head-flag events=of", "events=off"),
        ("compare --by no", "no_handler"),
    ],
)
def test_a_shell_gets_completions(call, monkeypatch, typed, offered):
    monkeypatch.setenv("_SYCL_BENCH_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"sycl-bench {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert call("") == (0, f"{offered}\n", "")


@pytest.mark.parametrize(
    ("terminal", "no_color", "coloured"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_verdicts_are_coloured_only_on_a_terminal(call, monkeypatch, terminal, no_color, coloured):
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    sample = ROOT / "tests/data/released/counted.json"
    assert ("\x1b[" in call(f"compare {sample} {sample}")[1]) is coloured


def test_a_shipped_config_works_by_name_unless_a_file_has_that_name(call, tmp_path):
    (tmp_path / "quick").mkdir()
    assert call("list --config quick") == call(f"list --config {ROOT}/configs/quick.toml")
    (tmp_path / "full").write_text("[[cases]]\ncase = 'floor'")
    assert "kernel[" not in call("list --config full")[1]
    assert "did you mean quick?" in call("list --config quik")[2]


def test_run_prints_the_dictionaries_that_load_gives(call, monkeypatch, tmp_path):
    monkeypatch.setattr("sycl_bench.cli.run.measure", lambda *_: timed(1))
    printed = json.loads(call("run --format json -o run.json")[1])
    loaded = load(tmp_path / "run.json")
    assert [list(each) for each in printed] == [list(each) for each in loaded]
    ratios = [each["floor_ratio"] for each in loaded[1:]]
    assert [each["floor_ratio"] for each in printed[1:]] == pytest.approx(ratios, rel=1e-3)
    table = list(csv.DictReader(io.StringIO(call("run --format csv")[1])))
    assert [float(each["floor_ratio"]) for each in table[1:]] == pytest.approx(ratios, rel=1e-3)
