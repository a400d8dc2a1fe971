"""asv suites, as the plugin hands them to pytest-benchmark."""

import ast
import json
import shutil
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from sycl_bench.live.pytest_turns.inside import asv
from tests.support import execute

CONFIG = """{
    "project_url": "https://example.com/", // "benchmark_dir": "old",
    /* "benchmark_dir": "older", */
    "benchmark_dir": "suite",
}"""
UNRELATED = "raise SystemError('imported')"
PROJECT = {
    "perf/asv.conf.json": CONFIG,
    "setup.py": UNRELATED,
    "benchmarks/__init__.py": "",
    "benchmarks/bench_no_config.py": UNRELATED,
    "perf/plot.py": UNRELATED,
    "perf/suite/scripts/no_package.py": UNRELATED,
    "perf/suite/__init__.py": "def time_in_init(): pass",
    "perf/suite/common.py": """
        import os
        def log(*words):
            with open(os.environ["LOG"], "a") as file:
                print(*words, file=file)
    """,
    "perf/suite/deep/__init__.py": "",
    "perf/suite/deep/order.py": """
        from ..common import log
        def setup(n): log("order", "module", n)
        def teardown(n): log("order", "/module")
        class Hooks:
            params, repeat, number = [7], 1, 1
            def setUp(self, n): log("order", "class")
            def teardown(self, n): log("order", "/class")
            def time_it(self, n): log("order", "call")
            time_it.setup = lambda n: log("order", "function")
            time_it.teardown = lambda n: log("order", "/function")
    """,
    "perf/suite/names.py": """
        import abc, json
        from suite.common import log
        class Grid:
            params, param_names = ([1, 2], ["a"]), ["row count", "class"]
            def time_cell(self, rows, letter): assert (rows, letter) in [(1, "a"), (2, "a")]
            def time_own(self, flag): assert flag is True
            time_own.params = [True]
            def helper(self): raise SystemError
        def time_objects(value): log("objects", type(value).__name__)
        time_objects.params = [json, object(), object(), lambda: 0, {"b", "a"}, (1, int), 1, "1"]
        class Abstract(abc.ABC):
            @abc.abstractmethod
            def make(self): pass
            def time_inherited(self): self.make()
        class Concrete(Abstract):
            def make(self): pass
        class _Private:
            def time_hidden(self): pass
        def renamed(): pass
        renamed.benchmark_name = "custom.time_renamed"
        def TimeCamel(): pass
        def timing(): pass
    """,
    "perf/suite/state.py": """
        import pathlib
        from .common import log
        class Consumes:
            def setup(self): self.items = [1]
            def time_pop(self): self.items.pop()
        class Cached:
            params = [1, 2]
            def setup_cache(self):
                log("cache", "made")
                pathlib.Path("data").write_text("kept")
                return []
            def time_read(self, cache, n):
                cache.append(n)
                assert set(cache) == {n} and pathlib.Path("data").read_text() == "kept"
    """,
    "perf/suite/skips.py": """
        class SkipNotImplemented(NotImplementedError): pass
        class Unsupported:
            def setup(self): raise NotImplementedError
            def time_it(self): raise SystemError
        def time_declines(): raise SkipNotImplemented
        def time_unfinished(): raise NotImplementedError
        def time_some(n): assert n == 1
        time_some.params, time_some.skip_params = [1, 2], [(2,)]
        def time_marked(): raise SystemError
        time_marked.skip_benchmark = True
        def mem_a(): raise SystemError
        peakmem_a = track_a = timeraw_a = mem_a
    """,
}


