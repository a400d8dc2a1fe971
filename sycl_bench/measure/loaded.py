"""Checking that a command ran the code which it was meant to, from a log of what it loaded."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.measure.branch.hook import sitecustomize as hook
from sycl_bench.measure.branch.trees import Tree
from sycl_bench.runtime.environment import joined

_LOADED = re.compile(r"\t(calling init|initialize program): (.+)")
"""In the output of glibc's LD_DEBUG: a library, and a program as it was called."""
_PYTHON = re.compile(r"(python|pypy)[\d.]*t?")
_SOURCE_FOLDERS = ("", "src", "python", "lib")


@dataclass
class LoadedCode:
    side: str
    logs: Path
    tree: Tree | None = None
    runtime_lib: Path | None = None
    """The folder of the runtime that the user named for this side."""

    def __post_init__(self) -> None:
        self._search_path = os.defpath
        self.files: set[Path] = set()
        """The programs, libraries and packages that its runs have loaded so far."""
        self._has_imported = False

    def variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        """What to add to `environment`, the command's."""
        self._search_path = environment.get("PATH", os.defpath)
        variables = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(self.logs / "loader")}
        if self.tree is None:
            return variables if self.runtime_lib else {}
        return variables | {
            "PYTHONPATH": joined(Path(hook.__file__).parent, environment.get("PYTHONPATH")),
            hook.FOLDERS_VARIABLE: "\n".join(self.tree.folders.all),
            hook.LOG_VARIABLE: str(self.logs / "imports"),
        }

    def check(self, has_run: bool) -> None:
        """Reads and drops the logs so far. Raises UsageError, naming the file."""
        loaded = [found for text in self._take("loader.*") for found in _LOADED.findall(text)]
        imported = [line for text in self._take("imports") for line in text.splitlines()]
        programs = {name for event, name in loaded if event == "initialize program"}
        files = {name for _, name in loaded if "/" in name}
        files |= {shutil.which(name, path=self._search_path) or name for name in programs - files}
        folder = self.tree.folder if self.tree else Path.cwd()
        new = sorted({folder / name for name in (*files, *imported)} - self.files)
        self.files.update(new)
        self._has_imported |= bool(imported)
        if self.runtime_lib:
            self._check_runtime(self.runtime_lib, has_run)
        if self.tree:
            self._check_tree(self.tree, new)
            is_python = any(_PYTHON.fullmatch(Path(name).name) for name in programs)
            if has_run and is_python and not self._has_imported:
                raise UsageError(
                    f"{self.side} ran Python with -I, -E, -S or a PYTHONPATH of its own, so it may "
                    "import another side's code. Leave those out: a relative PYTHONPATH can be set "
                    "for the whole gate, or extended as PYTHONPATH=src:$PYTHONPATH"
                )

    def _check_runtime(self, lib: Path, must_load: bool) -> None:
        names = ("libsycl.so", "libsycl-preview")
        runtimes = [path.resolve() for path in sorted(self.files) if path.name.startswith(names)]
        chosen = {path.resolve() for path in lib.glob("libsycl*.so*")}
        if other := next((path for path in runtimes if path not in chosen), None):
            raise UsageError(
                f"{self.side} loaded {other}, and not the runtime in {lib}. The program names its "
                "own by an RPATH, or is linked to another major version"
            )
        if must_load and not runtimes:
            raise UsageError(
                f"{self.side} loaded no libsycl, so the runtime in {lib} had no effect"
            )

    def _check_tree(self, tree: Tree, paths: list[Path]) -> None:
        for path in paths:
            if (own := tree.folders.counterpart(str(path))) and path.exists():
                place = Path(own).relative_to(tree.root)
                remedy = "use a relative path" if Path(own).exists() else "build it with --prepare"
                raise UsageError(
                    f"{self.side} loaded {path}, and not its own {place}, so both sides would run "
                    f"the same code; {remedy}, or move it out of the checkout if they may share it"
                )
            package = Path(path.parent.name, path.name)
            is_installed = path.parent.parent.name in ("site-packages", "dist-packages")
            if is_installed and not path.resolve().is_relative_to(tree.root):
                for source in (Path(folder, package) for folder in _SOURCE_FOLDERS):
                    if path.name == "__init__.py" and (tree.root / source).exists():
                        raise UsageError(
                            f"{self.side} imported the installed copy {path}, and not its own "
                            f"{source}; install the package with pip install -e, or uninstall it"
                        )

    def _take(self, pattern: str) -> Iterator[str]:
        for log in self.logs.glob(pattern):
            yield os.fsdecode(log.read_bytes())
            log.unlink()
