"""`gate --pytest`, `--benchmark-compare-fail` and `asv continuous`, beside a changing load.

Each judges branches of a scratch repository with five benchmarks: one with the same code, and five
with 10% more work in one benchmark. It all takes nearly three hours. Each trial is added to
FOLDER/trials.jsonl, and a second run goes on from there. `long-gate`, the gate with a budget of
300 s, runs only if it is named.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import Annotated

import typer

from sycl_bench.errors import Exit, UsageError, unknown
from tools.command import ROOT, busy_loops

_ASV = "asv==0.6.6"
_SUITES = {"python": "python.py", "dpnp": "arrays.py"}
_PHASE_SECONDS = (0.5, 5)
_THRESHOLD_PERCENT = 5
"""Half the planted slowdown, for the other tools. The gate keeps its default of 3%."""
_PYTEST = (sys.executable, "-m", "pytest", "benchmarks/test_work.py")
_VARIABLES = {
    # Like a project of its own, without the plugins of this one's environment.
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    **{f"GIT_{role}_NAME": "bench" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "bench@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}
_INSTALL = "import shutil, site; shutil.copy('work.py', site.getsitepackages()[0])"
_ASV_CONFIG = {
    "version": 1,
    "project": "work",
    "repo": ".",
    "branches": ["main"],
    "environment_type": "virtualenv",
    "benchmark_dir": "asv_benchmarks",
    "build_command": [],
    "uninstall_command": [],
    "install_command": [f'in-dir={{build_dir}} python -c "{_INSTALL}"'],
    **{f"{kind}_dir": f".asv/{kind}" for kind in ("env", "results", "html")},
}
_FILES = {
    ".gitignore": ".asv\n.benchmarks\n__pycache__\n",
    "pytest.ini": "[pytest]\naddopts = -p pytest_benchmark.plugin\n",
    "benchmarks/test_work.py": """\
import pytest, work
@pytest.mark.parametrize("name", work.REPEATS)
def test_work(benchmark, name):
    benchmark(work.run, name)
""",
    "asv.conf.json": json.dumps(_ASV_CONFIG),
    "asv_benchmarks/__init__.py": "",
    "asv_benchmarks/timing.py": """\
import work
def time_work(name):
    work.run(name)
