"""Which binaries the sides do not share, and a fresh set of shifted copies for each pair."""

import os
import platform
import shutil
import tempfile
import weakref
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from sycl_bench.errors import UsageError
from sycl_bench.results import Note
from sycl_bench.runtime import cache
from sycl_bench.runtime.build.builder import build_shim
from sycl_bench.runtime.build.module import shim
from sycl_bench.runtime.layout import AS_BUILT, FOLDER_PREFIX, PAGE_BYTES, Layout

if TYPE_CHECKING:
    from sycl_bench.runtime.layout.image import Image, PlainCopy

REDIRECT = replace(
    shim(Path(__file__).with_name("redirect.cpp")),
    link_flags=("-nostdlib", "-ffreestanding", "-fno-stack-protector", "-fno-exceptions"),
    file_name="redirect.so",
)
_MOST_BYTES = 512 * 2**20
"""Of one pair's copies, which bounds both the space and the time that they take."""
_FIRST_FAST_GLIBC = (2, 35)
"""Before it, LD_AUDIT slows every call between libraries."""

_SHIFTED_ERROR, _FIXED_ERROR = 0.01, 0.025
"""The standard deviation of a row's log ratio between two link orders of the Level Zero adapter,
with shifts and without. What shifts leave is the order of the functions within a binary."""

_Identity = tuple[int, int]


class Layouts:
    def __init__(self, sides: Sequence[Iterable[Path]] = ()) -> None:
        """`sides` gives the files that each side loads."""
        loaded = [dict(filter(None, map(_with_identity, files))) for files in sides]
        users = Counter(identity for side in loaded for identity in side)
        own = [{i: path for i, path in side.items() if users[i] < len(loaded)} for side in loaded]
        self._by_side = own
        digests = {i: _digest(path) for side in own for i, path in side.items()}
        self._unshared = {i: path for side in own for i, path in side.items() if digests[i]}
        codes = [{digests[i] for i in side if digests[i]} for side in own]
        common = set.intersection(*codes) if codes else set()
        self._differing = {i for i in self._unshared if digests[i] not in common}
        """Those whose machine code is not the same on all sides."""
        self._fixed: dict[_Identity, str] = {}
        """Why each of these keeps a layout of its own, which is then a bias."""
        self._images = dict(self._copied()) if self._unshared else {}
        self._folders: list[Path] = []
        self._free_folders: deque[Path] = deque()

    @property
    def is_active(self) -> bool:
        return bool(self._images)

    @property
    def unshifted(self) -> dict[str, str]:
        """By name, why a binary's layout is a bias."""
        return {self._unshared[identity].name: why for identity, why in self._fixed.items()}

    @property
    def error(self) -> float:
        """How far layout alone may still move the ratio of two sides, as a standard deviation."""
        return _FIXED_ERROR if self._fixed else _SHIFTED_ERROR if self._differing else 0

    def give_up(self, reason: str) -> None:
        self._fixed |= dict.fromkeys(self._images, reason)
        self._images = {}

    def check_copies_loaded(self) -> None:
        """After a pair with copies. If one side pays for starting a copy and the other does not,
        that is a bias too, so then neither gets any."""
        for own in self._by_side if self._folders else ():
            names = [f"{_link_name(identity)}+" for identity in own if identity in self._images]
            if names and not any((at / name).exists() for at in self._folders for name in names):
                self.give_up("a program is linked statically, or the environment was cleared")

    def notes(self) -> Iterator[Note]:
        for reason in dict.fromkeys(self.unshifted.values()):
            names = ", ".join(name for name, why in self.unshifted.items() if why == reason)
            yield Note(
                "unshifted", f"intervals are wider for the fixed layout of {names}: {reason}"
            )

    @contextmanager
    def drawn(self, random: Random) -> Iterator[Layout]:
        """The copies last until the block ends. Threads may each have a draw."""
        if not self._images:
            yield AS_BUILT
            return
        try:
            folder = self._free_folders.pop()
        except IndexError:
            folder = self._new_folder()
        shifts: dict[str, int] = {}
        distances, copies = {}, []
        try:
            for identity, image in self._images.items():
                path = self._unshared[identity]
                shift = shifts.setdefault(
                    path.name.partition(".so")[0], random.randrange(PAGE_BYTES)
                )
                copies.append(_in_mirror(folder, path))
                image.write(copies[-1], shift)
                distances[str(path)] = image.distance(shift)
            variables = {"LD_AUDIT": str(self._redirect), "SYCL_BENCH_LAYOUT": str(folder)}
            yield Layout(variables, distances)
        finally:
            for copy in copies:
                copy.unlink(missing_ok=True)
            self._free_folders.append(folder)

    def _copied(self) -> Iterator[tuple[_Identity, "Image | PlainCopy"]]:
        from sycl_bench.runtime.layout.image import Image, PlainCopy, Unshiftable

        if obstacle := self._build_redirect():
            self._fixed = dict.fromkeys(self._unshared, obstacle)
            return
        room_bytes = _MOST_BYTES
        for identity, path in sorted(self._unshared.items(), key=lambda e: e[1].stat().st_size):
            image: Image | PlainCopy
            try:
                image = Image(path, room_bytes)
            except Unshiftable as cause:
                image = PlainCopy(path)
                if identity in self._differing or image.size_bytes > room_bytes:
                    self._fixed[identity] = str(cause)
            if image.size_bytes <= room_bytes:
                room_bytes -= image.size_bytes
                yield identity, image

    def _build_redirect(self) -> str | None:
        """Returns what is in the way, if anything."""
        name, version = platform.libc_ver()
        if name != "glibc" or tuple(map(int, version.split(".")[:2])) < _FIRST_FAST_GLIBC:
            return "shifting needs glibc 2.35"
        try:
            self._redirect = build_shim(REDIRECT)
        except UsageError as error:
            return str(error).partition("\n")[0]
        return None

    def _new_folder(self) -> Path:
        """Each copy lies among links to its original's neighbours, and to those of its parents, so
        that `$ORIGIN` and a program's own path still lead to the same files."""
        may_execute = not os.statvfs(tempfile.gettempdir()).f_flag & os.ST_NOEXEC
        folder = Path(
            tempfile.mkdtemp(prefix=FOLDER_PREFIX, dir=None if may_execute else cache.root())
        )
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        originals = {identity: self._unshared[identity] for identity in self._images}
        parents = {parent for path in originals.values() for parent in path.parents}
        replaced = {*parents, *originals.values()}
        for parent in sorted(parents):
            _in_mirror(folder, parent).mkdir()
            with suppress(PermissionError):
                for neighbour in parent.iterdir():
                    if neighbour not in replaced:
                        _in_mirror(folder, neighbour).symlink_to(neighbour)
        for identity, path in originals.items():
            (folder / _link_name(identity)).symlink_to(_in_mirror(folder, path))
        self._folders.append(folder)
        return folder


def _link_name(identity: _Identity) -> str:
    return "{}-{}".format(*identity)


def _in_mirror(folder: Path, path: Path) -> Path:
    return Path(f"{folder}/root{path}")


def _with_identity(path: Path) -> tuple[_Identity, Path] | None:
    """A library that is opened through a link takes the link's folder for its `$ORIGIN`."""
    with suppress(OSError):
        status = path.stat()
        return (status.st_dev, status.st_ino), path.parent.resolve() / path.name
    return None


def _digest(path: Path) -> bytes | None:
    from sycl_bench.runtime.layout.image import code_digest  # Equal sides do without numpy.

    return code_digest(path)
