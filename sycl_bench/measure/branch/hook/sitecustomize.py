"""Makes a Python import from its side's tree, where an editable install names another.

It runs at the start of the user's own Python, which may be old and lack sycl-bench. So it imports
little, and only from the standard library.
"""

from __future__ import annotations

import os
import sys
from importlib.util import spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

FOLDERS_VARIABLE, LOG_VARIABLE = "SYCL_BENCH_TREE", "SYCL_BENCH_IMPORTS"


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
        return None if "site-packages" in parts or any(map(is_environment, above)) else parts


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


class _OwnTreeFinder:
    """Asks the finders after it, and corrects their answer."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (f.find_spec(name, path, target) for f in later if hasattr(f, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None:
            return None
        if spec.origin and spec.has_location:
            folder, file = os.path.split(spec.origin)
            is_foreign = self._folders.counterpart(folder) is not None
            origin = self._folders.own(spec.origin) if is_foreign else spec.origin
            if is_foreign or (path is None and file == "__init__.py"):
                _log(origin)
            if origin != spec.origin:
                return spec_from_file_location(name, origin)
        elif spec.origin is None and (places := list(spec.submodule_search_locations or ())):
            own = [self._folders.own(place) for place in places]  # a namespace package
            if own != places:
                spec.submodule_search_locations = own
        return spec


def _log(path: str) -> None:
    with open(os.environ.get(LOG_VARIABLE, os.devnull), "ab") as log:
        log.write(os.fsencode(path) + b"\n")


if __name__ == "sitecustomize":
    _here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != _here]
    if FOLDERS_VARIABLE in os.environ:
        _folders = Folders(*os.environ[FOLDERS_VARIABLE].split("\n"))
        sys.path[:] = [_folders.counterpart(entry) or entry for entry in sys.path]
        sys.meta_path.insert(0, _OwnTreeFinder(_folders))
        _log(sys.executable)
    # Run the environment's own sitecustomize, which this one hides.
    _this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, _this)
