"""Proving that each side ran its own code, from what it loaded and what installers recorded."""

import filecmp
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.live.trees.hook.sitecustomize import is_environment
from sycl_bench.live.trees.opened import OpenedFiles
from sycl_bench.live.trees.packages import Installed
from sycl_bench.live.trees.rebuild import HEADERS
from sycl_bench.live.trees.tree import Tree
from sycl_bench.results import Note
from sycl_bench.runtime.file_facts import stamp
from sycl_bench.text import counted

_COMPILED = (*HEADERS, ".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90", ".F90")
_PAIRS_TO_BLAME = 3
"""An editor may open a file in the checkout during one pair, but hardly during each."""
_NAMED_FILES = 5


@dataclass(frozen=True, order=True)
class Module:
    name: str
    path: str
    by_import: bool
    """False for a script, or a file that was loaded by its path."""

    @property
    def suffix(self) -> str:
        """Its path from the folder on `sys.path`."""
        depth = self.name.count(".") + 1 + self.is_package
        return "/".join(self.path.split("/")[-depth:])

    @property
    def site(self) -> str:
        return self.path.removesuffix(self.suffix)

    @property
    def is_package(self) -> bool:
        return os.path.basename(self.path).startswith("__init__.")


class Audit:
    """Its checks raise UsageError, with the file and the remedy."""

    def __init__(self, base: Tree, head: Tree) -> None:
        old, new = base.mirror.copies, head.mirror.copies
        edited = [name for name in old.keys() & new.keys() if old[name].digest != new[name].digest]
        self._changed = sorted({*edited, *(old.keys() ^ new.keys())})
        self._sides = {tree.side: _SideAudit(tree, self._changed) for tree in (base, head)}
        for tree in (base, head):
            tree.mirror.hide_from_git(self._changed)
        self._checkout = head.repository.root
        # A file that only one side has may be shared on purpose, as a new benchmark is.
        self._originals = {(path := self._checkout / name): stamp(path) for name in edited}
        copies = (tree.root / name for name in self._changed for tree in (head, base))
        self._opened = OpenedFiles([*self._originals, *copies])
        self._pairs = 0
        self._pairs_that_opened: Counter[Path] = Counter()

    def close(self) -> None:
        self._opened.close()

    def begin_runs(self) -> None:
        """What we ourselves have opened so far, such as a config, is not the commands' doing."""
        self._opened.take()

    def check_loads(self, side: str, binaries: Iterable[Path], modules: Iterable[Module]) -> None:
        self._sides[side].check_loads(binaries, modules)

    def check_pair(self, measured_sides: Collection[str]) -> None:
        """After the loads of both sides."""
        self._take_opens()
        self._pairs += 1
        for side in measured_sides:
            self._sides[side].check_compiled_sources()
        if self._pairs >= _PAIRS_TO_BLAME:
            self._check_checkout_unread()

    def conclude(self) -> Note:
        """The note on which of the changed files ran."""
        self._take_opens()
        self._check_checkout_unread()
        ran = [name for name in self._changed if any(name in s.ran for s in self._sides.values())]
        # Our own cases keep no log, and are refused unless they are built from the tree.
        has_build = not self._pairs or any(side.ran_own_build for side in self._sides.values())
        compiled = [name for name in self._changed if name.endswith(_COMPILED) and name not in ran]
        used = [_listed(ran)] * bool(ran)
        used += [f"their builds of the tree with {_listed(compiled)}"] * bool(
            has_build and compiled
        )
        changed = counted(len(self._changed), "changed file")
        if used:
            return Note("ran_changes", f"of {changed}, the sides ran {', and '.join(used)}")
        if self._changed:
            return Note("ran_no_change", f"of {changed}, the sides ran none")
        return Note("no_change", "no file differs between the sides")

    def _take_opens(self) -> None:
        opened = self._opened.take()
        self._pairs_that_opened.update(opened & self._originals.keys())
        for side in self._sides.values():
            own = (path for path in opened if path.is_relative_to(side.tree.root))
            side.ran.update(str(path.relative_to(side.tree.root)) for path in own)

    def _check_checkout_unread(self) -> None:
        for path, pairs in sorted(self._pairs_that_opened.items()):
            if pairs >= self._pairs > 0 and stamp(path) == self._originals[path]:
                raise UsageError(
                    f"every run read {path} in the checkout, and not each side's own "
                    f"{path.relative_to(self._checkout)}, so both sides would run the same code; "
                    "reach it by a relative path"
                )


