"""The `sycl-bench` command."""

import os
import sys
from importlib import import_module

import typer

from sycl_bench.errors import Exit, UsageError

COMMANDS = {
    "run": "run",
    "list": "list_cases",
    "doctor": "doctor",
    "compare": "compare",
    "gate": "gate",
    "history": "history",
    "report": "report",
    "tune": "tune",
    "trace": "trace",
    "export": "export",
    "cache": "cache",
}
"""Each names a module of this package whose `command` is a function or a Typer group."""


def _root() -> None:
    """What it costs to submit work to a SYCL queue, by which route, and whether that got worse."""


def main() -> None:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    # Importing only the command that was asked for keeps start-up short.
    for name in [word for word in sys.argv[1:2] if word in COMMANDS] or COMMANDS:
        command = import_module(f"sycl_bench.cli.{COMMANDS[name]}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    try:
        app(prog_name="sycl-bench")
    except UsageError as error:
        print(f"sycl-bench: {error}", file=sys.stderr)
        sys.exit(Exit.USAGE)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(Exit.USAGE)
    except Exception as error:
        # Python's own status for this is 1, which CI would read as a regression.
        if sys.flags.dev_mode:
            raise
        print(
            f"sycl-bench: unexpected {type(error).__name__}: {error} (PYTHONDEVMODE=1 shows where)",
            file=sys.stderr,
        )
        sys.exit(Exit.USAGE)