def run_pytest(folder, files, *words, status=0):
    """With a copy of the plugin, as in a user's environment."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    shutil.copy(asv.__file__, folder / "copied_plugin.py")
    (folder / "pytest.ini").write_text("[pytest]\n")
    command = [sys.executable, "-m", "pytest", "-ppytest_benchmark.plugin", "-pcopied_plugin"]
    variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "LOG": str(folder / "log")}
    return execute([*command, "--benchmark-max-time=0.001", *words], variables, status, folder)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("asv")
    run_pytest(folder, PROJECT, "--junit-xml=tests.xml", "--benchmark-json=times.json", status=1)
    outcomes = {}
    for case in ElementTree.parse(folder / "tests.xml").iter("testcase"):
        ending = next(((each.tag, each.get("message")) for each in case), ("passed", ""))
        outcomes.setdefault(case.get("classname"), {})[case.get("name")] = ending
    lines = [line.split(" ", 1) for line in (folder / "log").read_text().splitlines()]
    times = json.loads((folder / "times.json").read_text())["benchmarks"]
    return SimpleNamespace(
        folder=folder,
        outcomes=outcomes,
        logged=lambda topic: [text for name, text in lines if name == topic],
        timed={each["name"]: each for each in times},
    )


def test_only_the_packages_that_a_config_names_are_imported(session):
    modules = ("__init__", "deep.order", "names", "skips", "state")
    assert session.outcomes.keys() == {f"perf.suite.{name}" for name in modules}


def test_benchmarks_are_found_as_asv_finds_them_and_their_names_hold_no_address(session):
    objects = ("json", "object", "object#2", "<lambda>", "(a,b)", "(1,int)", "1", "1#2")
    assert session.outcomes["perf.suite.names"] == dict.fromkeys(
        [
            *("Grid.time_cell[1-a]", "Grid.time_cell[2-a]", "Grid.time_own[True]"),
            *(f"time_objects[{label}]" for label in objects),
            *("Concrete.time_inherited", "renamed", "TimeCamel"),
        ],
        ("passed", ""),
    )
    assert session.timed["Grid.time_cell[2-a]"]["params"] == {"row_count": 2, "param2": "a"}
    given = set(session.logged("objects"))
    assert given == {"module", "object", "function", "set", "tuple", "int", "str"}


def test_setups_run_from_the_module_inwards_and_teardowns_outwards(session):
    setups, teardowns = ["module 7", "class", "function"], ["/function", "/class", "/module"]
    assert session.logged("order") == [*setups, "call", *teardowns]


def test_each_call_gets_a_new_setup(session):
    assert session.outcomes["perf.suite.state"]["Consumes.time_pop"] == ("passed", "")
    assert session.timed["Consumes.time_pop"]["stats"]["rounds"] == 10


def test_the_cache_is_made_once_and_each_benchmark_gets_a_copy_and_its_files(session):
    assert {ending for ending, _ in session.outcomes["perf.suite.state"].values()} == {"passed"}
    assert session.logged("cache") == ["made"]
    assert not list(session.folder.rglob("data"))


def test_what_asv_skips_is_skipped_and_other_kinds_are_named(session):
    outcomes = session.outcomes["perf.suite.skips"]
    not_skipped = {name: ending for name, (ending, _) in outcomes.items() if ending != "skipped"}
    assert not_skipped == {"time_unfinished": "failure", "time_some[1]": "passed"}
    assert {"Unsupported.time_it", "time_declines", "time_some[2]", "time_marked"} < outcomes.keys()
    for kind in ("mem_", "peakmem_", "track_", "timeraw_"):
        assert f" {kind} " in outcomes[f"{kind}a"][1]


def test_one_benchmark_is_selected_by_its_id(tmp_path):
    chosen = "perf/suite/names.py::Grid.time_cell[2-a]"
    assert " 1 passed " in run_pytest(tmp_path, PROJECT, chosen).stdout


def test_two_suites_of_one_name_keep_their_own_modules_and_a_broken_file_is_named(tmp_path):
    files = {"b/benchmarks/broken.py": "import no_such_module"}
    for name in "ab":
        files |= {
            f"{name}/asv.conf.json": "{}",
            f"{name}/benchmarks/__init__.py": f"ID = {name!r}",
            f"{name}/benchmarks/it.py": f"from . import ID\ndef time_a(): assert ID == '{name}'",
        }
    output = run_pytest(tmp_path, files, "--continue-on-collection-errors", status=1).stdout
    assert " 2 passed, 1 error " in output and "ERROR b/benchmarks/broken.py" in output


def test_the_plugin_is_python_3_8():
    assert ast.parse(Path(asv.__file__).read_text(), feature_version=(3, 8)).body
