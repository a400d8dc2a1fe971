"""The summary of a profile, for a terminal."""

import shlex
from dataclasses import replace

from sycl_bench.profiler.output import tables, words
from sycl_bench.report.layout import paragraph, text_table
from sycl_bench.report.table import Table
from sycl_bench.results.profile import Advised


def render_text(advised: Advised, most_rows: int, native: bool = False) -> str:
    profile = advised.profile
    title = paragraph(f"sycl-bench profile: {shlex.join(profile.command)}")
    said = "\n".join(map(paragraph, words.answer(profile) + words.notes(profile)))
    if not profile.sites:
        return f"{title}\n{said}"
    advice = [
        paragraph(f"{number}. {words.advice(item)} {words.saving(item, profile)}")
        for number, item in enumerate(advised.advice, 1)
    ]
    if tables.is_python(profile) and not native:
        details = [_first(tables.lines(profile), most_rows)]
    else:
        details = [
            _first(tables.sites(profile.sites), most_rows),
            _first(tables.other_calls(profile), max(3, most_rows // 2)),
        ]
    blocks = [
        f"{title}\n{text_table(tables.budget(profile))}",
        said,
        "\n".join(filter(None, [*advice, paragraph(words.basis(advised))])),
        _first(tables.regions(profile), most_rows),
        text_table(tables.routes(profile)),
        *details,
    ]
    return "\n\n".join(filter(None, blocks))


def _first(table: Table, most: int) -> str:
    text = text_table(replace(table, rows=table.rows[:most])) if table.rows else ""
    more = len(table.rows) - most
    return f"{text}\nand {more:,} more; --top or -o shows them" if more > 0 else text
