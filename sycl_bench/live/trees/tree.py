"""Each side's source tree, kept in the cache, so that the user's checkout is only read.

Both sides are made one way: as a mirror of a checkout, which is the user's or an exported commit.
"""

import os
import re
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from sycl_bench.errors import UsageError
from sycl_bench.live.trees import packages
from sycl_bench.live.trees.export import checkout_style, export
from sycl_bench.live.trees.hook.sitecustomize import INSTALL_FOLDER, Folders
from sycl_bench.live.trees.mirror import Mirror
from sycl_bench.live.trees.rebuild import TOOLCHAIN_VARIABLE, Recipe, short_digest
from sycl_bench.live.trees.sources import Sources
from sycl_bench.runtime import cache
from sycl_bench.runtime.environment import joined
from sycl_bench.runtime.git import Repository, local_variables
from sycl_bench.runtime.processes import STANDARD_ERROR, ending, run

_WORKING = "working"
"""Seven characters, as a short commit has, so that both sides' paths have one length."""
_KEPT_COMMITS = 4

Tell = Callable[[str], None]


class BuildError(UsageError):
    def __init__(self, side: str, message: str, was_killed: bool) -> None:
        super().__init__(message)
        self.side, self.was_killed = side, was_killed


@dataclass(frozen=True)
class Build:
    """How a tree is built."""

    prepare: str | None
    """A line for the shell."""
    install_for: str | None
    """The Python for which pip builds the tree's packages."""
    timeout_seconds: float


