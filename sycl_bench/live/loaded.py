"""The programs, libraries and Python modules that a command has loaded, from their logs."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.live.trees.hook import sitecustomize as hook
from sycl_bench.live.trees.origins import ImportedModule, is_elf
from sycl_bench.live.trees.packages import PYTHON
from sycl_bench.live.trees.tree import Tree
from sycl_bench.runtime.environment import joined
from sycl_bench.runtime.layout import original_of
from sycl_bench.runtime.mapped import other_runtimes, runtimes_among

LOG_VARIABLE = "LD_DEBUG_OUTPUT"
_LOADED = re.compile(r"\t(calling init|initialize program): (.+)")
"""In the output of glibc's LD_DEBUG: a library, and a program as it was called."""


@dataclass
class LoadedCode:
    side: str
    program: str
    logs: Path
    tree: Tree | None = None
    runtime_lib: Path | None = None
    """The folder of the runtime that the user named for this side."""

    def __post_init__(self) -> None:
        self._search_path = os.defpath
        self.files: set[Path] = set()
        """The programs and libraries that its runs have loaded so far."""
        self.programs: set[Path] = set()
        self._imports: set[str] = set()

    @property
    def is_checked(self) -> bool:
        """Whether the side must load its own tree's code or a named runtime."""
        return bool(self.tree or self.runtime_lib)

    def variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        """What to add to `environment`, the command's."""
        self._search_path = environment.get("PATH", os.defpath)
        variables = {"LD_DEBUG": "files", LOG_VARIABLE: str(self.logs / "loader")}
        if self.tree is None:
            return variables
        return variables | {
            "PYTHONPATH": joined(Path(hook.__file__).parent, environment.get("PYTHONPATH")),
            hook.FOLDERS_VARIABLE: "\n".join(self.tree.folders.all),
            hook.LOG_VARIABLE: str(self.logs / "imports"),
        }

    def take_new(self, has_run: bool) -> tuple[set[Path], set[ImportedModule]]:
        """The binaries and modules that no earlier run loaded. Reads and drops the logs so far.

        Raises UsageError if they show the wrong runtime, or a Python that hid its imports.
        """
        loaded = [found for text in self._take("loader.*") for found in _LOADED.findall(text)]
        programs = {name for event, name in loaded if event == "initialize program"}
        names = {original_of(name) for _, name in loaded if "/" in name}
        folder = self.tree.folder if self.tree else Path.cwd()
        if "/" in self.program and is_elf(folder / self.program):
            names.add(self.program)  # The log lacks a program that is statically linked.
        names |= {shutil.which(name, path=self._search_path) or name for name in programs - names}
        binaries = {folder / name for name in names} - self.files
        started = {folder / (shutil.which(n, path=self._search_path) or n) for n in programs}
        self.programs |= {*started, folder / self.program}
        self.files |= binaries
        imports = {line for text in self._take("imports") for line in text.split("\0")[:-1]}
        fields = [line.split("\t", 2) for line in imports - self._imports if line]
        self._imports |= imports
        if self.runtime_lib:
            self._check_runtime(self.runtime_lib, has_run)
        is_python = any(PYTHON.fullmatch(Path(name).name) for name in programs)
        if self.tree and has_run and is_python and not self._imports:
            raise UsageError(
                f"{self.side} ran Python with -I, -E, -S or a PYTHONPATH of its own, so it may "
                "import another side's code. Leave those out: a relative PYTHONPATH can be set "
                "for the whole gate, or extended as PYTHONPATH=src:$PYTHONPATH"
            )
        return binaries, {
            ImportedModule(name, path, how == hook.IMPORTED) for how, name, path in fields
        }

    def _check_runtime(self, lib: Path, must_load: bool) -> None:
        runtimes = runtimes_among(sorted(self.files))
        if other := next(iter(other_runtimes(runtimes, lib)), None):
            raise UsageError(
                f"{self.side} loaded {other}, and not the runtime in {lib}. The program names its "
                "own by an RPATH, or is linked to another major version"
            )
        if must_load and not runtimes:
            raise UsageError(
                f"{self.side} loaded no libsycl, so the runtime in {lib} had no effect"
            )

    def _take(self, pattern: str) -> Iterator[str]:
        for log in self.logs.glob(pattern):
            yield os.fsdecode(log.read_bytes())
            log.unlink()
