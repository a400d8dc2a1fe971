import csv
import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from sycl_bench.judge.verdicts import Verdict
from sycl_bench.report.account import Account, Entry
from sycl_bench.report.comparison import Format, render
from sycl_bench.text import printable

NAME = "kernel[no_handler=off,scheduler_bypass=off,in_order=off,events=off]"
FIGURES = {"threshold_percent": 3.0, "base": 2e-6, "head": 2.2e-6, "raw_ratio": 1.1}
FIGURES["confidence"] = 0.95
ACCOUNT = Account(
    "Regression",
    (
        Entry("steady", {"case": "a"}, Verdict.SAME, "", 1.0, (0.99, 1.01), **FIGURES),
        Entry(NAME, {"case": "kernel"}, Verdict.SLOWER, "", 1.08, (1.07, 1.09), **FIGURES),
        Entry("floor", {}, None, "the yardstick"),
    ),
    ("A note.",),
)
PIECES = [
    *("[red]", "\x1b[2J", "\n", "\r", "|", "\\", "`", "``", "<img src=x>", "</details>", "@team"),
    *("[a](http://b)", "**", "_a_", "~~", "&amp;", "#1", "=1+1", "-", " ", "\u202e", "\u6f22" * 60),
    *("http://a.b", "www.a.b", ":smile:", "$x$", "a"),
]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)
quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def everywhere(text):
    row = Entry(text, {}, Verdict.SLOWER, text, 2.0, base=1, head=2, unit=text, details=(text,))
    return Account("Regression", (row,), (f"Note: {text}",), text, text)


def test_text_gives_the_verdict_first_and_keeps_a_name_whole():
    assert render(ACCOUNT, Format.TEXT).startswith(
        f"""\
Regression: 1 slower, 1 same, 1 not judged

verdict         ratio [95% interval]               base             head     raw  threshold
slower          {NAME}
                1.080 [1.070, 1.090]            2.00 us          2.20 us   1.100         3%
"""
    )


@pytest.mark.parametrize("format", [Format.TEXT, Format.MARKDOWN])
def test_an_interval_is_labelled_with_its_own_confidence(format):
    early, late = (
        Entry("a", {}, Verdict.SAME, "", 1.0, (0.99, 1.01), confidence=level)
        for level in (0.985, 0.9895)
    )
    assert "ratio [98.5% interval]" in render(Account("", (early,)), format)
    mixed = render(Account("", (early, late)), format)
    assert "1.010] 98.5%" in mixed and "1.010] 98.9%" in mixed and "95%" not in mixed


def test_markdown_shows_changed_rows_and_folds_the_rest():
    shown, folded = render(ACCOUNT, Format.MARKDOWN).split("<details>")
    assert shown.startswith("**Regression**: 1 slower, 1 same, 1 not judged\n")
    assert f"`{NAME}`" in shown and "steady" not in shown and "`steady`" in folded


@pytest.mark.parametrize("slower", [1, 2999])
def test_markdown_fits_a_comment_and_counts_what_it_left_out(slower):
    rows = tuple(
        Entry(f"{i}<\u6f22" * 30, {}, Verdict.SLOWER if i < slower else Verdict.SAME)
        for i in range(3000)
    )
    text = render(Account("Regression", rows, ("<" * 1000,) * 100), Format.MARKDOWN)
    left_out = sum(int(n.replace(",", "")) for n in re.findall(r"([\d,]+) more left out", text))
    assert len(text.encode()) < 65_536 and text.endswith("</details>\n")
    assert left_out + len(re.findall(r"^\| \**(?:slower|same)", text, re.M)) == 3000


def test_json_has_the_documented_keys():
    slower = json.loads(render(ACCOUNT, Format.JSON))["comparisons"][1]
    expected = {"name": NAME, "params": {"case": "kernel"}, "ratio": 1.08, "ci": [1.07, 1.09]}
    assert slower.items() >= (expected | {"verdict": "slower", "reason": ""}).items()


def test_printable_spells_out_what_a_terminal_would_obey():
    assert printable("a\x1b[2J\n\u202e\xb5") == "a\\x1b[2J\\n\\u202e\xb5"


@quick
@given(hostile)
def test_text_is_printable_and_fits_100_columns(text):
    lines = render(everywhere(text), Format.TEXT).split("\n")
    assert all(line.isprintable() and cell_len(line) <= 100 for line in lines)


@quick
@given(hostile)
def test_markdown_makes_nothing_of_a_name(text):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    html = markdown.render(render(everywhere(text), Format.MARKDOWN))
    ours = {"p", "strong", "table", "thead", "tbody", "tr", "th", "td", "code", "br", "ul", "li"}
    assert set(re.findall(r"</?(\w+)", html)) <= ours
    assert (html.count("<td"), html.count("<strong>")) == (7, 2)
    assert not re.search(r"@|#1|://|\bwww\.|:smile:|\$", re.sub("<code>.*?</code>", "", html))


@quick
@given(hostile)
def test_csv_holds_no_formula_and_json_keeps_the_name(text):
    _, cells = csv.reader(io.StringIO(render(everywhere(text), Format.CSV)))
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert json.loads(render(everywhere(text), Format.JSON))["comparisons"][0]["name"] == text
