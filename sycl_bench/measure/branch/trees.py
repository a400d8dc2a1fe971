"""Each side's source tree, kept in the cache, so that the user's checkout is only read."""

import hashlib
import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from sycl_bench.errors import UsageError
from sycl_bench.measure.branch.git import Repository, local_variables
from sycl_bench.measure.branch.hook.sitecustomize import Folders, is_environment
from sycl_bench.measure.command import ending
from sycl_bench.runtime import cache
from sycl_bench.runtime.file_facts import sha256
from sycl_bench.runtime.processes import ProcessGroup

_WORKING = "working"
"""As long as a short commit, so that both sides' paths are."""
_BUILD_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "VIRTUAL_ENV", "CONDA_PREFIX")
_SCRIPTS = (".sh", ".py")
_KEPT_COMMITS = 4


class PreparationError(UsageError):
    def __init__(self, side: str, message: str) -> None:
        super().__init__(message)
        self.side = side


@dataclass(frozen=True)
class Tree:
    side: str
    repository: Repository
    commit: str | None
    """None for the working tree."""
    preparation: str | None = None
    """A line for the shell."""
    variables: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def root(self) -> Path:
        return self._entry.folder.resolve() / self.repository.root.name

    @property
    def folder(self) -> Path:
        """What the current folder is to the checkout."""
        return self.root / Path.cwd().relative_to(self.repository.root)

    @cached_property
    def folders(self) -> Folders:
        shared = (cache.root(), Path(tempfile.gettempdir()))
        paths = (self.root, self.repository.root, self.root.parents[1], *shared)
        return Folders(*(str(path.resolve()) for path in paths))

    def own(self, text: str) -> str:
        """`text`, with each absolute path into the checkout moved to this tree if that has it."""
        # A path may hold spaces only in these. PWD may reach the checkout through a link.
        known = (os.environ.get("PWD", "/"), str(self.repository.root))
        path = "(" + "|".join(map(re.escape, known)) + r"""|(?<![\w.}])/)[^\s:;,'"]*"""
        return re.sub(path, lambda found: self.folders.own(found[0]), text)

    def locate(self, path: str) -> str | None:
        """As an absolute path, what `path` means on this side. None if there is no such file."""
        given = os.path.abspath(path)
        meant = self.folders.counterpart(given) or given
        if os.path.isabs(path):
            meant = self.folders.own(path)
        elif os.path.exists(self.folder / path):
            meant = os.path.normpath(self.folder / path)
        return meant if os.path.exists(meant) else None

    @property
    def moved_variables(self) -> dict[str, str]:
        """Those of our environment and the side's own, where they differ for this tree."""
        given = {**os.environ, "PWD": str(self.folder), **self.variables}
        moved = {k: self.own(value) for k, value in given.items() if k not in local_variables()}
        return {name: value for name, value in moved.items() if value != os.environ.get(name)}

    @contextmanager
    def made(self, tell: Callable[[str], None]) -> Iterator[None]:
        """A commit is prepared once. The working tree is copied over its last copy and prepared
        again, so that its build is incremental."""
        if self.commit:
            self._entry.ensure(lambda _: self._export(tell))
            self._forget_old_commits()
            if not self.folder.exists():
                self._make_real_folder(self.folder)
            yield
            return
        folder = self._entry.ensure(lambda _: None)
        lock = FileLock(folder / "copying.lock")
        try:
            lock.acquire(blocking=False)
        except TimeoutError:
            tell("Waiting for another gate on this working tree")
            lock.acquire()
        try:
            self._copy_working_tree(folder / "copied.json")
            self._prepare(tell)
            yield
        finally:
            lock.release()

    @cached_property
    def _entry(self) -> cache.Entry:
        scripts = []  # outside the checkout, so that the commit says nothing of them
        with suppress(ValueError):
            words = map(Path, shlex.split(self.preparation or ""))
            files = (path for path in words if path.is_absolute() and path.is_file())
            scripts = [sha256(f) for f in files if f.suffix in _SCRIPTS or os.access(f, os.X_OK)]
        build = [Path.cwd(), *map(os.environ.get, _BUILD_VARIABLES), *self.variables.items()]
        facts = (self.commit, self.preparation and (self.preparation, scripts, build))
        label = (self.commit or _WORKING)[: len(_WORKING)]
        return cache.Entry(cache.Kind.TREES, f"{self._family}-{label}-{_digest(facts)}")

    @property
    def _family(self) -> str:
        return _digest(self.repository.root)

    def _export(self, tell: Callable[[str], None]) -> None:
        assert self.commit
        self.repository.export(self.commit, self.root)
        self._prepare(tell)

    def _forget_old_commits(self) -> None:
        """Each holds a whole build. One that a gate is using stays."""
        self._entry.folder.touch()
        ours = (e for e in cache.entries() if e.name.startswith(self._family) and e.filled)
        with suppress(OSError):  # another gate may be doing the same
            commits = [entry for entry in ours if _WORKING not in entry.name]
            commits.sort(key=lambda entry: -entry.folder.stat().st_mtime)
            for entry in commits[_KEPT_COMMITS:]:
                entry.remove()

    def _copy_working_tree(self, record: Path) -> None:
        """Files keep their times, and those that have not changed are not touched."""
        earlier = json.loads(record.read_bytes()) if record.exists() else {}
        now = dict(self._working_files(self.repository, Path()))
        # Should this be cut short, the next copy takes every file again.
        record.write_text(json.dumps(dict.fromkeys([*earlier, *now])))
        for name in earlier.keys() - now.keys():
            if not _is_behind_link(self.root / name):
                _remove(self.root / name)
        for name, state in now.items():
            copy = self.root / name
            self._make_real_folder(copy.parent)
            if earlier.get(name) != state or not os.path.lexists(copy):
                _remove(copy)
                shutil.copy2(self.repository.root / name, copy, follow_symlinks=False)
                if name in earlier and not copy.is_symlink():
                    copy.touch()  # A file that was moved into place is older than the last build.
        record.write_text(json.dumps(now))

    def _working_files(self, repository: Repository, at: Path) -> Iterator[tuple[str, list[int]]]:
        if commit := repository.find("HEAD"):
            self._make_real_folder(self.root / at)
            _remove(self.root / at / ".git")  # A command may have left links in it.
            repository.lend_history(commit, self.root / at)
        names = [Path(name) for name in repository.working_files()]
        is_ours = {
            folder: self.folders.counterpart(str(repository.root / folder)) is not None
            and not _is_behind_link(repository.root / folder / "file")
            for folder in {name.parent for name in names}
        }
        for name in (name for name in names if is_ours[name.parent]):
            path = repository.root / name
            if path.is_symlink() or path.is_file():
                state = path.lstat()
                yield str(at / name), [state.st_mtime_ns, state.st_ctime_ns, state.st_size]
            elif (path / ".git").exists() and not is_environment(str(path)):
                yield from self._working_files(Repository(path), at / name)

    def _make_real_folder(self, folder: Path) -> None:
        """Replace each link or file on the way, so that nothing is written outside the tree."""
        if folder != self.root:
            self._make_real_folder(folder.parent)
        if folder.is_symlink() or not folder.is_dir():
            _remove(folder)
            folder.mkdir()

    def _prepare(self, tell: Callable[[str], None]) -> None:
        self._make_real_folder(self.folder)
        for link in (self.root / name for name in Repository(self.root).working_files()):
            is_link = link.is_symlink() and not _is_behind_link(link)
            if is_link and (own := self.folders.own(str(link))) != str(link):
                link.unlink()  # It led back into the checkout.
                link.symlink_to(own)
        if self.preparation is None:
            return
        tell(f"Preparing {self.side} in {self.folder}")
        environment = {k: v for k, v in os.environ.items() if k not in local_variables()}
        with ProcessGroup() as group:
            words = ("/bin/sh", "-c", self.preparation)
            status = group.start(words, environment | self.moved_variables, 2, self.folder).wait()
        if status:
            hint = "; a script that only one side has needs its absolute path" * (status == 127)
            message = f"--prepare {ending(status)} in {self.side}'s tree; its output is above{hint}"
            raise PreparationError(self.side, message)
        for package in self._installed_from_here():
            tell(
                f"warning: --prepare installed {package} from {self.side}'s tree into your own "
                "environment, which will miss your later edits. Install it again from the checkout"
            )

    def _installed_from_here(self) -> Iterator[str]:
        """pip and uv record where a package came from."""
        pythons = filter(None, map(shutil.which, ("python", "python3")))
        for prefix in {Path(python).parents[1] for python in pythons}:
            for record in prefix.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
                if os.fsencode(self._entry.name) in record.read_bytes():
                    yield record.parent.name.partition("-")[0]


def _is_behind_link(path: Path) -> bool:
    return os.path.realpath(path.parent) != str(path.parent)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()


def _digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:8]
