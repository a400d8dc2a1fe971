"""Runs a script of tools/bench: `python -m tools NAME [OPTIONS]`, or `make bench-NAME`."""

import sys
from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Annotated

import typer

from sycl_bench.errors import Exit, UsageError, unknown
from tools import bench

NAMES = [module.name for module in iter_modules(bench.__path__)]


def load(name: str) -> ModuleType:
    if name not in NAMES:
        raise UsageError(f"{name}: {unknown('benchmark', name, NAMES)}")
    return import_module(f"tools.bench.{name}")


def application(module: ModuleType) -> typer.Typer:
    function = getattr(module, "main", None) or _running_parts(module.PARTS)

    @wraps(function)
    def command(**options: object) -> None:
        raise typer.Exit(function(**options) or 0)

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command(help=module.__doc__, context_settings={"help_option_names": ["-h", "--help"]})(
        command
    )
    return app


def _running_parts(parts: Sequence[Callable[[], None]]) -> Callable[..., None]:
    by_name = {part.__name__: part for part in parts}
    argument = typer.Argument(metavar="PART", help=f"Default: {' '.join(by_name)}")

    def run_parts(names: Annotated[list[str] | None, argument] = None) -> None:
        for name in names or ():
            if name not in by_name:
                raise UsageError(f"{name}: {unknown('part', name, by_name)}")
        for name in names or by_name:
            print(f"== {name}", flush=True)
            by_name[name]()

    return run_parts


def main(name: str = "--help", *arguments: str) -> None:
    if name in ("-h", "--help"):
        print(__doc__, end="\n\n")
        for listed in NAMES:
            summary = (load(listed).__doc__ or "").partition("\n")[0]
            print(f"  {listed:10} {summary}")
        return
    try:
        application(load(name))(list(arguments), prog_name=f"python -m tools {name}")
    except UsageError as error:
        print(error, file=sys.stderr)
        sys.exit(Exit.USAGE)


if __name__ == "__main__":
    main(*sys.argv[1:])
