"""Separate copies of the installed runtime, since users never compare a file with itself."""

import shutil
import subprocess
from functools import cache
from itertools import count
from pathlib import Path

from sycl_bench.runtime.find import default_runtime
from tools.command import ROOT

_LIBRARIES = ("libsycl.so*", "libur_adapter*", "libur_loader*", "libumf*", "libhwloc*", "libtcm.*")
_SMALL_BLOCKS = "in/blocks/of/4-kB/under/a/path/that/is/a/good/deal/longer/than/the/other"
_turn = count()


def copy_file(source: Path, target: Path, in_small_blocks: bool) -> None:
    """The two ways leave a file's pages differently in the page cache."""
    by_dd = ["dd", f"if={source}", f"of={target}", "bs=4k", "status=none"]
    subprocess.run(by_dd if in_small_blocks else ["cp", source, target], check=True)
    shutil.copymode(source, target)


@cache
def runtimes() -> tuple[Path, Path, Path]:
    """The installed one, a copy by `cp`, and a copy written in 4 kB blocks."""
    installed, folder = default_runtime(), ROOT / "build/copies"
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("cp", _SMALL_BLOCKS):
        (folder / name / "lib").mkdir(parents=True)
        (folder / name / "include").symlink_to(installed.include)
        for library in (path for pattern in _LIBRARIES for path in installed.lib.glob(pattern)):
            copy_file(library, folder / name / "lib" / library.name, name == _SMALL_BLOCKS)
    return installed.prefix, folder / "cp", folder / _SMALL_BLOCKS


def arrangements() -> list[tuple[str, str]]:
    """The options for the installed runtime against each copy, in both orders."""
    installed, *copies = runtimes()
    pairs = [pair for copy in copies for pair in ((installed, copy), (copy, installed))]
    return [(f"--base-runtime={base}", f"--head-runtime={head}") for base, head in pairs]


def next_sides() -> tuple[str, str]:
    return arrangements()[next(_turn) % len(arrangements())]


def next_runtime() -> str:
    return f"--runtime={runtimes()[next(_turn) % len(runtimes())]}"
