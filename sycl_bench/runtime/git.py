"""Reading the user's git repository. Nothing here writes to it, or registers anything in it."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from sycl_bench.errors import UsageError, unknown

NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
_PLAIN_INDEX = ("core.splitIndex", "core.fsmonitor", "core.untrackedCache", "index.sparse")


class GitError(UsageError):
    pass


@cache
def local_variables() -> tuple[str, ...]:
    """The environment variables that tie git to one repository, as they do inside a git hook."""
    if not shutil.which("git"):
        raise UsageError("--base-ref needs git, which is not on PATH")
    names = ask_here("rev-parse", "--local-env-vars").split()
    return tuple(name for name in names if "CONFIG" not in name)


def git(folder: Path, *words: str | Path, given: str = "", **variables: str) -> str:
    environment = {k: v for k, v in os.environ.items() if k not in local_variables()} | variables
    settings = (word for key in _PLAIN_INDEX for word in ("-c", f"{key}=false"))
    return _run(["-C", folder, *settings, *words], given, environment)


def ask_here(*words: str) -> str:
    """What git prints in the user's own folder and environment. Empty if it fails or is absent."""
    try:
        return os.fsencode(_run(words)).decode(errors="replace").strip()
    except (OSError, GitError):
        return ""


def _run(
    words: Sequence[str | Path], given: str = "", environment: Mapping[str, str] | None = None
) -> str:
    done = subprocess.run(
        ["git", *words], input=os.fsencode(given), capture_output=True, env=environment
    )
    if done.returncode:
        raise GitError(f"git: {os.fsdecode(done.stderr).strip().removeprefix('fatal: ')}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def is_bisecting() -> bool:
    """Whether `git bisect run` started us. git sets the variable for what it starts."""
    if "GIT_EXEC_PATH" not in os.environ or not shutil.which("git"):
        return False
    mark = Repository(Path()).answer("rev-parse", "--git-path", "BISECT_START")
    return mark is not None and Path(mark).exists()


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> Self:
        try:
            return cls(Path(git(folder, "rev-parse", "--show-toplevel")).resolve())
        except GitError as error:
            raise UsageError(f"--base-ref must be run inside a git checkout; {error}") from error

    @property
    def storage(self) -> Path:
        """The git folder that all its worktrees share."""
        return (self.root / git(self.root, "rev-parse", "--git-common-dir")).resolve()

    def find(self, ref: str) -> str | None:
        return self.answer("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    def commit(self, option: str, ref: str) -> str:
        """As for `git checkout`, `main` may be origin's, and `main...` is the merge base."""
        first, dots, second = ref.partition("...")
        if dots:
            ends = (self.commit(option, end or "HEAD") for end in (first, second))
            found = self.answer("merge-base", *ends)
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
        names = git(self.root, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()
        raise UsageError(f"{option} {ref}: {unknown('ref', ref, names[:20])} (or git fetch it)")

    def commits_only_in(self, commit: str, other: str) -> int:
        """0 in a shallow clone, which cannot tell."""
        if (self.storage / "shallow").exists():
            return 0
        return int(git(self.root, "rev-list", "--count", f"{other}..{commit}"))

    def files(self, *selection: str) -> list[str]:
        """The paths that `git ls-files` selects. A submodule counts as one file."""
        listed = git(self.root, "ls-files", "-z", *selection)
        return [name.rstrip("/") for name in listed.split("\0") if name]

    def lend_history(self, commit: str, tree: Path) -> None:
        """Make `tree` a repository at `commit` that borrows our objects, for builds that ask git
        for a version. It gets no index, and its files are left as they are."""
        storage, own = self.storage, tree / ".git"
        hashes = "--object-format=" + ("sha1" if len(commit) == 40 else "sha256")
        git(tree, "init", "--quiet", "--template=", hashes)
        (own / "objects/info/alternates").write_bytes(os.fsencode(storage / "objects"))
        if (storage / "shallow").exists():
            shutil.copyfile(storage / "shallow", own / "shallow")
        form = "--format=update %(refname) %(objectname)"
        updates = [*git(self.root, "for-each-ref", form, "refs/tags").splitlines()]
        updates.append(f"update HEAD {commit}\n")
        git(tree, *NO_HOOKS, "update-ref", "--no-deref", "--stdin", given="\n".join(updates))
        origin = self.answer("remote", "get-url", "origin") or self.root
        git(tree, "config", "remote.origin.url", origin)  # for a submodule's relative URL

    def answer(self, *words: str) -> str | None:
        """What git prints, or None if it fails."""
        try:
            return git(self.root, *words)
        except GitError:
            return None
