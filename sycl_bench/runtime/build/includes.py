"""The files that a build read, so that a change to any of them is noticed."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from sycl_bench.runtime.file_facts import sha256, stamp

LISTING_FLAGS = ("-MD", "-MF", "-")
"""They make a compiler print a make rule of every file that it reads."""

LINK_LISTING_FLAG = "-Wl,--trace"
"""It makes the linker print each file that it reads, among them the libraries that -l finds."""

_LINKED_CODE = re.compile(r"^(?:-l\S+ )?\(?(\S.*?\.[ao])(?:[()].*)?$", re.MULTILINE)
"""An archive or an object, as GNU ld, gold and lld print them."""
_RECORD = "includes.json"
_WORD = re.compile(r"(?:\\[ #]|\S)+")
_ESCAPE = re.compile(r"\\([ #])|\$(\$)")


@dataclass(frozen=True)
class Includes:
    roots: Mapping[str, Path]
    """A file below one of these is recorded by its place there, so that a copy shares builds."""
    in_key: Path
    """A folder whose content is part of the build's key already."""

    def record(self, listing: str, folder: Path, began_nanoseconds: int) -> None:
        """Keep, in the build's `folder`, the state of the files that its `listing` names."""
        states = {}
        for path in map(
            Path, dict.fromkeys([*_prerequisites(listing), *_LINKED_CODE.findall(listing)])
        ):
            if path.is_relative_to(self.in_key) or not (now := stamp(path)):
                continue
            # Of a file that was saved during the build, it is not known which version was read.
            is_known = now[0] <= began_nanoseconds
            states[self._name(path)] = (now, _digest(path)) if is_known else ([], "unknown")
        (folder / _RECORD).write_text(json.dumps(states))

    def changes(self, folder: Path) -> dict[str, str]:
        """The present digest of each file that is no longer what the build in `folder` read."""
        changed = {}
        for name, (then, digest) in json.loads((folder / _RECORD).read_bytes()).items():
            root, _, rest = name.partition(":")
            path = os.path.join(self.roots.get(root, ""), rest)  # noqa: PTH118
            if stamp(path) != then and (now := _digest(Path(path))) != digest:
                changed[name] = now
        return changed

    def _name(self, path: Path) -> str:
        for name, root in self.roots.items():
            if path.is_relative_to(root):
                return f"{name}:{path.relative_to(root)}"
        return f":{path}"


def _prerequisites(rules: str) -> Iterator[str]:
    for word in _WORD.findall(rules.replace("\\\n", " ")):
        if not word.endswith(":"):
            yield _ESCAPE.sub(r"\1\2", word)


def _digest(path: Path) -> str:
    try:
        return sha256(path)
    except OSError:
        return "absent"
