"""Makes a Python import from its side's tree or install folder, and logs what it has loaded.

It runs at the start of the user's own Python, which may be old and lack sycl-bench. So it imports
little, and only from the standard library.
"""

from __future__ import annotations

import atexit
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

FOLDERS_VARIABLE, LOG_VARIABLE = "SYCL_BENCH_TREE", "SYCL_BENCH_IMPORTS"
INSTALL_FOLDER = ".sycl-bench-install"
"""In a tree's root: where `--install` puts its packages."""
IMPORTED, FOUND_AT_EXIT = "imported", "found"
_LOG = os.environ.get(LOG_VARIABLE, os.devnull)
_STANDARD_LIBRARY = os.path.dirname(os.__file__)


def is_environment(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{mark}") for mark in ("pyvenv.cfg", "conda-meta"))


class Folders:
    """Real paths: a side's tree, the user's checkout, the cache's trees, and what sides share."""

    def __init__(self, tree: str, checkout: str, trees: str, *shared: str) -> None:
        self.all = (tree, checkout, trees, *shared)
        self._counterparts: dict[str, str | None] = {}

    def counterpart(self, path: str) -> str | None:
        """Where a path of another tree would be in this side's. None for any other path."""
        if path not in self._counterparts:
            parts = self._parts_in_another_tree(os.path.realpath(path))
            own = None if parts is None else os.path.join(self.all[0], *parts)
            self._counterparts[path] = own
        return self._counterparts[path]

    def own(self, path: str) -> str:
        """The counterpart, if that exists."""
        own = self.counterpart(path)
        return own if own and os.path.exists(own) else path

    def _parts_in_another_tree(self, path: str) -> list[str] | None:
        tree, checkout, trees, *shared = self.all
        if _is_within(path, trees) and not _is_within(path, tree):
            return path[len(trees) :].split("/")[3:]
        shared = [folder for folder in shared if not _is_within(checkout, folder)]
        if not _is_within(path, checkout) or any(_is_within(path, f) for f in (tree, *shared)):
            return None
        parts = path[len(checkout) :].split("/")[1:]
        above = (os.path.join(checkout, *parts[: depth + 1]) for depth in range(len(parts)))
        is_installed = "site-packages" in parts and not os.path.exists(os.path.join(tree, *parts))
        return None if is_installed or any(map(is_environment, above)) else parts


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


class _OwnTreeFinder:
    """Asks the finders after it, and corrects their answer."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self.installed = os.path.join(folders.all[0], INSTALL_FOLDER)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = self._installed_spec(name) or self._own_spec(name, path, target)
        if spec and spec.origin and spec.has_location:
            _log(IMPORTED, [(name, spec.origin)])
        return spec

    def _installed_spec(self, name: str) -> ModuleSpec | None:
        """What `--install` built comes before the tree's sources and any editable install."""
        parent = os.path.join(self.installed, *name.split(".")[:-1])
        spec = PathFinder.find_spec(name, [parent]) if os.path.isdir(parent) else None
        if spec is None or spec.origin is None:  # A namespace package has other parts too.
            return None
        if "." not in name and spec.submodule_search_locations:
            # Tests that lie in the package may not have been installed.
            source = PathFinder.find_spec(name, [p for p in sys.path if p != self.installed])
            parts = (source and source.submodule_search_locations) or ()
            spec.submodule_search_locations += [
                part for part in parts if _is_within(part, self._folders.all[0])
            ]
        return spec

    def _own_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (f.find_spec(name, path, target) for f in later if hasattr(f, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None:
            return None
        if spec.origin and spec.has_location:
            is_foreign = self._folders.counterpart(os.path.dirname(spec.origin)) is not None
            if is_foreign and (origin := self._folders.own(spec.origin)) != spec.origin:
                return spec_from_file_location(name, origin)
        elif spec.origin is None and (places := list(spec.submodule_search_locations or ())):
            own = [self._folders.own(place) for place in places]  # a namespace package
            if own != places:
                spec.submodule_search_locations = own
        return spec


def _log(how: str, modules: Sequence[tuple[str, str]]) -> None:
    records = [
        f"{how}\t{name}\t{os.path.abspath(path)}\0"
        for name, path in modules
        if not _is_within(path, _STANDARD_LIBRARY) or "-packages/" in path
    ]
    if records:
        _append("".join(records))


def _append(text: str) -> None:
    with open(_LOG, "ab") as log:
        log.write(os.fsencode(text))


def _log_all_modules() -> None:
    """For those that passed our finder by, as scripts and pytest's test modules do."""
    modules = [each for each in list(sys.modules.items()) if type(each[1]) is type(sys)]
    modules = [each for each in modules if each[0] != __name__]
    files = ((name, vars(module).get("__file__")) for name, module in modules)
    _log(FOUND_AT_EXIT, [(name, file) for name, file in files if isinstance(file, str)])


if __name__ == "sitecustomize":
    _here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != _here]
    if FOLDERS_VARIABLE in os.environ:
        _folders = Folders(*os.environ[FOLDERS_VARIABLE].split("\n"))
        _finder = _OwnTreeFinder(_folders)
        sys.path[:] = [_folders.counterpart(entry) or entry for entry in sys.path]
        if os.path.isdir(_finder.installed):
            sys.path.insert(0, _finder.installed)
        sys.meta_path.insert(0, _finder)
        atexit.register(_log_all_modules)
        _append("\0")  # An empty record shows that this hook ran.
    # Run the environment's own sitecustomize, which this one hides.
    _this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, _this)
