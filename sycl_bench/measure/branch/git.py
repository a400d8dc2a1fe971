"""Reading the user's git repository. Nothing here writes to it, or registers anything in it."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from sycl_bench.errors import UsageError, unknown

_WHOLE_AND_PLAIN = ("sparseCheckout", "splitIndex", "fsmonitor", "untrackedCache")
_SUBMODULE = "160000"


class GitError(UsageError):
    pass


@cache
def local_variables() -> tuple[str, ...]:
    """Those that tie git to one repository. Inside a git hook they name the user's index."""
    if not shutil.which("git"):
        raise UsageError("--base-ref needs git, which is not on PATH")
    listed = subprocess.run(["git", "rev-parse", "--local-env-vars"], capture_output=True)
    return tuple(name for name in os.fsdecode(listed.stdout).split() if "CONFIG" not in name)


def _git(folder: Path, *words: str | Path, given: str = "", **variables: str) -> str:
    environment = {k: v for k, v in os.environ.items() if k not in local_variables()} | variables
    done = subprocess.run(
        ["git", "-C", folder, *words],
        input=os.fsencode(given),
        capture_output=True,
        env=environment,
    )
    if done.returncode:
        raise GitError(f"git: {os.fsdecode(done.stderr).strip().removeprefix('fatal: ')}")
    return os.fsdecode(done.stdout).removesuffix("\n")


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> Self:
        try:
            return cls(Path(_git(folder, "rev-parse", "--show-toplevel")).resolve())
        except GitError as error:
            raise UsageError(f"--base-ref must be run inside a git checkout; {error}") from error

    @property
    def storage(self) -> Path:
        """The git folder that all its worktrees share."""
        return (self.root / _git(self.root, "rev-parse", "--git-common-dir")).resolve()

    @property
    def is_bisecting(self) -> bool:
        """Whether `git bisect run` started us. git sets the variable for what it starts."""
        mark = self.root / _git(self.root, "rev-parse", "--git-path", "BISECT_START")
        return "GIT_EXEC_PATH" in os.environ and mark.exists()

    def find(self, ref: str) -> str | None:
        return self._answer("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    def commit(self, option: str, ref: str) -> str:
        """As for `git checkout`, `main` may be origin's, and `main...` is the merge base."""
        first, dots, second = ref.partition("...")
        if dots:
            ends = (self.commit(option, end or "HEAD") for end in (first, second))
            found = self._answer("merge-base", *ends)
        else:
            found = self.find(ref) or self.find(f"refs/remotes/origin/{ref}")
        if found:
            return found
        if (self.storage / "shallow").exists():
            raise UsageError(
                f"{option} {ref}: this shallow clone lacks it; run git fetch --unshallow origin "
                "'+refs/heads/*:refs/remotes/origin/*', or give actions/checkout fetch-depth: 0"
            )
        if dots:
            raise UsageError(f"{option} {ref}: the two have no commit in common")
        names = _git(self.root, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()
        raise UsageError(f"{option} {ref}: {unknown('ref', ref, names[:20])} (or git fetch it)")

    def commits_only_in(self, commit: str, other: str) -> int:
        """0 in a shallow clone, which cannot tell."""
        if (self.storage / "shallow").exists():
            return 0
        return int(_git(self.root, "rev-list", "--count", f"{other}..{commit}"))

    def working_files(self) -> Iterator[str]:
        """Those that are tracked, and the new ones that are not ignored. A submodule is one."""
        listed = _git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        yield from dict.fromkeys(name.rstrip("/") for name in listed.split("\0") if name)

    def lend_history(self, commit: str, tree: Path) -> None:
        """Make `tree` a repository at `commit` that borrows our objects, for builds that ask git
        for a version. Its files are left as they are."""
        storage, own = self.storage, tree / ".git"
        tree.mkdir(parents=True, exist_ok=True)
        hashes = "--object-format=" + ("sha1" if len(commit) == 40 else "sha256")
        _git(tree, "init", "--quiet", "--template=", hashes)
        (own / "objects/info/alternates").write_bytes(os.fsencode(storage / "objects"))
        (own / "shallow").unlink(missing_ok=True)
        if (storage / "shallow").exists():
            shutil.copyfile(storage / "shallow", own / "shallow")
        form = "--format=update %(refname) %(objectname)"
        updates = [*_git(self.root, "for-each-ref", form, "refs/tags").splitlines()]
        updates.append(f"update HEAD {commit}\n")
        _git(tree, "update-ref", "--no-deref", "--stdin", given="\n".join(updates))
        self._read_tree(commit, tree)

    def export(self, commit: str, tree: Path) -> None:
        """Fill the empty `tree` with the files of `commit`, and of its submodules."""
        self.lend_history(commit, tree)
        self._read_tree(commit, tree, "--reset", "-u")
        for entry in _git(self.root, "ls-tree", "-r", "-z", commit).split("\0"):
            if entry.startswith(_SUBMODULE):
                facts, _, path = entry.partition("\t")
                self._export_submodule(facts.split()[2], path, tree)

    def _export_submodule(self, commit: str, path: str, tree: Path) -> None:
        inner = Repository(self.root / path)
        if (inner.root / ".git").exists() and inner.find(commit):
            inner.export(commit, tree / path)
        elif not inner.root.is_dir() or any(inner.root.iterdir()):  # else the user does without it
            origin = self._answer("remote", "get-url", "origin") or self.root
            _git(tree, "config", "remote.origin.url", origin)  # for a relative URL
            try:
                _git(tree, "submodule", "update", "--init", "--recursive", "--", path)
            except GitError as error:
                raise UsageError(
                    f"the submodule {path} lacks commit {commit[:12]}; fetch it there. {error}"
                ) from error

    def _read_tree(self, commit: str, tree: Path, *options: str) -> None:
        """Through our own repository, so that a partial clone and filters such as LFS work."""
        plain = (word for key in _WHOLE_AND_PLAIN for word in ("-c", f"core.{key}=false"))
        words = (*plain, "--work-tree", str(tree), "read-tree", "--no-recurse-submodules", *options)
        _git(self.root, *words, commit, GIT_INDEX_FILE=str(tree / ".git/index"))

    def _answer(self, *words: str) -> str | None:
        try:
            return _git(self.root, *words)
        except GitError:
            return None
