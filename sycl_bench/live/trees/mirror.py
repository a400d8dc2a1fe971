"""Keeping a folder in the cache equal to a checkout, plus what a build has added to it.

A user's command may have left anything in the folder. So each update starts from a scan that
follows no link, removes only what that scan found, and writes only new files into real folders.
"""

import hashlib
import json
import os
import shutil
import stat
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sycl_bench.files import write_atomically
from sycl_bench.live.trees.sources import Sources
from sycl_bench.runtime.cache import check_no_mounts
from sycl_bench.runtime.git import NO_HOOKS, Repository, git

_CLOCK_TICK_NS = 10**8
"""A file that changes twice within one tick of its file system's clock keeps its times."""
_FILES_PER_PROGRESS_LINE = 10_000
_FOLDER = "folder"

Relink = Callable[[str, str], str]
"""From a symbolic link's name and target to the target of its copy."""


class Copy(NamedTuple):
    """What is known of a source file and of its copy."""

    source_stamp: int
    digest: str
    mtime_ns: int
    """The copy's."""
    stamp: int


@dataclass(frozen=True)
class Changes:
    """Since the last build."""

    edited: Collection[str]
    """Sources that are new or have other content."""
    removed: Collection[str]
    damaged: Collection[str]
    """Build products that something else has changed or removed."""


