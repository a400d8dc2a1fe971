"""The pytest plugin that collects asv's `time_*` benchmarks as tests. PYTEST_DONT_REWRITE

Each test calls pytest-benchmark's fixture. The rules are those of asv_runner 0.3.
"""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import keyword
import os
import pickle
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

_KIND = re.compile(r"(time|timeraw|mem|peakmem|track)_.|(Time|Timeraw|Mem|PeakMem|Track)[A-Z_].")
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_LONGEST_LABEL = 60
_DEFAULT_ROUNDS = 10
"""As many samples as asv takes, unless `repeat` says otherwise."""
_REHEARSED_SECONDS = 0.01
"""asv's `sample_time`. A longer call is not much slowed by starting with cold caches."""


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(pytest, "version_tuple"):  # Before version 7, pytest would refuse the hook.
        config.pluginmanager.register(Suites())


class Suites:
    """Finds the files of asv suites, and keeps what their `setup_cache` functions made."""

    def __init__(self) -> None:
        # The gate removes this copy's folder, also when it has killed pytest.
        self._scratch = tempfile.TemporaryDirectory(dir=Path(__file__).parent)
        self._caches: dict[object, tuple[str, bytes]] = {}

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> AsvFile | None:
        if file_path.suffix != ".py" or file_path.stem in ("conftest", "__main__"):
            return None
        if root := _suite_around(file_path):
            return AsvFile.from_parent(parent, path=file_path, root=root, suites=self)
        return None

    def pytest_unconfigure(self) -> None:
        self._scratch.cleanup()

    def cache_of(self, case: Case) -> tuple[str, object]:
        """The folder to run in, which has `setup_cache`'s files, and a copy of its result."""
        setup_cache = case.attribute("setup_cache")
        key = getattr(setup_cache, "__func__", setup_cache)
        if key not in self._caches:
            folder = tempfile.mkdtemp(dir=self._scratch.name)
            with _working_in(folder):
                self._caches[key] = folder, pickle.dumps(case.make_cache())
        folder, pickled = self._caches[key]
        return folder, pickle.loads(pickled)


class AsvFile(pytest.Module):
    """pytest sees only generated tests, so it cannot take the file's `setup` for its own."""

    def __init__(self, *, root: Path, suites: Suites, **options: Any) -> None:
        super().__init__(**options)
        self._root, self._suites = root, suites

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        module = _import(self._root, self.path)
        self.obj = tests = ModuleType(module.__name__)
        tests.__file__ = module.__file__
        for name, kind, case in _discover(module):
            test = _timing_test(case, self._suites) if kind == "time" else _left_out(kind)
            test.__test__ = True
            setattr(tests, name, test)
        return super().collect()


class Case:
    """One benchmark. A setting comes from its function, or else its instance or its module."""

    def __init__(self, module: ModuleType, owner: type | None, name: str) -> None:
        self._origin = module, owner, name
        holders = [owner(), module] if owner else [module]
        self._function = getattr(holders[0], name)
        self._sources = [self._function, *holders]
        self._setups = self._hooks("setup")[::-1]
        self._teardowns = self._hooks("teardown")

    def fresh(self) -> Case:
        """With an instance of its own, which is freed with all that `setup` gave it."""
        return Case(*self._origin)

    def attribute(self, name: str, default: Any = None) -> Any:
        values = (getattr(source, name, None) for source in self._sources)
        return next((value for value in values if value is not None), default)

    def _hooks(self, name: str) -> list[Callable[..., object]]:
        """asv ignores their case, so that unittest's `setUp` counts."""
        found = (
            getattr(source, key)
            for source in self._sources
            for key in dir(source)
            if key.lower() == name
        )
        return [hook for hook in found if hook is not None]

    def axes(self) -> dict[str, dict[int | str, object]]:
        """For each parameter, its values by their labels."""
        params, names = list(self.attribute("params", ())), list(self.attribute("param_names", ()))
        if params and not isinstance(params[0], (list, tuple)):
            params = [params]
        axes: dict[str, dict[int | str, object]] = {}
        for index, values in enumerate(params):
            name = re.sub(r"\W", "_", str(names[index])) if index < len(names) else ""
            is_taken = keyword.iskeyword(name) or name in ("benchmark", "request", *axes)
            if is_taken or not name.isidentifier():
                name = f"param{index + 1}"
            axes[name] = _by_label(list(values))
        return axes

    def make_cache(self) -> object:
        if not (setup_cache := self.attribute("setup_cache")):
            return None
        for setup in self._setups:
            if not inspect.ismethod(setup) and _needs_no_arguments(setup):
                setup()
        return setup_cache()

    def run(self, benchmark: Any, arguments: tuple[object, ...]) -> None:
        try:
            self._set_up(arguments)
        except NotImplementedError as error:
            self._tear_down(arguments)
            pytest.skip(f"its setup raised {error!r}")
        try:
            if self._setups or self._teardowns:
                self._time_single_calls(benchmark, arguments)
            else:
                benchmark(self._function, *arguments)
        except NotImplementedError as error:
            if "SkipNotImplemented" not in (each.__name__ for each in type(error).__mro__):
                raise
            pytest.skip(f"it raised {error!r}")
        finally:
            self._tear_down(arguments)

    def _time_single_calls(self, benchmark: Any, arguments: tuple[object, ...]) -> None:
        """Every call gets a new setup, whatever `number` says, since it may use up its input."""
        rounds_begun, clock = 0, time.perf_counter
        is_short = False

        def renew() -> None:
            self._tear_down(arguments)
            self._set_up(arguments)

        def before_round() -> None:
            nonlocal rounds_begun, is_short
            rounds_begun += 1
            if rounds_begun == 2 or is_short:
                # Another process may have run since the last round, so a short call is rehearsed.
                began = clock()
                renew()
                self._function(*arguments)
                is_short = clock() - began < _REHEARSED_SECONDS
            if rounds_begun > 1:
                renew()

        repeat = self.attribute("repeat", 0)
        most = repeat[1] if isinstance(repeat, (list, tuple)) else repeat
        rounds = int(most) or _DEFAULT_ROUNDS
        benchmark.pedantic(self._function, args=arguments, setup=before_round, rounds=rounds)

    def _set_up(self, arguments: tuple[object, ...]) -> None:
        for setup in self._setups:
            setup(*arguments)

    def _tear_down(self, arguments: tuple[object, ...]) -> None:
        for teardown in self._teardowns:
            teardown(*arguments)


