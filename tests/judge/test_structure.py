"""What docs/architecture.md promises of the judge."""

import ast
import sys

from tests.support import ROOT, execute

NEW_METRIC = """
from dataclasses import replace
from pathlib import Path
from sycl_bench.results import Measurement, metrics

CALLS = metrics._calls("system_calls", guards=("instructions",))
metrics.COUNTS += (CALLS,)  # An entry in the module itself is in COUNTS by then.

from sycl_bench import load
from sycl_bench.results.formats.reader import read_run
from sycl_bench.results.formats.writer import write_run
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.report.run_table import render_run

old = read_run(Path({old!r}))
for calls in (1, 2):
    added = {{CALLS: Measurement(calls)}}
    rows = (replace(row, measurements=row.measurements | added) for row in old.rows)
    write_run(replace(old, rows=tuple(rows)), Path(f"{{calls}}.json"))
base, head = read_run(Path("1.json")), read_run(Path("2.json"))
assert "system_calls" in render_run(head) and load("2.json")[0]["system_calls"] == 2
print(*(compare_runs([side], [head], Policy()).exit_status.name for side in (base, old)))
"""


def test_a_count_needs_only_its_entry_to_be_saved_shown_and_judged(tmp_path):
    code = NEW_METRIC.format(old=str(ROOT / "tests/data/released/counted.json"))
    assert execute([sys.executable, "-c", code], cwd=tmp_path).stdout == "FAILED FINE\n"


def sets_a_verdict(node):
    if not isinstance(node, ast.Call):
        return False
    if ast.unparse(node.func) in ("Comparison", "Decision"):
        return len(node.args) < 2 or ast.unparse(node.args[1]) != "None"
    return ast.unparse(node.func) == "replace" and any(k.arg == "verdict" for k in node.keywords)


def test_only_decide_sets_a_verdict():
    sources = (ROOT / "sycl_bench").rglob("*.py")
    trees = {path: ast.parse(text) for path in sources if "verdict" in (text := path.read_text())}
    setters = [path for path, tree in trees.items() if any(map(sets_a_verdict, ast.walk(tree)))]
    assert {path.parent.name for path in setters} == {"decide"}
