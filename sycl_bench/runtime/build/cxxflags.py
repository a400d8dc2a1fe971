"""The user's compiler flags."""

import hashlib
import shlex
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

from sycl_bench.errors import UsageError
from sycl_bench.runtime.build.compilers import Compiler

PREVIEW = "-fpreview-breaking-changes"
_PREVIEW_MACRO = "-D__INTEL_PREVIEW_BREAKING_CHANGES"


@dataclass(frozen=True)
class CxxFlags:
    words: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str | None) -> Self:
        try:
            return cls(tuple(shlex.split(text or "")))
        except ValueError as error:
            raise UsageError(f"compiler flags {text}: {str(error).lower()}") from None

    def __str__(self) -> str:
        return shlex.join(self.words)

    @property
    def is_preview(self) -> bool:
        """The macro alone counts too, since with it the headers suit no other library."""
        return any(word.partition("=")[0] in (PREVIEW, _PREVIEW_MACRO) for word in self.words)

    @property
    def runtime_library(self) -> str:
        """What to link, as `-l` names it."""
        return "sycl-preview" if self.is_preview else "sycl"

    def spelt_for(self, compiler: Compiler) -> tuple[str, ...]:
        if compiler.is_sycl:
            return self.words
        return tuple(_PREVIEW_MACRO if word == PREVIEW else word for word in self.words)

    def named_files(self) -> list[str]:
        """The digests of archives, objects and @files, which no compiler lists as included, and
        the libraries in each -L folder, since a new one may hide the one that was linked."""
        folders = [
            word[2:] or after for word, after in pairwise([*self.words, ""]) if word[:2] == "-L"
        ]
        digests = [str(path) for folder in folders for path in sorted(Path(folder).glob("lib*"))]
        for path in (Path(word.removeprefix("@")) for word in self.words if word[:1] != "-"):
            try:
                digests.append(hashlib.sha256(path.read_bytes()).hexdigest())
            except OSError:
                continue  # the value of the flag before it, such as a macro or a folder
        return digests
