"""Small pytest suites in two folders, and gates on them."""

import shlex
import sys
import textwrap

from sycl_bench.judge.policy import Policy
from sycl_bench.live.budget import Limits
from sycl_bench.live.command import Command
from sycl_bench.live.gate import live_gate
from sycl_bench.live.loop import Loop
from sycl_bench.live.subjects.pytest_suites import PytestSuites
from tests.support import cli

PYTEST = (sys.executable, "-m", "pytest", "-p", "pytest_benchmark.plugin", "--assert=plain")
ALONE = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
PREAMBLE = """\
import os, subprocess, sys, threading, time, pytest
HEAD = os.path.basename(os.getcwd()) == "head"
def log(text):
    with open("../log", "a") as file:
        print(text, file=file)
class Clock:
    now = 0.0
    def __call__(self):
        return self.now
    def spend(self, seconds):
        self.now += seconds
clock = Clock()
def hand_over():
    thread = threading.Thread(target=time.sleep, args=[0.001])
    thread.start()
    thread.join()
exact = pytest.mark.benchmark(timer=lambda: clock())
"""
PLAIN = "def test_plain(benchmark): benchmark(int)\n"


def write_trees(folder, suite, addopts=""):
    """Writes one suite into both trees. It tells them apart by `HEAD`."""
    for side in ("base", "head"):
        (folder / side).mkdir(exist_ok=True)
        (folder / side / "pytest.ini").write_text(f"[pytest]\naddopts = {addopts}\n")
        (folder / side / "test_it.py").write_text(PREAMBLE + textwrap.dedent(suite))
    return folder


def gate_command(folder, *options, status, words=PYTEST, variables=None):
    sides = [f"--{side}-command=env -C {side} {shlex.join(words)}" for side in ("base", "head")]
    variables = ALONE | (variables or {})
    return cli("gate", "--pytest", *options, *sides, status=status, cwd=folder, variables=variables)


def suites_in(folder, words=PYTEST, timeout_seconds=30):
    commands = (Command(side, words, ALONE, folder / side) for side in ("base", "head"))
    return PytestSuites(*commands, timeout_seconds, 1, print)


def gate(folder, words=PYTEST, pairs=1, timeout_seconds=30, least=None):
    with suites_in(folder, words, timeout_seconds) as sides:
        return live_gate(Loop(sides, Limits(None, least, pairs), print, sides.clock), Policy())


def rows(outcome):
    return {each.id.name: each for each in outcome.comparisons}


def verdicts(outcome):
    return {name: each.verdict for name, each in rows(outcome).items()}


def logged(folder):
    return (folder / "log").read_text().splitlines()
