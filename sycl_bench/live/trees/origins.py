"""Where the code that one side loaded came from, by its path and by installers' records."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.live.trees.hook.sitecustomize import is_environment
from sycl_bench.live.trees.packages import Installed, is_auxiliary
from sycl_bench.live.trees.rebuild import COMPILED
from sycl_bench.live.trees.tree import Tree, Trees


@dataclass(frozen=True, order=True)
class ImportedModule:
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


class CodeOrigins:
    """Its checks raise UsageError, with the file and the remedy."""

    def __init__(self, tree: Tree, trees: Trees) -> None:
        self.tree, self._changed = tree, set(trees.changed)
        self._head_build_ns = trees.head_build_ns
        self.ran: set[str] = set()
        """The sources that it has opened or imported."""
        self.ran_own_build = False
        self._packages: set[str] = set()
        """The source folders of the packages that it has imported."""
        self._sources = _by_file_name(n for n in tree.mirror.copies if n.endswith(".py"))
        self._products = _by_file_name(tree.mirror.products)
        self._projects = tree.own_projects(self._changed)
        self._installed = cache(lambda site: list(Installed.all_in(site)))
        self._own_copies: dict[str, list[Installed]] = {}
        """In each folder that it has imported from, the installed copies of its projects."""

    def note_opened(self, names: Iterable[str]) -> None:
        for name in names:
            self.ran.add(name)
            is_product = name in self.tree.mirror.products
            self.ran_own_build |= is_product and _is_own_binary(self.tree.root / name)

    def check_loads(self, binaries: Iterable[Path], modules: Iterable[ImportedModule]) -> None:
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
                self._check_not_overwritten(real)

    def check_compiled_sources(self) -> None:
        """A package with a pure-Python fallback runs although its extension was never built."""
        if self.ran_own_build:
            return
        tree, folders = self.tree, list(self._packages)
        for project in self._projects:  # An extension's sources may lie beside its package.
            if project.has_extensions and any(map(project.holds, self._packages)):
                folders.append(project.folder and f"{project.folder}/")
        for name in sorted((self._changed - self.ran) & tree.mirror.copies.keys()):
            if name.endswith(COMPILED) and name.startswith((*folders,)) and not is_auxiliary(name):
                remedy = "add --install, or build it with --prepare"
                if tree.build.install_for:
                    remedy = "check that pip builds its extension, and that the command uses it"
                raise UsageError(
                    f"{name} changed, but {tree.side} imported its package and loaded nothing that "
                    f"was built from its tree, so the change would not be measured; {remedy}"
                )

    def _check_module(self, module: ImportedModule) -> None:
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
            self._check_not_overwritten(module.path)
            for source in filter(None, sources):
                self._check_not_a_copy(module, source)

    def _sources_like(self, module: ImportedModule) -> list[str]:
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

    def _check_not_overwritten(self, path: str) -> None:
        with suppress(OSError):
            if self.tree.side == "base" and os.stat(path).st_ctime_ns in self._head_build_ns:
                raise UsageError(
                    f"base loaded {path}, which head's --prepare wrote, so both sides would run "
                    "the same code; build inside the tree, or give --install in place of pip"
                )

    def _check_not_in_checkout(self, path: str) -> None:
        if Path(path).resolve().is_relative_to(self.tree.root.parent):
            raise UsageError(f"{path} lies beside {self.tree.side}'s tree; build inside the tree")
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

    def _check_not_a_copy(self, module: ImportedModule, source: str) -> None:
        """A changed source counts as the project's whatever installed a module of its name. Other
        packages, and tests and examples, do only if no installer says that it is another's."""
        is_changed = source in self._changed
        if module.is_package:
            is_changed = any(name.startswith(_folder_of(source)) for name in self._changed)
        owners = (each.provides(module.name, module.path) for each in self._installed(module.site))
        is_sure = is_changed and not is_auxiliary(source)
        if is_sure or ((is_changed or module.is_package) and not any(owners)):
            raise self._installed_copy(module.path, source)

    def _installed_copy(self, path: str, own: str) -> UsageError:
        remedy = "add --install, which builds each side's package without touching your environment"
        if self.tree.build.install_for:
            remedy = (
                "--install builds only a project with a pyproject.toml or setup.py; uninstall it"
            )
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
    return is_elf(path) and not any(is_environment(str(folder)) for folder in path.parents)


def is_elf(path: Path) -> bool:
    if not path.is_file():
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
