"""Running valgrind's callgrind, and collecting its dumps."""

import hashlib
import re
import shutil
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.files import write_atomically
from sycl_bench.results import Measurement, Metric
from sycl_bench.suite.counting.dump import parse_counts

_DUMP = "callgrind.out"
_FILE_NAME_LENGTH = 180


def find_valgrind() -> str:
    if program := shutil.which("valgrind"):
        return program
    raise UsageError(
        "--metric instructions needs valgrind; install it (Debian and Ubuntu: apt install valgrind)"
    )


def valgrind_command(scratch: Path) -> list[str]:
    return [
        find_valgrind(),
        "--command-line-only=yes",  # VALGRIND_OPTS and .valgrindrc could change what is counted
        "--tool=callgrind",
        "--quiet",
        "--vgdb=no",
        "--instr-atstart=no",
        "--separate-threads=yes",
        "--dump-instr=yes",  # an address tells which function was inlined there
        "--collect-systime=yes",  # for the number of system calls
        "--collect-bus=yes",  # atomic instructions
        "--compress-strings=no",
        "--compress-pos=no",
        f"--callgrind-out-file={scratch / _DUMP}",
    ]


def kept_path(folder: Path | None, row_name: str) -> Path | None:
    """KCachegrind offers the files whose names begin with `callgrind.out`."""
    if folder is None:
        return None
    plain = row_name.replace("[", ".").removesuffix("]")
    name = re.sub(r"[^\w=,.-]", "_", plain, flags=re.ASCII)[:_FILE_NAME_LENGTH]
    if name != plain:
        name += "." + hashlib.sha256(row_name.encode(errors="replace")).hexdigest()[:8]
    return folder / f"{_DUMP}.{name}"


def take_counts(
    scratch: Path, submissions: int, keep_as: Path | None = None
) -> dict[Metric, Measurement]:
    """Read and remove the dumps in `scratch`, of which each submitting thread leaves one."""
    texts = []
    for index, dump in enumerate(sorted(scratch.glob(f"{_DUMP}.*"))):
        text = dump.read_text(errors="replace")
        dump.unlink()
        if "\ntotals:" not in text:
            raise UsageError(
                f"callgrind's dump is cut short; is the disk of {scratch.parent} full?"
            )
        if keep_as:
            write_atomically(Path(f"{keep_as}-{index + 1}") if index else keep_as, text)
        texts.append(text)
    if not texts:
        raise UsageError(f"callgrind wrote no dump; is the disk of {scratch.parent} full?")
    return parse_counts("\n".join(texts), submissions)
