"""Finding Intel's GPU driver, and fetching Debian's build of it into the cache."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.runtime.cache import Entry, Kind, hold_entry_at
from sycl_bench.runtime.find import check_platform, check_root, check_searchable
from sycl_bench.runtime.processes import ProcessGroup

INTEL_DRIVER = Entry(Kind.DRIVERS, "intel-driver")
HOW_TO_FETCH = f"run `sycl-bench cache add {INTEL_DRIVER.name}`"
DEBIAN_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
DRIVER = "libze_intel_gpu.so.1"
LOADER = "libze_loader.so.1"

_SUITE = "forky"
"""Debian 12's driver predates the no-hardware mode, and Debian 13 has no driver."""
_PACKAGES = ("libze-intel-gpu1", "libze1", "libigc2", "libigdgmm12", "libstdc++6")
_LIBRARY_FOLDERS = ("", "lib", "bin", "lib64", "usr/lib/x86_64-linux-gnu", "usr/lib64", "usr/lib")
_SYSTEM = (Path("/usr/local"), Path("/"))


@dataclass(frozen=True)
class DriverFiles:
    driver: Path
    loader: Path


def find_driver(folder: Path | None) -> DriverFiles:
    """The driver in `folder`, else the fetched one, else the system's. Likewise its loader."""
    usual = [*([INTEL_DRIVER.folder] if INTEL_DRIVER.complete else []), *_SYSTEM]
    chosen = [folder.absolute()] if folder else []
    driver = _library_under(chosen or usual, DRIVER)
    if driver is None and folder:
        raise UsageError(f"{folder} holds no {DRIVER}, in itself or in its lib or bin folder")
    if driver is None:
        raise UsageError(f"Intel's GPU driver is not on this machine; {HOW_TO_FETCH}")
    loader = _library_under([*chosen, *usual], LOADER)
    if loader is None:
        raise UsageError(f"there is no {LOADER} for {driver}; put one beside it, or {HOW_TO_FETCH}")
    for library in (driver, loader):
        check_searchable(library.parent, "the driver in", "move it to another folder")
    if folder:
        hold_entry_at(folder)
    return DriverFiles(driver, loader)


def _library_under(prefixes: Iterable[Path], name: str) -> Path | None:
    paths = (prefix / folder / name for prefix in prefixes for folder in _LIBRARY_FOLDERS)
    return next((path for path in paths if path.is_file()), None)


def fetch_driver(mirror: str | None, keyring: Path) -> Path:
    """Unpack Debian's packages into the cache. apt checks the archive's signature and hashes."""
    check_platform()
    check_root()

    def fill(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            _download(Path(scratch), mirror, keyring)
            for package in Path(scratch).glob("*.deb"):
                _run("dpkg-deb", "--extract", package, scratch)
            _copy_libraries(Path(scratch, "usr/lib/x86_64-linux-gnu"), folder / "lib")

    return INTEL_DRIVER.ensure(fill)


def _download(scratch: Path, mirror: str | None, keyring: Path) -> None:
    """apt works in `scratch` alone, with the machine's network settings and none of its hooks."""
    if not shutil.which("apt-get"):
        raise UsageError("fetching the driver needs apt-get; unpack one and give --driver-dir")
    if not keyring.is_file():
        raise UsageError(
            f"there is no keyring {keyring} to verify Debian's signature with; install "
            "debian-archive-keyring, or give --keyring"
        )
    mirror = mirror or _mirror_in_apt_settings()
    if not re.fullmatch(r"[\w+]+:\S+", mirror):
        raise UsageError(f"--mirror {mirror}: not the URL of a Debian mirror")
    print(f"Fetching Intel's GPU driver from Debian {_SUITE} into the cache", file=sys.stderr)
    for folder in ("lists/partial", "empty"):
        (scratch / folder).mkdir(parents=True)
    shutil.copy(keyring, scratch / f"keyring{keyring.suffix}")
    (scratch / "sources.list").write_text(f"deb [arch=amd64] {mirror} {_SUITE} main\n")
    network = _run("apt-config", "dump", "--no-empty", "Acquire").splitlines()
    settings = {
        "Dir::Etc::main": "/dev/null",
        "Dir::Etc::parts": "empty",
        "Dir::Etc::sourceparts": "empty",
        "Dir::Etc::sourcelist": "sources.list",
        "Dir::Etc::trustedparts": "",
        "Dir::Etc::trusted": "/dev/null",
        "Dir::State": "",
        "Dir::State::status": "/dev/null",
        "Dir::Cache": "",
    }
    lines = [line for line in network if not re.match(r"Acquire::(IndexTargets|Allow)", line)]
    lines += (f'{name} "{scratch / path}";' for name, path in settings.items())
    (scratch / "apt.conf").write_text("\n".join([*lines, 'Acquire::Languages "none";\n']))
    environment = {**os.environ, "APT_CONFIG": str(scratch / "apt.conf")}
    apt = ("env", "-C", scratch, "apt-get", "-qq")  # `download` writes into the working folder.
    _run(*apt, "--error-on=any", "update", environment=environment)
    _run(*apt, "download", *_PACKAGES, environment=environment)


def _mirror_in_apt_settings() -> str:
    mirrors = _run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise UsageError(
            "apt knows no Debian mirror: give --mirror URL, or on Debian run `apt-get update` first"
        )
    return mirrors[0]


def _copy_libraries(source: Path, target: Path) -> None:
    from sycl_bench.runtime.glibc import for_older_glibc  # pyelftools is slow to import

    target.mkdir()
    for path in source.rglob("*.so*"):
        if path.is_symlink():
            (target / path.name).symlink_to(path.readlink().name)
        else:
            (target / path.name).write_bytes(for_older_glibc(path.read_bytes(), path.name))


def _run(*command: str | Path, environment: Mapping[str, str] | None = None) -> str:
    with ProcessGroup() as group:
        done = group.run(command, environment)
    if done.returncode:
        raise UsageError(f"could not fetch Intel's GPU driver:\n{done.stderr.strip()}")
    return done.stdout