@dataclass(frozen=True)
class Tree:
    side: str
    repository: Repository
    commit: str | None
    """None for the working tree."""
    build: Build
    variables: Mapping[str, str] = field(default_factory=dict)
    is_twin: bool = False
    """Whether the other side has the same commit and build, and so would share its folder."""

    @cached_property
    def root(self) -> Path:
        return self._entry.folder.resolve() / self.repository.root.name

    @property
    def folder(self) -> Path:
        """What the current folder is to the checkout."""
        return self.root / self._current_folder

    @cached_property
    def folders(self) -> Folders:
        shared = (cache.root(), Path(tempfile.gettempdir()))
        paths = (self.repository.root, self.root.parents[1], *shared)
        return Folders(str(self.root), *(str(path.resolve()) for path in paths))

    @cached_property
    def mirror(self) -> Mirror:
        """Its files. Only within `made`."""
        return Mirror(self.root, self._entry.folder / ".files.json", self._sources)

    def own_projects(self, changed: Collection[str]) -> list[packages.Project]:
        """The Python projects that are being gated: the main ones, and others that have changed."""
        found = packages.projects(self._sources.root, self._sources.files)
        main = packages.main_projects(found, self._current_folder)
        others = (each for each in found if not packages.is_auxiliary(f"{each.folder}/"))
        return [*main, *(p for p in others if p not in main and any(map(p.holds, changed)))]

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
        if self.build.install_for:
            moved["PATH"] = joined(self.root / INSTALL_FOLDER / "bin", moved.get("PATH"))
            moved["PY_IGNORE_IMPORTMISMATCH"] = "1"  # pytest may import an installed test module.
        return {name: value for name, value in moved.items() if value != os.environ.get(name)}

    @property
    def _current_folder(self) -> str:
        return "/".join(Path.cwd().relative_to(self.repository.root).parts)

    @property
    def _export(self) -> Path:
        return self._entry.folder / ".commit"

    @cached_property
    def _sources(self) -> Sources:
        return Sources.of(Repository(self._export) if self.commit else self.repository)

    @cached_property
    def _entry(self) -> cache.CacheEntry:
        variables = {**os.environ, **self.variables}
        toolchain = sorted(
            each for each in variables.items() if TOOLCHAIN_VARIABLE.fullmatch(each[0])
        )
        steps = (self.build.prepare, self.build.install_for)
        facts = (
            self.commit and (self.commit, checkout_style(self.repository), self.is_twin),
            any(steps) and (steps, Path.cwd(), toolchain),
        )
        label = (self.commit or _WORKING)[: len(_WORKING)]
        return cache.CacheEntry(
            cache.CacheKind.TREES, f"{self._family}-{label}-{short_digest(facts)}"
        )

    @property
    def _family(self) -> str:
        return short_digest(self.repository.root)

    @contextmanager
    def _locked(self, tell: Tell) -> Iterator[None]:
        """A gate clears what commands have left in its trees, so no other may be using them."""

        def fill(_folder: Path) -> None:
            if self.commit:
                tell(f"Preparing {self.side}: checking out {self.commit[:7]}")
                export(self.repository, self.commit, self._export)

        lock = FileLock(self._entry.ensure(fill) / ".gate.lock")
        try:
            lock.acquire(blocking=False)
        except TimeoutError:
            tell(f"Waiting for another gate that uses {self.side}'s tree")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _forget_old_commits(self) -> None:
        """Each holds a whole build. One that a gate is using stays."""
        ours = (e for e in cache.entries() if e.name.startswith(self._family) and e.filled)
        with suppress(OSError, UsageError):  # Another gate may be doing the same.
            commits = [entry for entry in ours if _WORKING not in entry.name]
            commits.sort(key=lambda entry: -entry.folder.stat().st_mtime)
            for entry in commits[_KEPT_COMMITS:]:
                entry.remove()

    def _update(self, tell: Tell) -> None:
        """The working tree is prepared by every gate, and a commit only if its build is stale."""
        mirror, build = self.mirror, self.build
        recipe = self._check_last_build(tell)
        is_stale = bool(mirror.changes.edited or mirror.changes.removed)
        is_stale |= not recipe.items() <= mirror.recipe.items()
        must_build = bool(is_stale or (build.prepare and not self.commit))
        if must_build:
            mirror.remove_product(INSTALL_FOLDER)
        mirror.update(
            lambda done: tell(f"Preparing {self.side}: {done} copied"), self._relink, must_build
        )
        if not self.folder.resolve().is_relative_to(self.root):
            raise UsageError(f"in {self.side}'s tree, {self._current_folder} is a link out of it")
        self.folder.mkdir(parents=True, exist_ok=True)
        if must_build and build.prepare:
            self._prepare(build.prepare, recipe, tell)
        if must_build:
            mirror.recipe = recipe
        mirror.save()

    def _relink(self, name: str, target: str) -> str:
        """A link into the checkout leads into this tree, and one out of it to the same place."""
        place = os.path.normpath(os.path.join(os.path.dirname(name), target))
        if os.path.isabs(place) or place.split("/")[0] == "..":
            return self.folders.own(os.path.normpath(self.repository.root / place))
        return target

    def _check_last_build(self, tell: Tell) -> dict[str, str]:
        """Forget it if it cannot be built upon. Returns the recipe of the build that is wanted."""
        mirror, line = self.mirror, self.build.prepare
        if not (line or self.build.install_for):
            return {}
        recipe = Recipe(line or "", self._sources, {**os.environ, **self.variables})
        reason = None
        if mirror.changes.damaged:
            reason = f"{min(mirror.changes.damaged)} was changed after the build"
        elif mirror.recipe.get("needs") != recipe.digest:
            reason = "a script or a variable that the build names has changed"
        elif line:
            products = (self.root / name for name in mirror.products)
            reason = recipe.reason_to_clean(mirror.changes, products)
        if reason and mirror.products:
            tell(f"Preparing {self.side} afresh, since {reason}")
            mirror.forget_build()
        return {"needs": recipe.digest, "given": short_digest(sorted(self.variables.items()))}

    def _prepare(self, line: str, recipe: Mapping[str, str], tell: Tell) -> None:
        limit = f"{self.build.timeout_seconds:,g} s"
        tell(f"Preparing {self.side} in {self.folder}, for up to {limit}")
        try:
            self._run("--prepare", ("/bin/sh", "-c", line))
        except BuildError as error:
            if not (error.was_killed or self.commit):  # A compile error need not cost the build.
                self.mirror.note_products()
                self.mirror.recipe = {"needs": recipe["needs"]}
                self.mirror.save()
            raise
        self.mirror.note_products()

    def _install(self, python: str, changed: Collection[str], tell: Tell) -> None:
        """What pip leaves beside the sources is removed, so that each of its builds is clean."""
        folders = [self.root / project.folder for project in self.own_projects(changed)]
        if not folders:
            raise UsageError(f"--install: {self.side}'s tree has no pyproject.toml or setup.py")
        if self.mirror.recipe.get("installed") == short_digest(folders):
            return
        tell(f"Preparing {self.side}: pip builds its package for {python}")
        self.mirror.remove_product(INSTALL_FOLDER)
        self.mirror.note_products()
        words = packages.pip_install(python, folders, self.root / INSTALL_FOLDER)
        downloads = cache.CacheEntry(cache.CacheKind.ENVIRONMENTS, "pip-downloads").ensure(
            lambda _: None
        )
        self._run("--install", words, PIP_CACHE_DIR=str(downloads))
        self.mirror.keep_only(lambda name: name.partition("/")[0] == INSTALL_FOLDER)
        self.mirror.note_products()
        self.mirror.recipe["installed"] = short_digest(folders)
        self.mirror.save()

    def _run(self, option: str, words: Sequence[str], **variables: str) -> None:
        environment = {k: v for k, v in os.environ.items() if k not in local_variables()}
        environment |= self.moved_variables | variables
        status = run(
            words,
            environment,
            output=STANDARD_ERROR,
            folder=self.folder,
            timeout_seconds=self.build.timeout_seconds,
        ).status
        where = f"in {self.side}'s tree"
        if status is None:
            limit = f"{self.build.timeout_seconds:g} s"
            message = f"{option} did not end within {limit} {where}; raise --prepare-timeout"
            raise BuildError(self.side, message, was_killed=True)
        if status:
            hint = "; a script that only one side has needs its absolute path" * (status == 127)
            message = f"{option} {ending(status)} {where}; its output is above{hint}"
            raise BuildError(self.side, message, was_killed=status < 0)


@dataclass(frozen=True)
class Trees:
    base: Tree
    head: Tree
    changed: Sequence[str]
    """The files that differ between them."""
    head_build_ns: range
    """When head was built, by the clock of files' times."""


@contextmanager
def made(base: Tree, head: Tree, tell: Tell) -> Iterator[Trees]:
    """Both trees, up to date, built, and ours alone until the block ends."""
    if head.root == base.root:
        head = replace(head, is_twin=True)
    with ExitStack() as stack:
        for tree in sorted((base, head), key=lambda tree: tree.root):  # Two gates cannot deadlock.
            stack.enter_context(tree._locked(tell))
            tree._entry.folder.touch()
        base._forget_old_commits()
        base._update(tell)
        head._entry.folder.touch()
        began_ns = head._entry.folder.stat().st_mtime_ns
        head._update(tell)
        head_build_ns = range(began_ns, time.time_ns() if head.build.prepare else 0)
        old, new = ({n: c.digest for n, c in tree.mirror.copies.items()} for tree in (base, head))
        changed = sorted({name for name, _ in old.items() ^ new.items()})
        for tree in (base, head):
            if python := tree.build.install_for:
                tree._install(python, changed, tell)
            tree.mirror.hide_from_git(changed)
        yield Trees(base, head, changed, head_build_ns)
