"""`gate --metric submissions` on a real program, above the stub."""

import json
import sys

import pytest

from tests.repositories import Project
from tests.support import cli, comparisons

pytestmark = pytest.mark.device

SOLVER = """
import dpctl, dpctl.memory, sycl_bench
queue = dpctl.SyclQueue(property="in_order")
a, b = (dpctl.memory.MemoryUSMDevice(8, queue=queue) for _ in range(2))
def step():
    queue.memcpy_async(a, b, 8)
for index in range(100):
    step()
queue.wait()
"""
GATE = ("--metric=submissions", "--driver=stub", "--format=json")
COMMAND = ("--", sys.executable, "solve.py")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "solver", {"solve.py": SOLVER})


def test_an_added_wait_fails_at_its_line_and_the_saved_head_is_a_baseline(project, tmp_path):
    project.write({"solve.py": SOLVER.replace("8)\nfor", "8)\n    queue.wait()\nfor")})
    saved = tmp_path / "head.json"
    done = project.gate(*GATE, "-o", saved, *COMMAND, status=1)
    slower = [row for row in comparisons(done).values() if row["verdict"] == "slower"]
    assert [(row["name"], row["reason"]) for row in slower] == [
        (
            "solve.step: queue.wait()",
            "+100 waits; the figures are those of waits; a threshold counts this as 100.0% of the "
            "program's submissions in base; at solve.py:7",
        )
    ]
    assert done.stderr.count("Profiling both sides again") == 1
    assert json.loads(saved.read_text())["counts"]["waits"] >= 101
    cli("gate", saved, saved)


def test_a_refactoring_passes_after_one_run_of_each_side(project):
    project.write({"solve.py": '"""A docstring."""' + SOLVER.replace("step", "advance")})
    assert "again" not in project.gate(*GATE, *COMMAND).stderr


def test_a_head_that_hangs_fails(project):
    project.write({"solve.py": "import time; time.sleep(600)"})
    done = project.gate(
        *GATE, "--timeout=2", "--base-command=true", "--", sys.executable, "solve.py", status=1
    )
    assert "did not end within 2 s" in comparisons(done)["all sites"]["reason"]
