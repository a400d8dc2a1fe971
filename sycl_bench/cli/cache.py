"""`sycl-bench cache`."""

from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cli.help import GroupedOptions, examples
from sycl_bench.errors import UsageError, cause_of, unknown
from sycl_bench.report.layout import text_table
from sycl_bench.report.table import Cell, Table, TableRow
from sycl_bench.runtime import cache
from sycl_bench.runtime.install import NUMBA_DPEX, install_numba_dpex, resolve_runtime
from sycl_bench.runtime.intel_driver import DEBIAN_KEYRING, INTEL_DRIVER, fetch_driver

command = typer.Typer(
    help="List, fill or clear the cache of builds, runtimes, drivers and environments.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@command.command("list", cls=GroupedOptions, epilog=examples("cache", ["list"]))
def list_entries() -> None:
    """Show what the cache holds."""
    sizes = {entry: entry.size_bytes() / 1e6 for entry in cache.entries() if entry.filled}
    print(f"{cache.root()}: {sum(sizes.values()):,.1f} MB")
    rows = [
        TableRow([Cell(entry.kind), Cell(entry.name), Cell(f"{size:,.1f} MB", size)])
        for entry, size in sizes.items()
    ]
    if rows:
        print(text_table(Table(("kind", "name", "size"), rows)))


@command.command(cls=GroupedOptions, epilog=examples("cache", ["add 2026.0.0", "add intel-driver"]))
def add(
    what: Annotated[
        str,
        typer.Argument(
            metavar="intel-driver[=VERSION]|numba-dpex|VERSION",
            help="What to install. A driver's version is Debian's, or the one that a run prints.",
        ),
    ],
    mirror: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A Debian mirror for intel-driver. By default, apt's."),
    ] = None,
    keyring: Annotated[
        Path, typer.Option(metavar="FILE", help="The keys that must have signed that mirror.")
    ] = DEBIAN_KEYRING,
) -> None:
    """Install Intel's GPU driver, numba-dpex's environment, or a runtime such as 2026.0.0."""
    name, equals, version = what.partition("=")
    if name == INTEL_DRIVER.name:
        if equals and not version:
            raise UsageError(f"{what}: give a version, as in {name}=1.15.39122, or leave out the =")
        print(fetch_driver(mirror, keyring, version or None))
    elif mirror or keyring != DEBIAN_KEYRING:
        raise UsageError(f"--mirror and --keyring apply only to {INTEL_DRIVER.name}")
    else:
        print(install_numba_dpex() if what == NUMBA_DPEX.name else resolve_runtime(what).prefix)


@command.command(cls=GroupedOptions, epilog=examples("cache", ["clear"]))
def clear(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KIND|NAME]...", help="As `cache list` shows them."),
    ] = None,
) -> None:
    """Remove everything, or the kinds and entries named as in the list. What is in use stays."""
    entries = cache.entries()
    valid = [*cache.CacheKind, *(entry.name for entry in entries)]
    for name in names or ():
        if name not in valid:
            raise UsageError(f"{name}: {unknown('cache entry', name, valid)}")
    chosen = [entry for entry in entries if not names or {entry.kind, entry.name} & set(names)]
    removed = 0
    for entry in chosen:
        try:
            unused = entry.remove()
        except OSError as error:
            raise UsageError(f"cannot remove {entry.folder}: {cause_of(error)}") from error
        if unused:
            removed += 1
        else:
            print(f"Kept {entry.kind} {entry.name}: a running process is using it")
    print(f"Removed {removed} of {len(entries)} entries from {cache.root()}")
