"""The layout of help."""

from enum import StrEnum
from typing import Any

import typer


class Panel(StrEnum):
    """The groups of options, in the order in which help shows them."""

    ROWS = "Which rows"
    SIDES = "The sides of a live gate"
    TARGET = "What to measure on"
    MEASURING = "How to measure"
    JUDGING = "How to judge"
    OUTPUT = "Output"


def option(panel: Panel, metavar: str | None, text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **settings)
