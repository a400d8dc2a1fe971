"""The numbers under which pytest-benchmark saves runs: `STORAGE/MACHINE/0001_NAME.json`."""

import os
import re
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.text import printable

DEFAULT_STORAGE = Path(".benchmarks")
_NUMBER = re.compile(r"[0-9]{4}(_.*(?<!\.json)(?<!\.csv))?")


def is_run_number(path: Path) -> bool:
    """`0001` or `0001_name`, perhaps after a folder. A real file or folder of that name wins."""
    return bool(_NUMBER.fullmatch(path.name)) and not os.path.lexists(path)


def locate(path: Path, storage: Path = DEFAULT_STORAGE, machine: str | None = None) -> Path:
    """The file that a run number stands for. Any other path comes back as it is.

    `FOLDER/0001` looks in another storage, or in one machine's folder of this one. Each machine's
    runs are numbered from 0001, so a number in several is refused unless one is `machine`'s.
    """
    if not is_run_number(path):
        return path
    names_a_storage = path.parent != Path() and os.path.isdir(path.parent)  # noqa: PTH112
    folder = path.parent if names_a_storage else storage / path.parent
    saved = sorted(
        file for depth in ("", "*/") for file in folder.glob(f"{depth}[0-9][0-9][0-9][0-9]_*.json")
    )
    found = [file for file in saved if file.name.startswith(path.name)]
    found = [file for file in found if file.parent.name == machine] or found
    if len(found) == 1:
        return found[0]
    if found:
        cause = f"{len(found)} saved runs have that number; name one: {', '.join(map(str, found))}"
    elif saved:
        last = max(file.name[:4] for file in saved)
        cause = f"no such file, and no such run in {folder}, where the latest is {last}"
    else:
        cause = (
            f"no such file, and no saved run in {folder}; save one with `pytest "
            f"--benchmark-autosave`, or name another --benchmark-storage as FOLDER/{path.name}"
        )
    raise UsageError(printable(f"{path}: {cause}"))
