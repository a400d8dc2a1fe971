"""The files that make up a checkout: the user's working tree, or an exported commit."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from sycl_bench.live.trees.hook.sitecustomize import is_environment
from sycl_bench.runtime.cache import root as cache_root
from sycl_bench.runtime.git import Repository

_SKIP_WORKTREE = "S"


@dataclass(frozen=True)
class Sources:
    root: Path
    files: dict[str, os.stat_result] = field(default_factory=dict)
    """The regular files and symbolic links, by their path from the root."""
    repositories: dict[str, Repository] = field(default_factory=dict)
    """The root's, at "", and those of its submodules."""
    sparse: dict[str, list[str]] = field(default_factory=dict)
    """For each of those, the files that a sparse checkout leaves out."""

    @classmethod
    def of(cls, repository: Repository) -> Self:
        """All tracked files that exist, and the new ones that git does not ignore."""
        sources = cls(repository.root)
        sources._add(repository, "")
        return sources

    def _add(self, repository: Repository, at: str) -> None:
        self.repositories[at] = repository
        prefix, root = at and f"{at}/", str(repository.root)
        tagged = repository.files("--cached", "-t")
        self.sparse[at] = [entry[2:] for entry in tagged if entry.startswith(_SKIP_WORKTREE)]
        for name in _names(repository, (entry[2:] for entry in tagged)):
            try:
                status = os.lstat(f"{root}/{name}")
            except (FileNotFoundError, NotADirectoryError):
                continue
            if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                self.files[prefix + name] = status
            elif os.path.exists(f"{root}/{name}/.git"):
                self._add(Repository(repository.root / name), prefix + name)


def _names(repository: Repository, tracked: Iterable[str]) -> Iterator[str]:
    our_cache = os.path.realpath(cache_root())

    def is_generated(folder: str) -> bool:
        return folder == our_cache or folder.endswith("/__pycache__") or is_environment(folder)

    # git still lists the files of a folder that has been replaced by a link.
    is_behind_link = _inherited(repository.root, os.path.islink)
    is_in_generated_folder = _inherited(repository.root, is_generated)
    for name in tracked:
        if not is_behind_link(name.rpartition("/")[0]):
            yield name
    for name in repository.files("--others", "--exclude-standard"):
        if not is_in_generated_folder(name.rpartition("/")[0]):
            yield name


def _inherited(root: Path, test: Callable[[str], bool]) -> Callable[[str], bool]:
    """Whether `test` holds for a folder below `root`, or for one of its parents there."""

    @cache
    def holds(folder: str) -> bool:
        return bool(folder) and (holds(folder.rpartition("/")[0]) or test(f"{root}/{folder}"))

    return holds
