"""A runtime with some of its libraries replaced, as a folder of links in the cache.

The other libraries stay the same files, so two sides share them. A replacement is a symbolic link,
which follows the user's rebuilds.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sycl_bench.errors import UsageError, unknown
from sycl_bench.runtime.build.compilers import UNTRANSLATED
from sycl_bench.runtime.cache import CacheEntry, CacheKind, entries
from sycl_bench.runtime.find import Runtime, check_root, direct_commands_in
from sycl_bench.runtime.processes import run

_FINDS_ADAPTERS = re.compile(r"lib(sycl|sycl-preview|ur_loader)\.so\.\d+")
"""These look beside their own real path, so a symbolic link would lead them out of the folder."""
_ONLY_REPLACED = "replaced"
_KEPT_FOLDERS = 4
"""Besides those in use: a base and a head for each of two projects."""
_in_use: set[CacheEntry] = set()


class LibraryError(UsageError):
    """A library of the user's does not take effect. Whoever knows the side adds its name."""


def stem_of(path: Path) -> str:
    """A library's name without `.so` and its version."""
    return path.name.partition(".so")[0]


def files_of(stem: str, folder: Path) -> list[Path]:
    """Each name that a library has in `folder`, the shortest first."""
    name = re.compile(rf"{re.escape(stem)}\.so(\.\d+)*")
    return sorted(path for path in folder.iterdir() if name.fullmatch(path.name) and path.is_file())


def with_libraries(runtime: Runtime, libraries: Sequence[Path]) -> Runtime:
    """`runtime`, with each of `libraries` in place of its own library of that name."""
    if not libraries:
        return runtime
    check_root()
    sources = {path.name: path for path in runtime.lib.iterdir()}
    replaced = _replaced(runtime, libraries)
    sources |= replaced
    entry = CacheEntry(CacheKind.LIBRARIES, _key(runtime, sources))

    def fill(folder: Path) -> None:
        (folder / "include").symlink_to(runtime.include)
        (folder / "lib").mkdir()
        for name, source in sources.items():
            _link(folder / "lib" / name, source)
        (folder / _ONLY_REPLACED).mkdir()
        for name, source in replaced.items():
            (folder / _ONLY_REPLACED / name).symlink_to(source)

    lib = entry.ensure(fill).resolve() / "lib"
    _in_use.add(entry)
    _drop_oldest(entry)
    direct = runtime.direct_commands
    if "libsycl.so" in replaced:
        direct = direct_commands_in(replaced["libsycl.so"])
    return replace(runtime, direct_commands=direct, replacements=tuple(libraries), linked_lib=lib)


def folder_of_replacements(runtime: Runtime) -> Path:
    """It holds nothing else, for a program that loads its own libsycl by an RPATH."""
    return runtime.lib.with_name(_ONLY_REPLACED)


def replacing_files(runtime: Runtime) -> list[Path]:
    """Its replacements, by their paths in its folder, where `$ORIGIN` leads to the rest of it."""
    return [files_of(stem_of(library), runtime.lib)[0] for library in runtime.replacements]


def check_loads(library: Path, environment: Mapping[str, str]) -> None:
    """The runtime passes over an adapter that does not load, and keeps the reason to itself."""
    try:
        done = run(["ldd", "-r", library], {**environment, **UNTRANSLATED, "LD_AUDIT": ""})
    except OSError:  # A worker will still show that it was not loaded.
        return
    lines = [" ".join(line.split()) for line in (done.output + done.errors).splitlines()]
    own = f" ({library})"
    errors = [line for line in lines if "not found" in line]
    errors = errors or [line.removesuffix(own) for line in lines if line.endswith(own)]
    if errors := errors or (["it is damaged, or is no shared library"] if done.status else []):
        raise LibraryError(f"{library.resolve()} does not load: {'; '.join(errors[:3])}")


def check_replacements_loaded(runtime: Runtime, loaded: Sequence[Path]) -> set[Path]:
    """Those of `loaded` that are replacements. Raises LibraryError if one is not among them."""
    found = set()
    for library in runtime.replacements:
        stem = stem_of(library)
        names = files_of(stem, runtime.lib)
        copies = {path for path in loaded if path.exists() and any(map(path.samefile, names))}
        if not copies:
            other = next((path for path in loaded if stem_of(path) == stem), None)
            cause = (
                f"{other} was loaded in its place; check LD_PRELOAD, UR_ADAPTERS_SEARCH_PATH, "
                "UR_ADAPTERS_FORCE_LOAD and any RPATH"
                if other
                else f"the program uses no SYCL, or runtime {runtime.release} needs no {stem} here"
            )
            raise LibraryError(f"{library} was never loaded: {cause}")
        found |= copies
    return found


def _replaced(runtime: Runtime, libraries: Sequence[Path]) -> dict[str, Path]:
    """By each name that they take in the runtime's folder."""
    replaced: dict[str, Path] = {}
    for library in libraries:
        if not library.is_file():
            cause = "it is a folder; name a library in it" if library.is_dir() else "no such file"
            raise LibraryError(f"{library}: {cause}")
        stem = stem_of(library)
        names = [path.name for path in files_of(stem, runtime.lib)]
        if not names:
            own = (*runtime.lib.glob("libsycl.so"), *runtime.lib.glob("libu[rm]*.so*"))
            choices = unknown("library", stem, sorted(set(map(stem_of, own))))
            raise LibraryError(
                f"{library} replaces nothing in {runtime.lib}: a file replaces the library of its "
                f"own name; {choices}"
            )
        if names[0] in replaced:
            raise LibraryError(f"both {replaced[names[0]]} and {library} replace {stem}; give one")
        replaced |= dict.fromkeys(names, library.resolve())
    return replaced


def _key(runtime: Runtime, sources: Mapping[str, Path]) -> str:
    """A hard link or a copy does not follow a rebuild, so the state of its source counts too."""
    held = (sources[name] for name in sorted(sources) if _FINDS_ADAPTERS.fullmatch(name))
    states = [
        (s.st_ino, s.st_size, s.st_mtime_ns) for s in map(Path.stat, filter(Path.exists, held))
    ]
    inputs = repr((runtime.prefix, sorted(sources.items()), states))
    return hashlib.sha256(os.fsencode(inputs)).hexdigest()[:20]


def _link(link: Path, source: Path) -> None:
    if not (_FINDS_ADAPTERS.fullmatch(link.name) and source.exists()):
        link.symlink_to(source)
        return
    try:
        link.hardlink_to(source.resolve())
    except OSError:  # another file system, or another user's file
        shutil.copy(source, link)


def _drop_oldest(newest: CacheEntry) -> None:
    with suppress(OSError):  # The cache may be read-only, or another process may be at it too.
        os.utime(newest.folder)
        folders = [entry for entry in entries() if entry.kind is CacheKind.LIBRARIES]
        folders.sort(key=lambda entry: entry.folder.stat().st_mtime_ns)
        for entry in folders[:-_KEPT_FOLDERS]:
            if entry not in _in_use and entry.remove():
                entry.folder.with_suffix(".lock").unlink()
