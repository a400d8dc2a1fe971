"""The outputs of runs, comparisons, histories and sweeps: text, Markdown, JSON, CSV, JUnit, HTML.

The packages below give records and `Note`s. `labels` and `units` word the names and numbers that
every output shares. A table is described once, as a `table.Table`, which `layout` (for a terminal),
`markdown` and `html` render.
"""

from enum import StrEnum


class Format(StrEnum):
    """Every value of `--format`. Each command offers some of them."""

    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    CSV = "csv"
    JUNIT = "junit"
