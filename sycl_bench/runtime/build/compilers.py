"""Finding a C++ compiler, and telling one from another."""

import hashlib
import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.runtime.processes import ProcessGroup

UNTRANSLATED = {"LC_ALL": "C"}
"""A compiler's version and its errors are read here, so they must not follow the locale."""

_LOCATION_LINE = re.compile(r"^(InstalledDir|Configuration file): .*\n?", re.MULTILINE)
_FOLDER_VARIABLES = (
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_RUN_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "GXX_ROOT",
    "ICPXCFG",
)
_OPTION_VARIABLES = (
    "CCC_OVERRIDE_OPTIONS",
    "CLANG_NO_DEFAULT_CONFIG",
    "NIX_CFLAGS_COMPILE",
    "NIX_LDFLAGS",
)


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    """Its first word is an absolute path."""
    version_text: str
    """All that `--version` prints."""
    is_sycl: bool = False

    @property
    def version(self) -> str:
        return self.version_text.partition("\n")[0]

    @property
    def fingerprint(self) -> str:
        """The same for one compiler with the same options, wherever it is installed."""
        options = [word for word in self.command[1:] if word.startswith("-")]
        facts = (_LOCATION_LINE.sub("", self.version_text), options, self.is_sycl)
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]

    def build_inputs(self, environment: Mapping[str, str]) -> tuple[object, ...]:
        """All that makes this compiler build one thing rather than another from a command line."""
        # A compiler that was rebuilt, or a wrapper that was edited, may print the same version.
        program = Path(self.command[0]).stat()
        folders = {
            name: [str(Path(part).absolute()) for part in environment[name].split(os.pathsep)]
            for name in _FOLDER_VARIABLES
            if environment.get(name)
        }
        options = {name: environment[name] for name in _OPTION_VARIABLES if environment.get(name)}
        return (
            self.version_text,
            self.command[1:],
            self.is_sycl,
            program.st_size,
            program.st_mtime_ns,
            folders,
            options,
        )


def host_compiler(environment: Mapping[str, str] = os.environ) -> Compiler:
    command = environment.get("CXX", "").split() or ["g++"]
    remedy = "install g++ (Debian and Ubuntu: apt install g++), or set CXX"
    return _identify(command, environment, remedy, is_sycl=False)


def sycl_compiler(path: str, environment: Mapping[str, str] = os.environ) -> Compiler:
    remedy = "give --compiler the path of icpx, or of intel/llvm's clang++"
    return _identify([path], environment, remedy, is_sycl=True)


def _identify(
    words: list[str], environment: Mapping[str, str], remedy: str, is_sycl: bool
) -> Compiler:
    if program := shutil.which(words[0], path=environment.get("PATH", os.defpath)):
        # Links are not followed, since clang++ and ccache act on the name they are called by.
        command = (str(Path(program).absolute()), *words[1:])
        if text := _version_text(command, environment):
            return Compiler(command, text, is_sycl)
    raise UsageError(f"no C++ compiler: cannot run {words[0]}; {remedy}")


def _version_text(command: tuple[str, ...], environment: Mapping[str, str]) -> str | None:
    with ProcessGroup() as group:
        try:
            answer = group.run([*command, "--version"], {**environment, **UNTRANSLATED})
        except OSError:
            return None
    return None if answer.returncode else answer.stdout.strip()
