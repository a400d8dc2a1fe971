"""C++ compilers: finding one, the user's flags for it, and what to show of a failed build."""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

from sycl_bench.errors import UsageError
from sycl_bench.runtime.processes import Finished, ending, run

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
    try:
        answer = run([*command, "--version"], {**environment, **UNTRANSLATED})
    except OSError:
        return None
    return None if answer.status else answer.output.strip()


PREVIEW = "-fpreview-breaking-changes"
_PREVIEW_MACRO = "-D__INTEL_PREVIEW_BREAKING_CHANGES"


@dataclass(frozen=True)
class CxxFlags:
    words: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str | None) -> Self:
        try:
            return cls(tuple(shlex.split(text or "")))
        except ValueError as error:
            raise UsageError(f"compiler flags {text}: {str(error).lower()}") from None

    def __str__(self) -> str:
        return shlex.join(self.words)

    @property
    def is_preview(self) -> bool:
        """The macro alone counts too, since with it the headers suit no other library."""
        return any(word.partition("=")[0] in (PREVIEW, _PREVIEW_MACRO) for word in self.words)

    @property
    def runtime_library(self) -> str:
        """What to link, as `-l` names it."""
        return "sycl-preview" if self.is_preview else "sycl"

    def spelt_for(self, compiler: Compiler) -> tuple[str, ...]:
        if compiler.is_sycl:
            return self.words
        return tuple(_PREVIEW_MACRO if word == PREVIEW else word for word in self.words)

    def named_files(self) -> list[str]:
        """The digests of archives, objects and @files, which no compiler lists as included, and
        the libraries in each -L folder, since a new one may hide the one that was linked."""
        folders = [
            word[2:] or after for word, after in pairwise([*self.words, ""]) if word[:2] == "-L"
        ]
        digests = [str(path) for folder in folders for path in sorted(Path(folder).glob("lib*"))]
        for path in (Path(word.removeprefix("@")) for word in self.words if word[:1] != "-"):
            try:
                digests.append(hashlib.sha256(path.read_bytes()).hexdigest())
            except OSError:
                continue  # the value of the flag before it, such as a macro or a folder
        return digests


_LINE_LENGTH = 300
_MOST_LINES = 25
_ENTRY_POINT = b"sycl_bench_loop"
_NO_CASE = re.compile(r"undefined (reference|hidden symbol).*sycl_bench_set_up")
_OWN_KERNEL = re.compile(rb"6detail18getKernelParamDescI(?!\d+__|\w*10count_with)")
"""The headers instantiate this for each kernel. It skips their own and our counting kernel."""


def first_errors(done: Finished) -> str:
    lines = [line[:_LINE_LENGTH] for line in done.errors.splitlines()]
    errors = [line for line in lines if "error" in line] or lines
    return "\n".join(errors[:5]) or f"it {ending(done.status or 0)} and built nothing"


def in_users_source(done: Finished, source: Path) -> str:
    """The start of the compiler's message, and what follows of its errors and the user's lines."""
    if _NO_CASE.search(done.errors):
        return _no_loop(source)
    lines = done.errors.splitlines()
    rest = lines[_MOST_LINES:]
    places = (line for line in rest if line.startswith(str(source)) and " note: " not in line)
    relevant = [*places, *(line for line in rest if "error: " in line)]
    shown = [
        *lines[:_MOST_LINES],
        *(["..."] if rest else []),
        *list(dict.fromkeys(relevant))[:_MOST_LINES],
    ]
    return "\n".join(line[:_LINE_LENGTH] for line in shown) or first_errors(done)


def check_loop(source: Path, library: Path, compiler: Compiler) -> None:
    """Refuse a user's loop that builds, but would crash when it runs."""
    code = library.read_bytes()
    if _ENTRY_POINT not in code:
        raise UsageError(_no_loop(source))
    if not compiler.is_sycl and _OWN_KERNEL.search(code):
        raise UsageError(
            f"{source} launches a kernel of its own, which only a SYCL compiler can build; "
            "give --compiler, or launch context.kernel()"
        )


def _no_loop(source: Path) -> str:
    return f"{source} has no SYCL_BENCH_CASE(context), which <sycl_bench.hpp> provides"