class Mirror:
    def __init__(self, root: Path, record: Path, sources: Sources) -> None:
        self._root, self._record, self._sources = root, record, sources
        self.copies: dict[str, Copy] = {}
        self.products: dict[str, str | None] = {}
        """The state of each path that the build made or changed. None for one that it removed."""
        self.recipe: dict[str, str] = {}
        """What the builder wants remembered of the last build."""
        self._built_ns = 0
        self._is_recorded = False
        with suppress(OSError, ValueError):
            copies, self.products, self.recipe, self._built_ns = json.loads(record.read_bytes())
            self.copies = {name: Copy(*copy) for name, copy in copies.items()}
            self._is_recorded = True
        check_no_mounts(root)
        self._found = _scan(root)
        self.changes = Changes(
            {name for name, status in sources.files.items() if self._is_edited(name, status)},
            self.copies.keys() - sources.files.keys(),
            [name for name, state in self.products.items() if state != self._state(name)],
        )

    def forget_build(self) -> None:
        """The next update gives what a new folder would hold."""
        self.products, self.recipe = {}, {}
        self._invalidate()

    def update(self, tell: Callable[[str], None], relink: Relink, build: bool) -> None:
        """Remove all but sources and products, and copy the sources that differ.

        Before a `build`, sources that the last one changed are restored too.
        """
        files = self._sources.files
        folders = _parents(files) | self._sources.repositories.keys()
        if build:
            self._invalidate()
            self._drop_products_in_the_way(folders)
        times = self._times()
        stale = {
            name: time_ns
            for name, time_ns in times.items()
            if name not in self.products and not self._is_current(name, time_ns)
        }
        self._remove(
            name
            for name, status in self._found.items()
            if name not in self.products
            and not (name in folders if stat.S_ISDIR(status.st_mode) else name in files)
        )
        self._remove(stale.keys() & self._found.keys())
        for folder in sorted(folders - self._found.keys() - self.products.keys()):
            os.mkdir(f"{self._root}/{folder}")
        for name in self.changes.removed:
            del self.copies[name]
        # Links come last, since their targets depend on which files exist.
        names = sorted(stale, key=lambda name: stat.S_ISLNK(files[name].st_mode))
        for name in _with_progress(names, tell):
            self._invalidate()
            self._copy(name, stale[name], relink)
        for at, repository in self._sources.repositories.items():
            if self.products.get(at, _FOLDER) == _FOLDER:
                _lend_history(repository, self._root / at, self._sources.sparse[at])

    def note_products(self) -> None:
        """Take whatever now differs from the sources as made by the build."""
        self._found = _scan(self._root)
        folders = _parents(self.copies) | self._sources.repositories.keys()

        def is_product(name: str) -> bool:
            status = self._found.get(name)
            if status is None:
                return True
            if stat.S_ISDIR(status.st_mode):
                return name not in folders
            return name not in self.copies or self.copies[name].stamp != _stamp(status)

        names = filter(is_product, self._found.keys() | self.copies.keys() | folders)
        self.products = {name: self._state(name) for name in names}
        self._built_ns = time.time_ns()

    def keep_only(self, is_kept: Callable[[str], bool]) -> None:
        """Remove the new paths that `is_kept` does not choose."""
        known = self._found.keys()
        self._found = _scan(self._root)
        self._remove(name for name in self._found.keys() - known if not is_kept(name))

    def executable_products(self) -> list[str]:
        files = ((name, self._found.get(name)) for name in self.products)
        return [n for n, s in files if s and stat.S_ISREG(s.st_mode) and s.st_mode & stat.S_IXUSR]

    def remove_product(self, folder: str) -> None:
        self._invalidate()
        names = [name for name in self.products if f"{name}/".startswith(f"{folder}/")]
        self._remove(names)
        for name in names:
            del self.products[name]

    def hide_from_git(self, names: Collection[str]) -> None:
        """Keep `git describe --dirty`, which many programs run, from opening these files."""
        for at in self._sources.repositories if names else ():
            folder = self._root / at
            index = folder / ".git/index"
            if index.exists() and index.resolve() == index:  # A build may have linked it elsewhere.
                inside = {os.path.relpath(name, at or ".") for name in names}
                _mark_in_index(folder, "--assume-unchanged", inside)

    def save(self) -> None:
        if not self._is_recorded:
            record = (self.copies, self.products, self.recipe, self._built_ns)
            write_atomically(self._record, json.dumps(record))
            self._is_recorded = True

    def _invalidate(self) -> None:
        """Should we be cut short before `save`, the next gate starts afresh."""
        if self._is_recorded:
            self._record.unlink()
            self._is_recorded = False

    def _state(self, name: str) -> str | None:
        """Without the change time, so that a build survives being restored from a CI cache."""
        if (status := self._found.get(name)) is None:
            return None
        if stat.S_ISDIR(status.st_mode):
            return _FOLDER
        return f"{status.st_mtime_ns} {status.st_size} {status.st_mode}"

    def _is_edited(self, name: str, status: os.stat_result) -> bool:
        copy = self.copies.get(name)
        if copy is None:
            return True
        if copy.source_stamp == _stamp(status):
            return False
        if copy.digest != _digest(f"{self._sources.root}/{name}", status):
            return True
        self.copies[name] = copy._replace(source_stamp=_settled_stamp(status))
        self._invalidate()
        return False

    def _is_current(self, name: str, time_ns: int) -> bool:
        if name in self.changes.edited or name not in self._found:
            return False
        copy = self.copies[name]
        return copy.mtime_ns == time_ns and copy.stamp == _stamp(self._found[name])

    def _times(self) -> dict[str, int]:
        """The modification time for each copy. make must see the order that the checkout has."""
        times = {name: status.st_mtime_ns for name, status in self._sources.files.items()}
        if not self.recipe:  # Nothing has been built.
            return times
        # An edit must be newer than the last build, also for tools that compare whole seconds.
        edits = sorted({times[name] for name in self.changes.edited})
        if edits:
            time.sleep(min(max(self._built_ns + 10**9 - time.time_ns(), 0) / 1e9, 1))
        now_ns = time.time_ns()
        later = {time_ns: now_ns + 1000 * rank for rank, time_ns in enumerate(edits)}
        return {
            name: later[time_ns] if name in self.changes.edited else self.copies[name].mtime_ns
            for name, time_ns in times.items()
        }

    def _drop_products_in_the_way(self, folders: Collection[str]) -> None:
        """Those at the place of a source or of its folder, or below the place of a source."""
        files = self._sources.files
        for name in sorted(self.products):
            parent = name.rpartition("/")[0]
            is_orphan = parent not in folders and parent not in self.products
            if name in files or name in folders or is_orphan:
                del self.products[name]

    def _remove(self, names: Iterable[str]) -> None:
        for name in sorted(names, reverse=True):  # A folder comes after its content.
            path = os.path.join(self._root, name).rstrip("/")
            if not stat.S_ISDIR(self._found.pop(name).st_mode):
                os.unlink(path)
            else:
                _remove_whole(Path(path))

    def _copy(self, name: str, time_ns: int, relink: Relink) -> None:
        source, path = f"{self._sources.root}/{name}", f"{self._root}/{name}"
        status = self._sources.files[name]
        source_stamp = _settled_stamp(status)
        if stat.S_ISLNK(status.st_mode):
            os.symlink(relink(name, os.readlink(source)), path)
            digest = _digest(source, status)
        else:
            with open(path, "xb") as copy:
                digest = _digest(source, status, copy.write)
                os.fchmod(copy.fileno(), stat.S_IMODE(status.st_mode))
        os.utime(path, ns=(time_ns, time_ns), follow_symlinks=False)
        self.copies[name] = Copy(source_stamp, digest, time_ns, _stamp(os.lstat(path)))


