"""The whole output of the commands on saved files. `UPDATE_GOLDEN=1` rewrites what is expected."""

import os

import pytest

from tests.support import ROOT

DATA = ROOT / "tests/data"
COMMANDS = {
    "timed": "gate released/timed.json released/timed.json",
    "timed-markdown": "compare released/timed.json released/timed.json --format markdown",
    "timed-against-stub": "gate released/timed.json released/stubbed.json",
    "guards": "gate misleading/base.json misleading/completion10.json",
    "pass": "gate misleading/base.json misleading/base.json",
    "counts": "gate recipe/baseline.json recipe/head.json",
    "by-flag": "compare released/counted.json --by no_handler",
    "reruns": "gate other_tools/google-reruns/base other_tools/google-reruns/head",
    "context": "gate saved/gpu-in-context/base.json saved/gpu-in-context/head.json",
    "context-json": "gate saved/gpu-in-context/base.json saved/gpu-in-context/head.json "
    "--format json",
    "context-junit": "gate saved/gpu-in-context/base.json saved/gpu-in-context/head.json "
    "--format junit",
    "counter": "gate saved/counter-time-overlap/base.json saved/counter-time-overlap/head.json "
    "--metric Pixels/WallTime",
    "second-attempt": "gate --history saved/rerun-turns-green/runs "
    "saved/rerun-turns-green/attempt2.json",
    "branch": "gate --history saved/history-branch-runs/runs saved/history-branch-runs/head.json",
    "spike": "gate --history saved/spike-in-a-new-row/runs saved/spike-in-a-new-row/head.json",
    "history": "history saved/history-branch-runs/runs",
    "history-hosts": "history saved/history-hosted-runners/runs",
    "history-two-pythons": "history noise/history-two-pythons",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_whole_output(name, call, monkeypatch):
    monkeypatch.chdir(DATA)
    status, output, errors = call(COMMANDS[name])
    found = f"$ sycl-bench {COMMANDS[name]}\n{output}{errors}[exit {int(status)}]\n"
    golden = DATA / "golden" / f"{name}.txt"
    if os.environ.get("UPDATE_GOLDEN"):
        golden.write_text(found)
    assert found == golden.read_text()