def _timing_test(case: Case, suites: Suites) -> Any:
    axes = case.axes()

    def test(benchmark: Any, **labels: int | str) -> None:
        values, own = tuple(axis[labels[name]] for name, axis in axes.items()), case.fresh()
        if values in own.attribute("skip_params", ()):
            pytest.skip("its parameters are in skip_params")
        folder, cache = suites.cache_of(case.fresh())
        with _working_in(folder):
            own.run(benchmark, values if cache is None else (cache, *values))

    marks = [pytest.mark.parametrize(name, list(axis)) for name, axis in axes.items()]
    timer = {"timer": case.attribute("timer")} if case.attribute("timer") else {}
    marks.append(pytest.mark.benchmark(disable_gc=True, **timer))  # asv's timeit disables it.
    if case.attribute("skip_benchmark"):
        marks.append(pytest.mark.skip(reason="it is marked with skip_benchmark"))
    signature = inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in ("benchmark", *axes)]
    )
    vars(test).update(__signature__=signature, pytestmark=marks)
    return test


def _left_out(kind: str) -> Any:
    @pytest.mark.skip(reason=f"asv's {kind}_ benchmarks are left out; only time_ ones are run")
    def test(benchmark: Any) -> None:
        """It asks for the fixture so that it is listed among the benchmarks."""

    return test


def _discover(module: ModuleType) -> Iterator[tuple[str, str, Case]]:
    """Each benchmark's name and kind. As in asv, imported and inherited ones count."""
    for name, value in list(vars(module).items()):
        if name.startswith("_"):
            continue
        if inspect.isclass(value) and not inspect.isabstract(value):
            for member in dir(value):
                if kind := _kind(member, getattr(value, member, None)):
                    yield f"{name}.{member}", kind, Case(module, value, member)
        elif kind := _kind(name, value):
            yield name, kind, Case(module, None, name)


def _kind(name: str, function: object) -> str | None:
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return None
    found = _KIND.match(getattr(function, "benchmark_name", name).rpartition(".")[2])
    return (found[1] or found[2]).lower() if found else None


def _by_label(values: Sequence[object]) -> dict[int | str, object]:
    """Values with equal labels are numbered."""
    labelled: dict[int | str, object] = {}
    counts: Counter[str] = Counter()
    for value in values:
        label = _label(value)
        counts[label] += 1
        if counts[label] > 1:
            labelled[f"{label}#{counts[label]}"] = value
        else:
            labelled[value if type(value) is int else label] = value
    return labelled


def _label(value: object) -> str:
    """The same in every process and tree: it shows no address, path or order of a set."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, (list, tuple)):
        text = f"({','.join(map(_label, value))})"
    elif isinstance(value, (set, frozenset)):
        text = _label(sorted(map(_label, value)))
    elif isinstance(value, dict):
        text = _label([f"{_label(key)}={_label(each)}" for key, each in value.items()])
    elif isinstance(name := getattr(value, "__name__", None), str):
        text = name
    elif re.search(r"0x[0-9a-fA-F]{6}|[{\n/]", text := repr(value)):
        text = type(value).__name__
    return text if len(text) <= _LONGEST_LABEL else type(value).__name__


def _suite_around(file: Path) -> Path | None:
    """The `benchmark_dir` of a config above this file, if asv would import the file from there."""
    roots = {root for folder in file.parents for root in _benchmark_dirs(folder)}
    for package in file.parents:
        if not (package / "__init__.py").is_file():
            break
        if package.resolve() in roots:
            return package
    return None


@lru_cache(maxsize=None)  # noqa: UP033 - Python 3.8 lacks functools.cache.
def _benchmark_dirs(folder: Path) -> list[Path]:
    """asv's configs are JSON with comments and trailing commas."""
    roots = []
    for config in (folder / "asv.conf.json", folder / "asv.conf.jsonc"):
        if config.is_file():
            text = config.read_text(encoding="utf-8", errors="replace")
            text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", text)
            named = re.search(r'"benchmark_dir"\s*:\s*"([^"]*)"', text)
            roots.append((folder / (named[1] if named else "benchmarks")).resolve())
    return roots


def _import(root: Path, file: Path) -> ModuleType:
    """The suite is a top-level package of its folder's name, whatever `sys.path` holds."""
    package = root.name.replace(".", "_")
    while package in sys.modules and not _is_package_at(sys.modules[package], root):
        package += "_"
    if package not in sys.modules:
        spec = importlib.util.spec_from_file_location(package, root / "__init__.py")
        assert spec and spec.loader
        sys.modules[package] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[package])
        except BaseException:
            del sys.modules[package]
            raise
    parts = [part for part in file.relative_to(root).with_suffix("").parts if part != "__init__"]
    return importlib.import_module(".".join([package, *parts]))


def _is_package_at(module: ModuleType, folder: Path) -> bool:
    return any(Path(each).resolve() == folder.resolve() for each in getattr(module, "__path__", ()))


def _needs_no_arguments(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return False
    return True


@contextmanager
def _working_in(folder: str) -> Iterator[None]:
    before = Path.cwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)
