"""Building the C++ against a runtime's own headers, once for each set of inputs.

The direct path lives in header templates, so no one binary can serve two runtimes.
"""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.native.module import SOURCES, Module
from sycl_bench.runtime.cache import Entry, Kind
from sycl_bench.runtime.find import SUPPORTED, Runtime, embedded_driver

FLAGS = (
    "-std=c++17",
    "-O2",
    "-DNDEBUG",
    "-Wall",
    "-Wextra",
    "-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING",
)
_LIBRARY_FLAGS = ("-fPIC", "-shared", "-fvisibility=hidden", "-fvisibility-inlines-hidden")
_LIBRARY = "module.so"


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    version: str
    is_sycl: bool = False


def host_compiler() -> Compiler:
    remedy = "install g++ (Debian and Ubuntu: apt install g++), or set CXX"
    return _identify(tuple(os.environ.get("CXX", "").split()) or ("g++",), False, remedy)


def sycl_compiler(path: str) -> Compiler:
    return _identify((path,), True, "give --compiler the path of icpx, or of intel/llvm's clang++")


def _identify(command: tuple[str, ...], is_sycl: bool, remedy: str) -> Compiler:
    program = shutil.which(command[0])
    version = _version((program, *command[1:])) if program else None
    if not (program and version):
        raise UsageError(f"no C++ compiler: cannot run {command[0]}; {remedy}")
    return Compiler((program, *command[1:]), version, is_sycl)


@cache
def _version(command: tuple[str, ...]) -> str | None:
    try:
        answer = subprocess.run([*command, "--version"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return answer.stdout.decode(errors="replace").partition("\n")[0]


@dataclass(frozen=True)
class Builder:
    runtime: Runtime
    compiler: Compiler

    def build(self, module: Module) -> Path:
        compiler = host_compiler() if module.host_only else self.compiler
        command = [*compiler.command, *self._arguments(module, compiler)]
        return self._entry(module).ensure(lambda to: self._compile(command, to)) / _LIBRARY

    def build_all(
        self, modules: Iterable[Module], tell: Callable[[str], None]
    ) -> dict[Module, Path]:
        wanted = list(dict.fromkeys(modules))
        if missing := sum(not self._entry(module).complete for module in wanted):
            tell(f"Building {missing} C++ module(s) for runtime {self.runtime.release}, once")
        pool = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 8))
        try:
            return dict(zip(wanted, pool.map(self.build, wanted), strict=True))
        finally:
            pool.shutdown(cancel_futures=True)

    def _arguments(self, module: Module, compiler: Compiler) -> list[str]:
        arguments = [*FLAGS, *_LIBRARY_FLAGS, str(module.source)]
        arguments += [f"-D{macro}={value}" for macro, value in module.defines]
        if compiler.is_sycl:
            # -I, because the compiler puts its own copy of the headers ahead of any -isystem.
            arguments += ["-fsycl", f"-I{self.runtime.include}", "-w"]
        else:
            arguments += ["-isystem", str(self.runtime.include)]
        if driver := embedded_driver():  # some runtimes ship without the OpenCL headers
            arguments += ["-idirafter", str(driver.parent.parent / "include")]
        return arguments + ([f"-L{self.runtime.lib}", "-lsycl"] if module.uses_sycl else ["-ldl"])

    def _entry(self, module: Module) -> Entry:
        compiler = host_compiler() if module.host_only else self.compiler
        # Where things are installed is left out, so that a copy of a runtime shares its builds.
        inputs = (
            module.source.read_bytes(),
            module.defines,
            _digest(SOURCES, "*.hpp"),
            _digest(self.runtime.include / "sycl", "*") if module.uses_sycl else None,
            compiler.version,
            compiler.command[1:],
            compiler.is_sycl,
            FLAGS + _LIBRARY_FLAGS,
        )
        key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:20]
        return Entry(Kind.BUILDS, f"{module.source.stem}-{key}")

    def _compile(self, command: list[str], folder: Path) -> None:
        done = subprocess.run(
            [*command, "-o", folder / _LIBRARY], capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            lines = done.stderr.splitlines()
            errors = [line[:300] for line in lines if "error" in line] or lines
            raise UsageError(
                f"{command[0]} could not build against runtime {self.runtime.release} in "
                f"{self.runtime.prefix} ({SUPPORTED} are supported):\n" + "\n".join(errors[:5])
            )


@cache
def _digest(folder: Path, pattern: str) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob(pattern)):
        if path.is_file():
            digest.update(os.fsencode(path.relative_to(folder)) + b"\0" + path.read_bytes())
    return digest.hexdigest()
