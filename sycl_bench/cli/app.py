"""The parser of the whole command line."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from sycl_bench.cli.commands import COMMANDS
from sycl_bench.cli.help import GroupedCommands, GroupedOptions, WithExamples, examples

_COMPLETING = "_SYCL_BENCH_COMPLETE"
_EPILOG = """\
The flags no_handler, scheduler_bypass, in_order and events choose how work is submitted. Fix one
with --flag NAME=on|off; the others are measured both ways.

The same benchmarks run under pytest, with pytest-benchmark's options; see pytest --help. compare
and gate take its saved runs by number.

The exit status is 0 for success, 1 if head is worse or a row failed, 2 for bad input or a
broken environment, and 3 if undecided.

\b
Examples:
  sycl-bench run --config quick
  pytest --pyargs sycl_bench.benchmarks --benchmark-autosave
  sycl-bench compare 0001 0002
  sycl-bench gate base.json head.json
  sycl-bench gate --help"""


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"sycl-bench {version('sycl-bench')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """What it costs to submit work to a SYCL queue, by which route, and whether that got worse."""


def build_app() -> typer.Typer:
    """Import only the requested command, which keeps start-up short."""
    app = typer.Typer(
        cls=GroupedCommands,
        callback=_root,
        epilog=_EPILOG,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    asked = next((word for word in _words() if word in COMMANDS), None)
    for name, entry in COMMANDS.items():
        if name != asked:
            app.command(name, help=entry.summary)(_not_loaded)
            continue
        module = import_module(f"sycl_bench.cli.{name}")
        command, settings = module.command, getattr(module, "CONTEXT_SETTINGS", None)
        epilog = examples(name, entry.examples)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, cls=WithExamples, epilog=epilog)
        else:
            app.command(name, cls=GroupedOptions, epilog=epilog, context_settings=settings)(command)
    return app


def is_about_completion() -> bool:
    """Whether typer answers by itself, and then calls `sys.exit`."""
    asked = {"--install-completion", "--show-completion"}.intersection(sys.argv[1:2])
    return bool(asked or os.environ.get(_COMPLETING))


def _words() -> list[str]:
    """A shell that asks for completions passes its line in a variable."""
    if os.environ.get(_COMPLETING):
        return (os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")).split()
    return sys.argv[1:]


def _not_loaded() -> None:
    """A placeholder, so that completion and "did you mean" know the command's name."""
    raise AssertionError("the command was not loaded")
