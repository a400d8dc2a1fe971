"""The layout of help."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from sycl_bench.cli.commands import COMMANDS, Purpose

_RANGE = re.compile(r"(\d+)<=x<=(\d+)")


class Topic(StrEnum):
    """The groups of options, in the order in which help shows them."""

    ROWS = "Which rows"
    SIDES = "The sides of a live gate"
    TARGET = "What to measure on"
    MEASURING = "How to measure"
    JUDGING = "How to judge"
    OUTPUT = "Output"


def option(
    topic: Topic,
    metavar: str | None,
    text: str,
    *names: str,
    offered: Callable[[], Iterable[str]] | None = None,
    **settings: Any,
) -> Any:
    """An option in a group. Shell completion offers `offered`, or files if none matches."""
    if offered:
        settings["autocompletion"] = lambda: list(offered())
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=topic, **settings)


def examples(command: str, lines: Sequence[str]) -> str:
    """An epilog. The parser does not rewrap a paragraph that starts with a backspace."""
    typed = (f"  sycl-bench {command} {line}".rstrip() for line in lines)
    return "\n".join(["\b", "Examples:", *typed])


# The classes of the context and the formatter are not public in every release of typer.
class _UnindentedEpilog:
    epilog: str | None

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        if self.epilog:
            formatter.write_paragraph()
            formatter.write_text(self.epilog)


class GroupedOptions(_UnindentedEpilog, TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (param for param in self.params if param.param_type_name == "argument")
        return ["[OPTIONS]", *(argument.metavar or "" for argument in arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {
            title: [] for title in ("Arguments", *Topic, "Options")
        }
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                term, text = record[0], _RANGE.sub(r"\1 to \2", record[1])
                title = getattr(parameter, "rich_help_panel", None) or "Options"
                if parameter.param_type_name == "argument":  # typer would add its Python type
                    title, term = "Arguments", parameter.metavar or term
                groups[title].append((term, text))
        for title, records in groups.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


class WithExamples(_UnindentedEpilog, TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List subcommands with their whole descriptions, which typer would truncate."""
        with formatter.section("Commands"):
            formatter.write_dl([(name, sub.help or "") for name, sub in self.commands.items()])


class GroupedCommands(WithExamples):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for purpose in Purpose:
            names = (name for name in COMMANDS if COMMANDS[name].purpose is purpose)
            with formatter.section(purpose):
                formatter.write_dl([(name.ljust(width), COMMANDS[name].summary) for name in names])
