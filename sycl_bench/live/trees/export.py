"""Checking a commit out into the cache, as `git switch` would leave the user's checkout.

git runs in the user's repository, so that its sparse patterns, filters and promisor remotes apply.
Its index, new objects and LFS downloads all go to the export.
"""

import filecmp
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.runtime.git import NO_HOOKS, GitError, Repository, git

_SUBMODULE = "160000"
_LFS_FILES = ":(attr:filter=lfs)"
_LFS_POINTER = b"version https://git-lfs"
_LFS_FILTERS = ("filter.lfs.process", "filter.lfs.smudge")
_LFS_OFF = dict.fromkeys(_LFS_FILTERS, "") | {"filter.lfs.required": "false"}


def checkout_style(repository: Repository) -> object:
    """What an export depends on besides its commit."""
    settings = r"^(core\.(sparsecheckout|autocrlf|eol|symlinks)|filter\.)"
    patterns = repository.root / git(repository.root, "rev-parse", "--git-path", "info")
    patterns /= "sparse-checkout"
    return (
        repository.answer("config", "--get-regexp", settings),
        patterns.exists() and patterns.read_bytes(),
        _lfs_pointers(repository),
    )


def export(repository: Repository, commit: str, folder: Path) -> None:
    """Make `folder` a checkout of `commit` and of its submodules."""
    folder.mkdir(exist_ok=True)
    repository.lend_history(commit, folder)
    _write_files(repository, commit, folder)
    _fetch_lfs_files(repository, folder)
    _copy_times(repository, folder)
    for entry in Repository(folder).files("--stage"):
        facts, _, path = entry.partition("\t")
        if facts.startswith(_SUBMODULE) and (folder / path).is_dir():  # else outside a sparse cone
            _export_submodule(Repository(repository.root / path), facts.split()[1], folder, path)


def _write_files(repository: Repository, commit: str, folder: Path) -> None:
    own = folder / ".git"
    settings = {"gc.auto": "0", "maintenance.auto": "false", **_LFS_OFF}
    git(
        repository.root,
        *(*NO_HOOKS, *_as_options(settings), "--work-tree", str(folder)),
        *("read-tree", "--no-recurse-submodules", "--reset", "-u", commit),
        GIT_INDEX_FILE=str(own / "index"),
        GIT_OBJECT_DIRECTORY=str(own / "objects"),
    )


def _fetch_lfs_files(repository: Repository, folder: Path) -> None:
    """A file stays a pointer if the checkout has it as one."""
    pointers = _lfs_pointers(repository)
    has_any_pointer = any(pointers.values())
    lfs_files = (name for name in Repository(folder).files(_LFS_FILES) if (folder / name).exists())
    if not (wanted := [name for name in lfs_files if not pointers.get(name, has_any_pointer)]):
        return
    for name in wanted:
        (folder / name).unlink()
    settings = {
        "include.path": str(repository.storage / "config"),
        "core.hooksPath": str(folder / ".git/unused-hooks"),  # git-lfs installs its hooks there.
        **_lfs_on(repository),
    }
    words = (*_as_options(settings), "checkout-index", "-z", "--stdin")
    git(folder, *words, given="\0".join(wanted), GIT_LFS_SKIP_SMUDGE="0")


def _as_options(settings: Mapping[str, str]) -> list[str]:
    return [word for setting in settings.items() for word in ("-c", "=".join(setting))]


def _lfs_pointers(repository: Repository) -> dict[str, bool]:
    """Whether each LFS file in the checkout is a pointer."""
    found = {}
    for name in repository.files(_LFS_FILES):
        with suppress(OSError), (repository.root / name).open("rb") as file:
            found[name] = file.read(len(_LFS_POINTER)) == _LFS_POINTER
    return found


def _lfs_on(repository: Repository) -> dict[str, str]:
    """The user's own filters, without the settings that make them leave pointers."""
    filters = {key: repository.answer("config", key) or "" for key in _LFS_FILTERS}
    fetching = {
        key: re.sub(r" --skip\b", "", command) for key, command in filters.items() if command
    }
    return fetching | {"lfs.fetchinclude": "", "lfs.fetchexclude": ""}


def _copy_times(repository: Repository, folder: Path) -> None:
    """A file that equals the checkout's gets its time, and the others are newer. So make finds a
    committed generated file out of date on both sides, or on neither."""
    now_ns = time.time_ns()
    for name in Repository(folder).files():
        ours, theirs = f"{folder}/{name}", f"{repository.root}/{name}"
        is_same = os.path.isfile(ours) and os.path.isfile(theirs) and filecmp.cmp(ours, theirs)
        time_ns = os.stat(theirs).st_mtime_ns if is_same else now_ns
        with suppress(FileNotFoundError):  # outside a sparse cone
            os.utime(ours, ns=(time_ns, time_ns), follow_symlinks=False)


def _export_submodule(submodule: Repository, commit: str, folder: Path, path: str) -> None:
    if (submodule.root / ".git").exists() and submodule.find(commit):
        export(submodule, commit, folder / path)
    elif not submodule.root.is_dir() or any(submodule.root.iterdir()):  # else the user does without
        try:
            git(folder, *NO_HOOKS, "submodule", "update", "--init", "--recursive", "--", path)
        except GitError as error:
            raise UsageError(
                f"the submodule {path} lacks commit {commit[:12]}; fetch it there. {error}"
            ) from error
