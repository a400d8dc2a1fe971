"""When a tree's last build cannot be built upon, because a clean build might differ from it."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sycl_bench.live.trees.mirror import Changes
from sycl_bench.live.trees.sources import Sources

_UNITS = (".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90", ".F90")
"""Every build compiles one of these again once it has changed."""
COMPILED = (*_UNITS, ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tpp", ".pxd")
_NEVER_INCLUDED = (".py", ".sh", ".md", ".rst")
TOOLCHAIN_VARIABLE = re.compile(
    r"CC|CXX|CPP|FC|LD|AR|(?!MAKE|MFLAGS)[A-Z]*FLAGS|LDLIBS|(CMAKE|SKBUILD)_\w+|CPATH|LIBRARY_PATH"
    r"|PKG_CONFIG_PATH|VIRTUAL_ENV|CONDA_PREFIX"
)
"""Those that build tools read, although no build file names them."""
_BUILD_FILES = (
    *("Makefile", "makefile", ".mk", "CMakeLists.txt", "CMakePresets.json", ".cmake"),
    *("meson.build", "build.rs", "setup.py", "setup.cfg", "pyproject.toml"),
)
_SCRIPTS = (".sh", ".bash", ".py", ".pl")
_DEPENDENCY_FILES = (".d", ".Po", ".Plo", ".ninja_deps", ".ninja", "Makefile.cmake")
"""Where builds list the inputs of each product."""
_FEW_NAMES = 20
"""Searching a file for each of this many is quicker than splitting it into words."""
_SESSION_VARIABLES = {"PATH", "PWD", "OLDPWD", "SHLVL", "TERM", "MAKEFLAGS", "MAKELEVEL", "_"}
"""These differ from one shell to the next, and say nothing of the build."""


@dataclass(frozen=True)
class Recipe:
    """What `--prepare` does, as far as it can be read from the build files and scripts."""

    line: str
    sources: Sources
    variables: Mapping[str, str]

    @cached_property
    def digest(self) -> str:
        """Of the variables that the build names, and of its scripts outside the checkout."""
        texts = (self.line, *self._scripts.values())
        words = {word for text in texts for word in re.findall(r"\w+", text)}
        named = sorted(words & self.variables.keys() - _SESSION_VARIABLES)
        outside = [text for name, text in sorted(self._scripts.items()) if os.path.isabs(name)]
        return short_digest(([(name, self.variables[name]) for name in named], outside))

    def reason_to_clean(self, changes: Changes, products: Iterable[Path]) -> str | None:
        if changes.removed:
            return f"{min(changes.removed)} was removed"
        if scripts := self._scripts.keys() & changes.edited:
            return f"{min(scripts)} changed"
        # An included file, such as a header or a list of flags, counts only if the build tracks it.
        edited = {name for name in changes.edited if not name.endswith(_UNITS + _NEVER_INCLUDED)}
        edited -= _named_in(edited, (path for path in products if _lists_inputs(path)))
        includers = (*self._scripts, *(n for n in self.sources.files if n.endswith(COMPILED)))
        if inputs := _named_in(edited, (self.sources.root / name for name in includers)):
            return f"{min(inputs)} changed, which no dependency file of the build lists"
        return None

    @cached_property
    def _scripts(self) -> dict[str, str]:
        """The text of each script that the line leads to, and of each build file."""
        by_last_part: dict[str, list[str]] = {}
        for name, status in self.sources.files.items():
            if name.endswith(_SCRIPTS) or status.st_mode & 0o100:
                by_last_part.setdefault(name.rpartition("/")[2], []).append(name)
        words = re.findall(r"""'([^']+)'|"([^"]+)"|([^\s;&|'"]+)""", self.line)
        outside = [word for word in map("".join, words) if _is_outside_script(word)]
        found = {name: self._text(name) for name in outside}
        pending = [self.line, *found.values()]
        while pending:
            for word in set(re.findall(r"[\w.+-]+", pending.pop())):
                for name in by_last_part.pop(word, ()):
                    found[name] = self._text(name)
                    pending.append(found[name])
        build_files = (name for name in self.sources.files if name.endswith(_BUILD_FILES))
        return found | {name: self._text(name) for name in build_files}

    def _text(self, name: str) -> str:
        with suppress(OSError):  # a dangling link
            return (self.sources.root / name).read_text(errors="replace")
        return ""


def _lists_inputs(product: Path) -> bool:
    return product.name.endswith(_DEPENDENCY_FILES)


def _named_in(names: Collection[str], files: Iterable[Path]) -> set[str]:
    """Those of `names` whose last part stands as a word in one of `files`."""
    wanted = {os.fsencode(os.path.basename(name)) for name in names}
    found: set[bytes] = set()
    for path in files if names else ():
        with suppress(OSError):
            text = path.read_bytes()
            if len(wanted) > _FEW_NAMES or any(word in text for word in wanted):
                found.update(wanted.intersection(re.findall(rb"[\w.+-]+", text)))
    return {name for name in names if os.fsencode(os.path.basename(name)) in found}


def _is_outside_script(word: str) -> bool:
    if not (os.path.isabs(word) and os.path.isfile(word)):
        return False
    with suppress(OSError), Path(word).open("rb") as file:
        return word.endswith(_SCRIPTS) or file.read(2) == b"#!"
    return False


def short_digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:8]
