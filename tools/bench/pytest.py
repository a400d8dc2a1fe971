"""`gate --pytest`, `--benchmark-compare-fail` and `asv continuous` on the same commits.

The suites `python` and `dpnp` have five benchmarks, and heads with the same code or 10% more work
in one of them. `tests-50` and `tests-200` repeat the first to that many tests. For a real suite,
give --repository, --unchanged, --gain and --command: the gain is judged backwards, as a regression.
Each trial is added to FOLDER/trials.jsonl, and a second run goes on from there.
"""

import json
import os
import re
import shlex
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
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from random import Random
from typing import Annotated

import typer

from sycl_bench.errors import Exit, UsageError, unknown
from tools.command import ROOT, busy_loops

_ASV = "asv==0.6.6"
_SUITES = {
    "python": "python.py",
    "dpnp": "arrays.py",
    "tests-50": "python.py",
    "tests-200": "python.py",
}
_PHASE_SECONDS = (0.5, 5)
_THRESHOLD_PERCENT = 5
"""Half the planted slowdown, for the other tools. The gate keeps its default of 3%."""
_PYTEST = (
    *("env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"),  # without the plugins of this environment
    *(sys.executable, "-m", "pytest", "benchmarks/test_work.py"),
)
_VARIABLES = {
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
@pytest.mark.parametrize("name", [*work.REPEATS] * work.COPIES)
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


class Load(StrEnum):
    QUIET = "quiet"
    BUSY = "busy"
    CHANGING = "changing"


@dataclass(frozen=True)
class Change:
    """What one trial judges."""

    repository: Path
    base: str
    head: str
    command: Sequence[str] = _PYTEST
    gate_options: Sequence[str] = ()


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
    copies = int(suite.removeprefix("tests-")) // 5 if suite.startswith("tests-") else 1
    return (ROOT / "tools/programs/branch" / _SUITES[suite]).read_text() + f"COPIES = {copies}\n"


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


def _gate(change: Change, *options: str) -> Verdict:
    gate = (sys.executable, "-P", "-m", "sycl_bench", "gate", "--pytest", "--format=json")
    refs = (f"--base-ref={change.base}", f"--head-ref={change.head}")
    words = (*gate, *refs, *change.gate_options, *options, "--", *change.command)
    status, output = _run(change.repository, *words, allowed=(0, 1, 3))
    rows = json.JSONDecoder().raw_decode(output)[0]["comparisons"]
    for row in rows if status == Exit.UNDECIDED else ():
        if row["verdict"] == "inconclusive":
            print(f"{row['name']} was undecided: {row['reason']}", file=sys.stderr)
    return Exit(status), [row["name"] for row in rows if row["verdict"] == "slower"]


def _compare_fail(change: Change) -> Verdict:
    with tempfile.TemporaryDirectory() as storage:
        words = (*change.command, "--benchmark-enable", f"--benchmark-storage={storage}")
        _run(change.repository, "git", "switch", "--detach", change.base)
        _run(change.repository, *words, "--benchmark-save=base")
        _run(change.repository, "git", "switch", "--detach", change.head)
        limit = f"--benchmark-compare-fail=median:{_THRESHOLD_PERCENT}%"
        status, output = _run(
            change.repository, *words, "--benchmark-compare", limit, allowed=(0, 1)
        )
    return Exit(status), re.findall(r"(test_\S+).* - Field 'median' has failed", output)


def _asv(change: Change) -> Verdict:
    factor = f"--factor={1 + _THRESHOLD_PERCENT / 100}"
    shutil.rmtree(change.repository / ".asv/results", ignore_errors=True)
    words = ("continuous", factor, change.base, change.head)
    status, output = _asv_command(change.repository, *words, allowed=(0, 1))
    if "BENCHMARKS" not in output or "failed" in output:
        raise UsageError(f"asv did not run the suite:\n{output}")
    return Exit(status), re.findall(r"^\| \+ .*time_work\('(\w+)'\)", output, re.MULTILINE)


_TOOLS: dict[str, Callable[[Change], Verdict]] = {
    "gate": _gate,
    "counts": lambda change: _gate(change, "--metric=instructions"),
    "compare-fail": _compare_fail,
    "asv": _asv,
}


def _schedule(names: Sequence[str], planted: int, same: int) -> Iterator[tuple[int, str | None]]:
    """In turns, so that a part of a run is a fair sample."""
    for number in range(max(planted, same)):
        if number < planted:
            yield number, names[number % len(names)]
        if number < same:
            yield number, None


def _print_table(trials: Sequence[Trial]) -> None:
    print("| suite | tool | caught | median | same code: passed, failed, undecided | median |")
    print("| --- " * 6 + "|")
    for key in dict.fromkeys((trial.suite, trial.tool) for trial in trials):
        own = [trial for trial in trials if (trial.suite, trial.tool) == key]
        planted, same = [t for t in own if t.planted], [t for t in own if not t.planted]
        caught = sum(
            t.status == Exit.FAILED and any(re.search(t.planted or "", name) for name in t.slower)
            for t in planted
        )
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


_LOADS: dict[Load, Callable[[], AbstractContextManager[object]]] = {
    Load.QUIET: nullcontext,
    Load.BUSY: busy_loops,
    Load.CHANGING: changing_load,
}


def _own_suite(folder: Path, suite: str, with_asv: bool) -> dict[str | None, Change]:
    """By the benchmark that is slower, if any."""
    if not folder.exists():
        _make_repository(folder, suite)
    if with_asv and not (folder / ".asv/env").exists():
        _install_asv(folder)
    return {name: Change(folder, "main", name or "same") for name in (None, *_names(suite))}


def main(
    parts: Annotated[
        list[str] | None,
        typer.Argument(help=f"Suites ({', '.join(_SUITES)}) and tools ({', '.join(_TOOLS)})."),
    ] = None,
    planted: Annotated[int, typer.Option(help="Trials on a slower head.")] = 20,
    same: Annotated[int, typer.Option(help="Trials on the same code.")] = 20,
    load: Annotated[Load, typer.Option(help="Of two busy loops.")] = Load.QUIET,
    repository: Annotated[Path | None, typer.Option(help="It is cloned into FOLDER.")] = None,
    unchanged: Annotated[str, typer.Option(help="Its commit that changes no code.")] = "",
    gain: Annotated[str, typer.Option(help="Its commit that made tests faster.")] = "",
    gained: Annotated[str, typer.Option(help="A pattern for the names of those.")] = ".",
    command: Annotated[str, typer.Option(help="Its pytest, in its own environment.")] = "",
    gate_options: Annotated[str, typer.Option(help="Such as --install.")] = "",
    seconds: Annotated[float, typer.Option(help="Start no trial after this long.")] = float("inf"),
    folder: Annotated[Path, typer.Option(help="Remove it to start afresh.")] = ROOT
    / "build/pytest",
) -> None:
    for part in set(parts or ()) - {*_SUITES, *_TOOLS}:
        raise UsageError(f"{part}: {unknown('part', part, [*_SUITES, *_TOOLS])}")
    tools = [name for name in _TOOLS if name in (parts or ())] or ["gate", "compare-fail"]
    folder, deadline = folder.resolve(), time.monotonic() + seconds
    folder.mkdir(parents=True, exist_ok=True)
    suites: dict[str, dict[str | None, Change]] = {}
    if repository:
        if not (unchanged and gain and command):
            raise UsageError("--repository needs --unchanged, --gain and --command")
        if not (clone := folder / repository.resolve().name).exists():
            _run(folder, "git", "clone", repository.resolve(), clone)
        words = shlex.split(command), shlex.split(gate_options)
        suites[clone.name] = {
            None: Change(clone, f"{unchanged}~1", unchanged, *words),
            gained: Change(clone, gain, f"{gain}~1", *words),
        }
    else:
        for name in [name for name in _SUITES if name in (parts or ())] or ["python", "dpnp"]:
            suites[name] = _own_suite(folder / name, name, "asv" in tools)
    log = folder / "trials.jsonl"
    log.touch()
    trials = [Trial(**json.loads(line)) for line in log.read_text().splitlines()]
    done = {(trial.suite, trial.tool, trial.number, trial.planted) for trial in trials}
    wanted = [
        (f"{suite}, {load}", tool, number, name, changes[name])
        for suite, changes in suites.items()
        for number, name in _schedule(list(filter(None, changes)), planted, same)
        for tool in tools
    ]
    with _LOADS[load]():
        for suite, tool, number, slower_test, change in sorted(wanted, key=lambda each: each[2]):
            if (suite, tool, number, slower_test) in done or time.monotonic() > deadline:
                continue
            began = time.monotonic()
            status, slower = _TOOLS[tool](change)
            took = time.monotonic() - began
            trials.append(Trial(suite, tool, number, slower_test, status, slower, took))
            with log.open("a") as file:
                print(json.dumps(asdict(trials[-1])), file=file)
    _print_table(trials)
