"""Building the C++ against a runtime's own headers, once for each set of inputs.

The direct path lives in header templates, so no one binary can serve two runtimes.
"""

import hashlib
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from queue import Empty, SimpleQueue

from sycl_bench.errors import UsageError, cause_of, full_disk_in
from sycl_bench.runtime.build import compilers
from sycl_bench.runtime.build.compilers import UNTRANSLATED, Compiler, CxxFlags, host_compiler
from sycl_bench.runtime.build.includes import LINK_LISTING_FLAG, LISTING_FLAGS, Includes
from sycl_bench.runtime.build.module import PACKAGE, PUBLIC_HEADERS, Module
from sycl_bench.runtime.cache import CacheEntry, CacheKind, unusable
from sycl_bench.runtime.file_facts import folder_digest
from sycl_bench.runtime.find import SUPPORTED, Runtime, check_loadable, check_root, embedded_driver
from sycl_bench.runtime.processes import ProcessGroup

FLAGS = (
    "-std=c++17",
    "-O2",
    "-DNDEBUG",
    "-Wall",
    "-Wextra",
    "-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING",
)
_LIBRARY_FLAGS = ("-fPIC", "-shared", "-fvisibility=hidden", "-fvisibility-inlines-hidden")
# These name the inlined functions in a count, and change no code. Valgrind 3.19 lacks DWARF 5.
_LINE_TABLES = ("-gdwarf-4", "-g1")
_SYCL_LINE_TABLES = ("-gdwarf-4", "-gline-tables-only", "-fdebug-info-for-profiling")
_MOST_JOBS = 8
_WAKE_SECONDS = 0.1


@dataclass(frozen=True)
class _Recipe:
    """How one library is made. Every field goes into its cache key."""

    compiler: Compiler
    sources: tuple[Path, ...]
    flags: tuple[str, ...]
    link_flags: tuple[str, ...]
    output_name: str
    uses_sycl: bool
    cxxflags: CxxFlags
    is_users: bool