class _SideAudit:
    def __init__(self, tree: Tree, changed: Collection[str]) -> None:
        self.tree, self._changed = tree, set(changed)
        self.ran: set[str] = set()
        """The sources that it has opened or imported."""
        self.ran_own_build = False
        self._packages: set[str] = set()
        """The source folders of the packages that it has imported."""
        self._sources = _by_file_name(n for n in tree.mirror.copies if n.endswith(".py"))
        self._products = _by_file_name(tree.mirror.products)
        self._projects = [
            project
            for project in tree.projects
            if project in tree.main_projects or any(map(project.holds, changed))
        ]
        """Another project that the tree holds unchanged may be installed from anywhere."""
        self._installed = cache(lambda site: list(Installed.all_in(site)))
        self._own_copies: dict[str, list[Installed]] = {}
        """In each folder that it has imported from, the installed copies of its projects."""

    def check_loads(self, binaries: Iterable[Path], modules: Iterable[Module]) -> None:
        for module in sorted(modules):
            self._check_module(module)
        files = {os.path.realpath(path): path for path in sorted(binaries) if path.exists()}
        for real, path in files.items():
            if (name := self._within_tree(real)) is not None:
                self.ran.add(name)
                self.ran_own_build |= name in self.tree.mirror.products
            else:
                self._check_not_in_checkout(str(path))
                self._check_not_installed(str(path))
                self._check_not_built(path, files)

    def check_compiled_sources(self) -> None:
        """A package with a pure-Python fallback runs although its extension was never built."""
        if self.ran_own_build:
            return
        folders, tree = tuple(self._packages), self.tree
        for name in sorted(self._changed - self.ran):
            if name.endswith(_COMPILED) and name.startswith(folders) and name in tree.mirror.copies:
                remedy = "add --install, or build it with --prepare"
                if tree.build.install_for:
                    remedy = "check that pip builds its extension, and that the command uses it"
                raise UsageError(
                    f"{name} changed, but {tree.side} imported its package and loaded nothing that "
                    f"was built from its tree, so the change would not be measured; {remedy}"
                )

    def _check_module(self, module: Module) -> None:
        name = self._within_tree(os.path.realpath(module.path))
        sources = [name] if name in self.tree.mirror.copies else self._sources_like(module)
        if name is not None:
            self.ran.update(filter(None, sources))
            self._packages.update(_folder_of(s) for s in sources if s and module.is_package)
        elif own := self.tree.folders.counterpart(module.path):
            is_changed = self._within_tree(own) in self._changed and os.path.exists(own)
            if module.by_import or is_changed:
                self._check_not_in_checkout(module.path)
        elif "editable" not in module.name:  # An editable install's import hook is not its code.
            if module.site not in self._own_copies:
                installed = self._installed(module.site)
                self._own_copies[module.site] = list(filter(self._is_own_project, installed))
            self._check_not_installed(module.path)
            for source in filter(None, sources):
                self._check_not_a_copy(module, source)

    def _sources_like(self, module: Module) -> list[str]:
        """Those that an import of its name could give."""
        suffix = module.suffix
        return [
            name
            for name in self._sources.get(os.path.basename(suffix), ())
            if f"/{name}".endswith(f"/{suffix}")
            and f"{name.removesuffix(suffix)}__init__.py" not in self.tree.mirror.copies
        ]

    def _is_own_project(self, installed: Installed) -> bool:
        built_from = installed.source_folder and os.path.realpath(installed.source_folder)
        if built_from:
            built_from = self._within_tree(self.tree.folders.counterpart(built_from) or built_from)
        return any(
            project.name == installed.name or project.folder == built_from
            for project in self._projects
        )

    def _check_not_in_checkout(self, path: str) -> None:
        if (own := self.tree.folders.counterpart(path)) and os.path.exists(path):
            remedy = "build it with --install or --prepare"
            raise UsageError(
                f"{self.tree.side} loaded {path}, and not its own {self._within_tree(own)}, so "
                "both sides would run the same code; "
                f"{'use a relative path' if os.path.exists(own) else remedy}, or move it out of "
                "the checkout if they may share it"
            )

    def _check_not_installed(self, path: str) -> None:
        for installed in (each for copies in self._own_copies.values() for each in copies):
            if os.path.realpath(path) in installed.files:
                raise self._installed_copy(path, f"build of {installed.name}")

    def _check_not_a_copy(self, module: Module, source: str) -> None:
        """A changed source counts as the project's whatever installed a module of its name, and an
        unchanged package only if no installer says that it is another project's."""
        is_changed = source in self._changed
        if module.is_package:
            is_changed = any(name.startswith(_folder_of(source)) for name in self._changed)
        owners = (each.provides(module.name, module.path) for each in self._installed(module.site))
        if is_changed or (module.is_package and not any(owners)):
            raise self._installed_copy(module.path, source)

    def _installed_copy(self, path: str, own: str) -> UsageError:
        remedy = "add --install, which builds each side's package without touching your environment"
        if self.tree.build.install_for:
            remedy = "run the gate in that package's folder, so that --install builds it"
        return UsageError(
            f"{self.tree.side} loaded the installed copy {path}, and not its own {own}, so both "
            f"sides would run the same code; {remedy}"
        )

    def _check_not_built(self, path: Path, loaded: Collection[str]) -> None:
        """The side has built a program or a library of this name, and then loaded another."""
        built = [self.tree.root / name for name in self._products.get(path.name, ())]
        if any(os.path.realpath(own) in loaded for own in built):
            return
        for own in filter(_is_own_binary, built):
            if not filecmp.cmp(own, path, shallow=False):
                raise UsageError(
                    f"{self.tree.side} loaded {path}, and not the {own.relative_to(self.tree.root)}"
                    " that it built, so both sides would run the same code; run it by a relative "
                    "path, or put its folder on PATH or LD_LIBRARY_PATH"
                )

    def _within_tree(self, path: str) -> str | None:
        root = f"{self.tree.root}/"
        return path[len(root) :].rstrip("/") if f"{path}/".startswith(root) else None


def _is_own_binary(path: Path) -> bool:
    """A virtual environment that the build made holds other projects' binaries."""
    if not path.is_file() or any(is_environment(str(folder)) for folder in path.parents):
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _by_file_name(names: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in names:
        found[name.rpartition("/")[2]].append(name)
    return found


def _folder_of(name: str) -> str:
    return name.removesuffix(os.path.basename(name))


def _listed(names: list[str]) -> str:
    more = len(names) - _NAMED_FILES
    return ", ".join(names[:_NAMED_FILES]) + f" and {more:,} more" * (more > 0)