def _scan(root: Path) -> dict[str, os.stat_result]:
    """Everything in and including `root`, which is "". The inside of a `.git` is left out."""
    if not os.path.lexists(root):
        return {}
    found = {"": root.lstat()}
    pending = [""] * stat.S_ISDIR(found[""].st_mode)
    while pending:
        folder = pending.pop()
        prefix, path = folder and f"{folder}/", f"{root}/{folder}"
        if ~found[folder].st_mode & stat.S_IRWXU:  # Go makes its module cache read-only.
            os.chmod(path, found[folder].st_mode | stat.S_IRWXU)
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.name != ".git":
                    found[prefix + entry.name] = entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(prefix + entry.name)
    return found


def _lend_history(repository: Repository, folder: Path, left_out: Collection[str]) -> None:
    """Anew, since git would write through a link that a command left in `.git`. Only the
    submodules that a build has cloned stay."""
    own = folder / ".git"
    is_real = own.is_dir() and not own.is_symlink()
    for path in own.iterdir() if is_real else [own]:
        if path.name != "modules":
            _remove_whole(path)
    if commit := repository.find("HEAD"):
        repository.lend_history(commit, folder)
        git(folder, *NO_HOOKS, "read-tree", "--no-recurse-submodules", commit)
        _mark_in_index(folder, "--skip-worktree", left_out)


def _mark_in_index(folder: Path, mark: str, names: Collection[str]) -> None:
    if names and (known := set(names).intersection(Repository(folder).files())):
        git(folder, *NO_HOOKS, "update-index", mark, "-z", "--stdin", given="\0".join(known))


def _remove_whole(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _parents(names: Iterable[str]) -> set[str]:
    folders = {name.rpartition("/")[0] for name in names}
    return folders if folders <= {""} else folders | _parents(folders - {""})


def _stamp(status: os.stat_result) -> int:
    """Equal while a file is left alone. No program can set a change time back."""
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_mode))


def _settled_stamp(status: os.stat_result) -> int:
    """For a file that has only just changed, one that will not match."""
    return _stamp(status) if time.time_ns() - status.st_ctime_ns > _CLOCK_TICK_NS else 0


def _digest(
    path: str, status: os.stat_result, write: Callable[[bytes], object] | None = None
) -> str:
    """Of what git would record: the content, and whether it is a link or executable."""
    if stat.S_ISLNK(status.st_mode):
        return f"link to {os.readlink(path)}"
    digest = hashlib.sha1(b"x" if status.st_mode & stat.S_IXUSR else b"-", usedforsecurity=False)
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(2**18):
            digest.update(chunk)
            if write:
                write(chunk)
    return digest.hexdigest()


def _with_progress(names: Sequence[str], tell: Callable[[str], None]) -> Iterator[str]:
    for done, name in enumerate(names):
        if done % _FILES_PER_PROGRESS_LINE == 0 and len(names) > _FILES_PER_PROGRESS_LINE / 2:
            tell(f"{done:,} of {len(names):,} files")
        yield name