@dataclass(frozen=True)
class Builder:
    runtime: Runtime
    compiler: Compiler
    environment: Mapping[str, str] = field(
        default_factory=lambda: os.environ, repr=False, hash=False
    )
    """The compilers run in it, and its CXX builds the `host_only` modules."""
    cxxflags: CxxFlags = field(default_factory=CxxFlags)
    """For all that includes the runtime's headers. Stubs and shims are built without them."""

    def build(self, module: Module) -> Path:
        """A library to open by its path, which may therefore hold any character."""
        with ProcessGroup() as group:
            return self._build(self._recipe(module), group)

    def build_all(
        self, modules: Iterable[Module], tell: Callable[[str], None]
    ) -> dict[Module, Path]:
        """Libraries for workers, which find some of them, and the runtime, by search paths."""
        check_root()
        check_loadable(self.runtime)
        recipes = {module: self._recipe(module) for module in modules}
        entries = {module: self._entry(recipe) for module, recipe in recipes.items()}
        built = {
            module: entry.folder / module.file_name
            for module, entry in entries.items()
            if entry.complete
        }
        if missing := [module for module in recipes if module not in built]:
            tell(f"Building {len(missing)} C++ module(s) for runtime {self.runtime.release}, once")
            built |= self._build_together({module: recipes[module] for module in missing})
        return built

    def _build_together(self, recipes: Mapping[Module, _Recipe]) -> dict[Module, Path]:
        jobs = min(len(os.sched_getaffinity(0)), _MOST_JOBS)
        # The group ends first, so that the pool never waits for a compiler after an error.
        with ThreadPoolExecutor(jobs) as pool, ProcessGroup() as group:
            builds = {each: pool.submit(self._build, recipes[each], group) for each in recipes}
            _wait_for(list(builds.values()))
        return {module: build.result() for module, build in builds.items()}

    @cached_property
    def _headers_digest(self) -> str:
        return folder_digest(self.runtime.include / "sycl")

    @cached_property
    def _host_compiler(self) -> Compiler:
        return host_compiler(self.environment)

    def _recipe(self, module: Module) -> _Recipe:
        defines = [f"-D{macro}={value}" for macro, value in module.defines]
        runtime_library = f"-l{self.cxxflags.runtime_library}"
        compiler = self._host_compiler if module.host_only else self.compiler
        line_tables = _line_tables(compiler) if module.uses_sycl else []
        cxxflags = self.cxxflags if module.uses_sycl else CxxFlags()
        link_flags = (runtime_library if module.uses_sycl else "-ldl", *module.link_flags)
        return _Recipe(
            compiler=compiler,
            sources=(module.source, *module.further_sources),
            flags=(*FLAGS, *(() if module.is_program else _LIBRARY_FLAGS), *line_tables, *defines),
            link_flags=(*link_flags, LINK_LISTING_FLAG) if cxxflags.words else link_flags,
            output_name=module.file_name,
            uses_sycl=module.uses_sycl,
            cxxflags=cxxflags,
            is_users=module.is_users,
        )

    @cached_property
    def _includes(self) -> Includes:
        roots = {"package": PACKAGE, "runtime": self.runtime.include}
        return Includes(roots, in_key=self.runtime.include / "sycl")

    def _entry(self, recipe: _Recipe) -> CacheEntry:
        """What a source includes is known only once it is built. So a build whose files have
        changed is kept for whoever uses it, and the next build's key is a hash of the changes.
        """
        entry = _entry_for(recipe, self._inputs(recipe))
        while entry.complete and (changes := self._includes.changes(entry.folder)):
            entry = _entry_for(recipe, (entry.name, changes))
        return entry

    def _inputs(self, recipe: _Recipe) -> tuple[object, ...]:
        # Where the runtime is installed is left out, so that a copy of it shares its builds.
        return (
            recipe.compiler.build_inputs(self.environment),
            [source.read_bytes() for source in recipe.sources],
            recipe.flags,
            recipe.link_flags,
            recipe.output_name,
            recipe.cxxflags.words,
            recipe.cxxflags.named_files(),
            # Equal sources in two folders include different neighbours.
            [str(each.parent) for each in recipe.sources if not each.is_relative_to(PACKAGE)],
            self._headers_digest if recipe.uses_sycl else None,
        )

    def _build(self, recipe: _Recipe, group: ProcessGroup) -> Path:
        folder = self._entry(recipe).ensure(partial(self._compile, recipe, group), group.stopped)
        return folder / recipe.output_name

    def _command(self, recipe: _Recipe, output: Path) -> list[str | Path]:
        command: list[str | Path] = [*recipe.compiler.command, *recipe.flags, *recipe.sources]
        command += [*recipe.cxxflags.spelt_for(recipe.compiler), f"-I{PUBLIC_HEADERS}"]
        if recipe.compiler.is_sycl:
            # -I, because the compiler puts its own copy of the headers ahead of any -isystem.
            command += ["-fsycl", f"-I{self.runtime.include}", "-w"]
        else:
            command += ["-isystem", self.runtime.include]
        if driver := embedded_driver():  # some runtimes ship without the OpenCL headers
            command += ["-idirafter", driver.parent.parent / "include"]
        if recipe.uses_sycl:
            command.append(f"-L{self.runtime.lib}")
        if driver:
            command.append(f"-L{driver.parent}")
        return [*command, *recipe.link_flags, *LISTING_FLAGS, "-o", output]

    def _compile(self, recipe: _Recipe, group: ProcessGroup, folder: Path) -> None:
        program, output = recipe.compiler.command[0], folder / recipe.output_name
        began_nanoseconds = time.time_ns()
        # A compiler that is killed leaves its temporary files, so they go where we remove them.
        with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
            environment = {**self.environment, **UNTRANSLATED, "TMPDIR": scratch}
            try:
                done = group.run(self._command(recipe, output), environment)
            except OSError as error:
                raise UsageError(f"cannot run {program}: {cause_of(error)}") from error
        if done.status == 0 and output.is_file():
            if recipe.is_users:
                compilers.check_loop(recipe.sources[0], output, recipe.compiler)
            self._includes.record(done.output, folder, began_nanoseconds)
            return
        if cause := full_disk_in(done.errors):
            raise unusable(cause)
        flags = f" with {recipe.cxxflags}" if recipe.cxxflags.words else ""
        if recipe.is_users:
            said = compilers.in_users_source(done, recipe.sources[0])
            raise UsageError(f"{program} could not build {recipe.sources[0]}{flags}:\n{said}")
        raise UsageError(
            f"{program} could not build{flags} against runtime {self.runtime.release} in "
            f"{self.runtime.prefix} ({SUPPORTED} are supported):\n{compilers.first_errors(done)}"
        )


def build_shim(module: Module) -> Path:
    """For a gate on a user's programs, which may have no runtime installed."""
    no_runtime = Runtime(Path("/nonexistent"), "none", frozenset())
    return Builder(no_runtime, host_compiler()).build(module)


def _entry_for(recipe: _Recipe, inputs: object) -> CacheEntry:
    key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:20]
    return CacheEntry(
        CacheKind.BUILDS, f"{'loop' if recipe.is_users else recipe.sources[0].stem}-{key}"
    )


def _line_tables(compiler: Compiler) -> list[str]:
    if compiler.is_sycl:  # Device code stays as it is.
        return [word for flag in _SYCL_LINE_TABLES for word in ("-Xarch_host", flag)]
    return list(_LINE_TABLES)


def _wait_for(builds: list[Future[Path]]) -> None:
    """Raise the first error as soon as it happens.

    A signal may be delivered to one of the pool's threads. Python runs its handler only when the
    main thread next wakes, so no wait here is long.
    """
    finished: SimpleQueue[Future[Path]] = SimpleQueue()
    for build in builds:
        build.add_done_callback(finished.put)
    remaining = len(builds)
    while remaining:
        with suppress(Empty):
            finished.get(timeout=_WAKE_SECONDS).result()
            remaining -= 1
