"""A tree's Python packages: where they are, how pip builds them, and who installed a copy."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sycl_bench.errors import UsageError

PYTHON = re.compile(r"(python|pypy)[\d.]*t?")
_PACKAGING_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_IS_PACKAGE = re.compile(r"^\[(project|build-system|tool\.poetry)\]|setup\(", re.MULTILINE)
_HAS_EXTENSIONS = re.compile(r"Extension|ext.modules|(?i:cython)|scikit.build|mesonpy|maturin")
_AUXILIARY = re.compile(r"(^|/)(tests?|testing|examples?|docs?|benchmarks?)/")
_NAME = re.compile(r"""^\s*(?:\S*setup\()?name\s*=\s*["']?([\w.-]+)""", re.MULTILINE)


@dataclass(frozen=True)
class Project:
    folder: str
    """From the tree's root, which is ""."""
    name: str | None
    """Normalised. None if only running its setup.py would tell."""
    has_extensions: bool

    def holds(self, name: str) -> bool:
        return not self.folder or f"{name}/".startswith(f"{self.folder}/")


def is_auxiliary(name: str) -> bool:
    """Whether a file belongs to tests, examples or docs, and so to no package that is built."""
    return bool(_AUXILIARY.search(name))


def projects(root: Path, names: Collection[str]) -> list[Project]:
    texts: dict[str, str] = {}
    for name in sorted(name for name in names if name.endswith(_PACKAGING_FILES)):
        folder, _, file = name.rpartition("/")
        if file in _PACKAGING_FILES and (root / name).is_file():
            texts[folder] = f"{texts.get(folder, '')}\n{(root / name).read_text(errors='replace')}"
    return [
        Project(folder, _declared_name(text), bool(_HAS_EXTENSIONS.search(text)))
        for folder, text in texts.items()
        if _IS_PACKAGE.search(text)
    ]


def main_projects(found: Sequence[Project], current_folder: str) -> list[Project]:
    """The one that holds the current folder, or else those nearest to the root."""
    if around := [project for project in found if project.holds(current_folder)]:
        return [max(around, key=lambda project: len(project.folder))]
    depth = min((project.folder.count("/") for project in found), default=0)
    return [project for project in found if project.folder.count("/") == depth]


def interpreter_of(command: Sequence[str], search_path: str | None) -> str:
    """The Python that a command names, or that runs its script, or else the one on PATH."""
    words = [word for word in command if PYTHON.fullmatch(os.path.basename(word))]
    with suppress(OSError, ValueError), open(shutil.which(command[0]) or "", "rb") as script:
        if script.read(2) == b"#!":
            words += shlex.split(os.fsdecode(script.readline()))
    for word in (*words, "python", "python3"):
        found = shutil.which(word, path=search_path)
        if found and PYTHON.fullmatch(os.path.basename(word)):
            return os.path.abspath(found)
    raise UsageError("--install needs a Python: name it in the command, or put it on PATH")


def pip_install(python: str, folders: Sequence[Path], target: Path) -> list[str]:
    """Dependencies stay those of the user's environment, which is not touched."""
    pip = (sys.executable, "-P", "-m", "pip", "--python", python, "--disable-pip-version-check")
    options = ("--quiet", "--no-input", "--no-user", "--no-deps", "--root-user-action=ignore")
    return [*pip, "install", *options, "--target", str(target), *map(str, folders)]


@dataclass(frozen=True)
class Installed:
    """What an installer has recorded of a distribution."""

    distribution: metadata.Distribution

    @classmethod
    def all_in(cls, folder: str) -> Iterator["Installed"]:
        return map(cls, metadata.distributions(path=[folder]))

    @cached_property
    def name(self) -> str:
        return _normalised(self.distribution.name or "")

    @cached_property
    def source_folder(self) -> str | None:
        """The local folder that it was built from."""
        with suppress(ValueError, KeyError):
            origin = json.loads(self.distribution.read_text("direct_url.json") or "")
            url = urlsplit(origin["url"])
            if url.scheme == "file" and "archive_info" not in origin:
                return os.path.join(unquote(url.path), origin.get("subdirectory", ""))
        return None

    @cached_property
    def files(self) -> set[str]:
        """Real paths."""
        folder = os.path.realpath(str(self.distribution.locate_file("")))
        return {os.path.normpath(f"{folder}/{name}") for name in self.distribution.files or ()}

    def provides(self, module: str, path: str) -> bool:
        """Debian's packages keep the list of top-level names, and not that of files."""
        top_level = (self.distribution.read_text("top_level.txt") or "").split()
        return module.partition(".")[0] in top_level or os.path.realpath(path) in self.files


def _declared_name(text: str) -> str | None:
    own_table = re.search(r"^\[(project|tool\.poetry|metadata)\][^\0]*|setup\([^\0]*", text, re.M)
    found = own_table and _NAME.search(own_table[0])
    return _normalised(found[1]) if found else None


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