time_work.params = list(work.REPEATS)
""",
}

Verdict = tuple[Exit, list[str]]
"""With the benchmarks that were called slower."""


@dataclass(frozen=True)
class Trial:
    suite: str
    tool: str
    number: int
    planted: str | None
    status: int
    slower: list[str]
    seconds: float


def _run(folder: Path, *words: str | Path, allowed: Sequence[int] = (0,)) -> tuple[int, str]:
    done = subprocess.run(
        words, cwd=folder, env={**os.environ, **_VARIABLES}, capture_output=True, text=True
    )
    if done.returncode not in allowed:
        raise UsageError(f"{' '.join(map(str, words))}:\n{done.stdout}{done.stderr}")
    return done.returncode, done.stdout + done.stderr


def _source(suite: str) -> str:
    return (ROOT / "tools/programs/branch" / _SUITES[suite]).read_text()


def _names(suite: str) -> list[str]:
    return re.findall(r'"(\w+)": 10\b', _source(suite))


def _make_repository(folder: Path, suite: str) -> None:
    source = _source(suite)
    for name, text in {**_FILES, "work.py": source}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    _run(folder, "git", "init", "--initial-branch=main")
    _run(folder, "git", "add", ".")
    _run(folder, "git", "commit", "--message=main")
    heads = {name: source.replace(f'"{name}": 10', f'"{name}": 11') for name in _names(suite)}
    for branch, text in {"same": f"# A comment.\n{source}", **heads}.items():
        _run(folder, "git", "switch", "--create", branch, "main")
        (folder / "work.py").write_text(text)
        _run(folder, "git", "commit", "--all", f"--message={branch}")


def _install_asv(repository: Path) -> None:
    """asv and the environment that it makes are set up off the clock."""
    home = repository / ".asv/tool"
    _run(repository, sys.executable, "-m", "uv", "venv", "--clear", "-p", sys.executable, home)
    _run(repository, sys.executable, "-m", "uv", "pip", "install", "-p", home, _ASV)
    _asv_command(repository, "machine", "--yes")
    _asv_command(repository, "setup", allowed=(0, 1))  # This version ends with 1 when it succeeds.
    for packages in repository.glob(".asv/env/*/lib/*/site-packages"):  # It gets our dpnp.
        (packages / "ours.pth").write_text(f"{ROOT}\n{sysconfig.get_path('purelib')}\n")


def _asv_command(repository: Path, *words: str, allowed: Sequence[int] = (0,)) -> tuple[int, str]:
    """asv keeps a file in the home folder, and hides from benchmarks what `PYTHONPATH` names."""
    home = repository / ".asv/tool"
    own_home = ["env", "-u", "PYTHONPATH", f"HOME={home}"] if words[0] != "setup" else []
    return _run(repository, *own_home, home / "bin/asv", *words, allowed=allowed)


def _gate(repository: Path, _branch: str, options: Sequence[str] = ()) -> Verdict:
    gate = (sys.executable, "-P", "-m", "sycl_bench", "gate", "--base-ref=main", "--pytest")
    words = (*gate, *options, "--format=json", "--", *_PYTEST)
    status, output = _run(repository, *words, allowed=(0, 1, 3))
    rows = json.JSONDecoder().raw_decode(output)[0]["comparisons"]
    if broken := [row for row in rows if row["verdict"] in ("failed", "missing", "new")]:
        raise UsageError(f"the suite did not run: {broken}")
    return Exit(status), [row["params"]["name"] for row in rows if row["verdict"] == "slower"]


def _compare_fail(repository: Path, branch: str) -> Verdict:
    with tempfile.TemporaryDirectory() as storage:
        words = (*_PYTEST, f"--benchmark-storage={storage}")
        _run(repository, "git", "switch", "main")
        _run(repository, *words, "--benchmark-save=base")
        _run(repository, "git", "switch", branch)
        limit = f"--benchmark-compare-fail=median:{_THRESHOLD_PERCENT}%"
        status, output = _run(repository, *words, "--benchmark-compare", limit, allowed=(0, 1))
    return Exit(status), re.findall(r"test_work\[(\w+)\].* - Field 'median' has failed", output)


def _asv(repository: Path, branch: str) -> Verdict:
    factor = f"--factor={1 + _THRESHOLD_PERCENT / 100}"
    shutil.rmtree(repository / ".asv/results", ignore_errors=True)
    status, output = _asv_command(repository, "continuous", factor, "main", branch, allowed=(0, 1))
    if "BENCHMARKS" not in output or "failed" in output:
        raise UsageError(f"asv did not run the suite:\n{output}")
    return Exit(status), re.findall(r"^\| \+ .*time_work\('(\w+)'\)", output, re.MULTILINE)


_TOOLS: dict[str, Callable[[Path, str], Verdict]] = {
    "gate": _gate,
    "compare-fail": _compare_fail,
    "asv": _asv,
    "long-gate": partial(_gate, options=["--budget=300"]),
}
_DEFAULT_TOOLS = ("gate", "compare-fail", "asv")


def _schedule(suite: str, planted: int, same: int) -> Iterator[tuple[int, str | None]]:
    """One planted trial to two of the same code, so that a part of a run is a fair sample."""
    names = _names(suite)
    for number in range(max(2 * planted, same)):
        if number % 2 == 0 and number < 2 * planted:
            yield number, names[number // 2 % len(names)]
        if number < same:
            yield number, None


def _print_table(trials: Sequence[Trial]) -> None:
    print("| suite | tool | 10% caught | median | same code: passed, failed, undecided | median |")
    print("| --- " * 6 + "|")
    for key in dict.fromkeys((trial.suite, trial.tool) for trial in trials):
        own = [trial for trial in trials if (trial.suite, trial.tool) == key]
        planted, same = [t for t in own if t.planted], [t for t in own if not t.planted]
        caught = sum(t.status == Exit.FAILED and t.planted in t.slower for t in planted)
        statuses = Counter(trial.status for trial in same)
        counts = ", ".join(str(statuses[each]) for each in (Exit.FINE, Exit.FAILED, Exit.UNDECIDED))
        cells = (*key, f"{caught} of {len(planted)}", _median(planted), counts, _median(same))
        print(f"| {' | '.join(cells)} |")


def _median(trials: Sequence[Trial]) -> str:
    return f"{statistics.median(trial.seconds for trial in trials):.0f} s" if trials else ""


@contextmanager
def changing_load() -> Iterator[None]:
    """Two busy loops that run for a random 0.5 to 5 s, and then rest for as random a time."""
    over, random = threading.Event(), Random()

    def alternate() -> None:
        while not over.wait(random.uniform(*_PHASE_SECONDS)):
            with busy_loops():
                over.wait(random.uniform(*_PHASE_SECONDS))

    thread = threading.Thread(target=alternate)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def main(
    parts: Annotated[
        list[str] | None,
        typer.Argument(
            help="Suites (python, dpnp) and tools (gate, compare-fail, asv, long-gate)."
        ),
    ] = None,
    planted: Annotated[int, typer.Option(help="Trials on a slower head.")] = 20,
    same: Annotated[int, typer.Option(help="Trials on the same code.")] = 40,
    seconds: Annotated[float, typer.Option(help="Start no trial after this long.")] = float("inf"),
    folder: Annotated[Path, typer.Option(help="Remove it to start afresh.")] = ROOT
    / "build/pytest",
) -> None:
    for part in set(parts or ()) - {*_SUITES, *_TOOLS}:
        raise UsageError(f"{part}: {unknown('part', part, [*_SUITES, *_TOOLS])}")
    suites = [name for name in _SUITES if name in (parts or ())] or [*_SUITES]
    tools = [name for name in _TOOLS if name in (parts or ())] or [*_DEFAULT_TOOLS]
    folder, deadline = folder.resolve(), time.monotonic() + seconds
    for suite in suites:
        if not (folder / suite).exists():
            _make_repository(folder / suite, suite)
        if "asv" in tools and not (folder / suite / ".asv/env").exists():
            _install_asv(folder / suite)
    log = folder / "trials.jsonl"
    log.touch()
    trials = [Trial(**json.loads(line)) for line in log.read_text().splitlines()]
    done = {(trial.suite, trial.tool, trial.number, trial.planted) for trial in trials}
    wanted = [(s, t, *each) for s in suites for each in _schedule(s, planted, same) for t in tools]
    with changing_load():
        for suite, tool, number, name in sorted(wanted, key=lambda each: each[2]):
            if (suite, tool, number, name) in done or time.monotonic() > deadline:
                continue
            _run(folder / suite, "git", "switch", name or "same")
            began = time.monotonic()
            status, slower = _TOOLS[tool](folder / suite, name or "same")
            trials.append(
                Trial(suite, tool, number, name, status, slower, time.monotonic() - began)
            )
            with log.open("a") as file:
                print(json.dumps(asdict(trials[-1])), file=file)
    _print_table(trials)
