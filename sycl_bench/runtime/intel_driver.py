"""Finding Intel's GPU driver, and fetching Debian's build of it into the cache."""

import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sycl_bench.errors import UsageError, cause_of
from sycl_bench.runtime.cache import VARIABLE, CacheEntry, CacheKind, hold_entry_at, unusable
from sycl_bench.runtime.find import check_platform, check_root, check_searchable
from sycl_bench.runtime.processes import run

INTEL_DRIVER = CacheEntry(CacheKind.DRIVERS, "intel-driver")
HOW_TO_FETCH = f"run `sycl-bench cache add {INTEL_DRIVER.name}`"
DEBIAN_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
DRIVER = "libze_intel_gpu.so.1"
LOADER = "libze_loader.so.1"

_SUITE = "forky"
"""Debian 12's driver predates the no-hardware mode, and Debian 13 has no driver."""
_PACKAGE = "libze-intel-gpu1"
_DEPENDENCIES = ("libze1", "libigc2", "libigdgmm12", "libstdc++6")
_VERSION_FILE = "debian-version"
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


def fetch_driver(mirror: str | None, keyring: Path, version: str | None = None) -> Path:
    """Unpack Debian's packages into the cache. apt checks the archive's signature and hashes.

    A cached driver stays, unless `version` names another and that one has been fetched whole.
    """
    check_platform()
    check_root()

    def fill(folder: Path) -> None:
        _check_glibc()
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            (folder / _VERSION_FILE).write_text(_download(Path(scratch), mirror, keyring, version))
            for package in Path(scratch).glob("*.deb"):
                _run("dpkg-deb", "--extract", package, scratch)
            _copy_libraries(Path(scratch, "usr/lib/x86_64-linux-gnu"), folder / "lib")

    folder = INTEL_DRIVER.ensure(fill)
    if version and not any(_is_same_version(version, cached) for cached in _cached_versions()):
        _replace_cached(fill)
    reported, debian = _cached_versions()
    described = f"{reported} (Debian's {debian})" if debian else reported
    print(f"The cache holds Intel's GPU driver {described}", file=sys.stderr)
    return folder


def _cached_versions() -> tuple[str, str]:
    """The version that results record, and Debian's, which is empty in an older cache."""
    library = (INTEL_DRIVER.folder / "lib" / DRIVER).resolve()
    file = INTEL_DRIVER.folder / _VERSION_FILE
    return library.name.partition(".so.")[2], file.read_text() if file.exists() else ""


def _is_same_version(wanted: str, version: str) -> bool:
    """Debian's revision is optional. A result's 1.15.39122 is Debian's 26.27.39122.x: the third
    number of each is the build."""
    if reported := re.fullmatch(r"1\.\d+\.(\d+)(\+\d+)?", wanted):
        return version.split(".")[2:3] == [reported[1]]
    return wanted in (version, version.rpartition("-")[0])


def _replace_cached(fill: Callable[[Path], None]) -> None:
    try:
        with tempfile.TemporaryDirectory(dir=INTEL_DRIVER.folder.parent) as staged:

            def move_into(folder: Path) -> None:
                for path in list(Path(staged).iterdir()):
                    path.rename(folder / path.name)

            fill(Path(staged))
            if INTEL_DRIVER.remove():
                INTEL_DRIVER.ensure(move_into)
            if any(Path(staged).iterdir()):
                raise UsageError(
                    f"another process is using the cached driver {_cached_versions()[0]}; "
                    f"try again when it has ended, or set {VARIABLE} to another folder"
                )
    except OSError as error:
        raise unusable(cause_of(error)) from error


def _check_glibc() -> None:
    from sycl_bench.runtime.glibc import OLDEST_SUPPORTED  # pyelftools is slow to import

    found = platform.libc_ver()[1]
    if tuple(map(int, re.findall(r"\d+", found))) < OLDEST_SUPPORTED:
        raise UsageError(
            f"Debian's driver needs glibc {'.'.join(map(str, OLDEST_SUPPORTED))} or newer, and "
            f"this machine has {found or 'none'}; give --driver-dir, or use --driver stub"
        )


def _download(scratch: Path, mirror: str | None, keyring: Path, version: str | None) -> str:
    """Returns Debian's version of the driver.

    apt works in `scratch` alone, with the machine's network settings and none of its hooks.
    """
    if not shutil.which("apt-get"):
        raise UsageError("fetching the driver needs apt-get; unpack one and give --driver-dir")
    if not keyring.is_file():
        raise UsageError(
            f"there is no keyring {keyring} to verify Debian's signature with; install "
            "debian-archive-keyring, or give --keyring"
        )
    # A snapshot's Release file has expired. Its signature is still checked.
    expiry = ["-oAcquire::Check-Valid-Until=false"] if mirror and version else []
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
    _run(*apt, *expiry, "--error-on=any", "update", environment=environment)
    listing = _run("apt-cache", "madison", _PACKAGE, environment=environment)  # newest first
    offered = [line.split("|")[1].strip() for line in listing.splitlines()]
    chosen = next(
        (each for each in offered if not version or _is_same_version(version, each)), None
    )
    if chosen is None:
        raise UsageError(
            f"the mirror has no driver {version or 'at all'} in {_SUITE}; it has "
            f"{', '.join(offered) or 'none'}. For an older one, name its version and give --mirror "
            "the URL of a Debian snapshot, from a day on which "
            f"{_SUITE} had it. Its expired Release file is then accepted"
        )
    _run(*apt, "download", f"{_PACKAGE}={chosen}", *_DEPENDENCIES, environment=environment)
    return chosen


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
    done = run(command, environment)
    if done.status:
        raise UsageError(f"could not fetch Intel's GPU driver:\n{done.errors.strip()}")
    return done.output
