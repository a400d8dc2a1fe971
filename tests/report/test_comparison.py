import csv
import io
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.judge.verdicts import Comparison, Finding, Outcome, Verdict
from sycl_bench.report import Format, labels
from sycl_bench.report.comparison import render
from sycl_bench.report.comparison_report import ComparedRow, ComparisonReport, Detail, describe
from sycl_bench.report.labels import ShortLabel
from sycl_bench.results import Note, Route, RowId, metrics
from sycl_bench.results.driver import STUB, Driver
from sycl_bench.text import printable
from tests.saved_runs import row, run, timed

NAME = "kernel[no_handler=off,scheduler_bypass=off,in_order=off,events=off]"
FIGURES = {"threshold_percent": 3.0, "base": 2e-6, "head": 2.2e-6, "raw_ratio": 1.1}
FIGURES["confidence"] = 0.95
REPORT = ComparisonReport(
    "Regression",
    (
        ComparedRow("steady", {"case": "a"}, Verdict.SAME, "", 1.0, (0.99, 1.01), **FIGURES),
        ComparedRow(NAME, {"case": "kernel"}, Verdict.SLOWER, "", 1.08, (1.07, 1.09), **FIGURES),
        ComparedRow("floor", {}, None, "the yardstick"),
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
    entry = ComparedRow(
        text, {}, Verdict.SLOWER, text, 2.0, base=1, head=2, unit=text, details=(text,)
    )
    return ComparisonReport("Regression", (entry,), (f"Note: {text}",), text, text)


def test_text_gives_the_verdict_first_and_another_tools_name_after_aligned_figures():
    assert render(REPORT, Format.TEXT).splitlines()[:6] == [
        "Regression: 1 slower, 1 same, 1 not judged",
        "",
        "verdict     ratio [95% interval]     base     head    raw  threshold       name",
        f"slower      1.080 [1.070, 1.090]  2.00 us  2.20 us  1.100         3%       {NAME}",
        "same        1.000 [0.990, 1.010]  2.00 us  2.20 us  1.100         3%       steady",
        "not judged                     -        -        -      -          -  (1)  floor",
    ]


def test_a_name_of_any_length_is_neither_wrapped_nor_cut():
    name = "SubmitKernel in order, " * 200 + "with completion"
    report = ComparisonReport("", (ComparedRow(name, {}, Verdict.SAME, "", 1.0, **FIGURES),))
    assert render(report, Format.TEXT).splitlines()[3].endswith(f"3%  {name}")


def our_report(base=None, head=None):
    return describe(compare_runs([base or timed(1)], [head or timed(2, runtime=1.2)], Policy()))


@pytest.mark.parametrize("format", [Format.TEXT, Format.MARKDOWN])
def test_our_rows_take_one_line_each_under_their_case(format):
    text = render(our_report(), format)
    lines = [" ".join(re.sub(r"[|*`]", "", line).split()) for line in text.splitlines()]
    rows = lines[lines.index("kernel") + 1 :][:3]
    pattern = r"slower in-order no (\w+, \w+) 1\.\d+ \[.*\] [\d.]+ us [\d.]+ us.*"
    routes = {re.fullmatch(pattern, row)[1] for row in rows}
    assert routes == {"direct, bypass", "handler, bypass", "handler, scheduler"}
    assert "kernel[" not in text and "(1) " in text


def test_a_route_that_was_not_observed_or_not_asked_for_is_marked():
    fell_back = row(fields={"route": Route(handler=True, scheduler=False)})
    base = run(fell_back, row(no_handler=False))
    text = render(our_report(base, run(fell_back)), Format.TEXT)
    assert re.search(r"missing .* \(handler, bypass\)", text)
    assert "asked for direct, bypass" in " ".join(text.split())


def test_the_widest_row_of_a_live_gate_stays_on_one_line():
    label = ShortLabel("kernel", "out-of-order", "yes", "handler, scheduler")
    figures = {"threshold_percent": 3, "base": 1.234e-4, "head": 1.234e-4, "label": label}
    entries = tuple(
        ComparedRow(
            "", {}, Verdict.INCONCLUSIVE, f"{n}", 1, (0.9, 1.1), confidence=level, **figures
        )
        for n, level in enumerate([0.985, 0.989] * 6)
    )
    lines = render(ComparisonReport("", entries), Format.TEXT).splitlines()
    assert sum(bool(re.fullmatch(r"inconclusive .*\)", line)) for line in lines) == 12
    assert max(map(len, lines)) <= 100 and "(2) 1; confidence 98.9%" in lines


def test_only_a_rescaled_figure_is_marked():
    rescaled = ComparedRow("a", {}, Verdict.SLOWER, base=2e-6, head=2.2e-6, raw_head=3e-6)
    report = ComparisonReport("", (rescaled, replace(rescaled, head=3e-6)))
    text = render(report, Format.TEXT)
    assert "2.20 us*" in text and "3.00 us*" not in text and labels.RESCALED_LEGEND in text
    assert render(report, Format.JUNIT).count("rescaled from 3.00 us") == 3


def test_colour_changes_nothing_but_the_verdicts():
    coloured = render(our_report(), Format.TEXT, coloured=True)
    assert coloured.count("\x1b[1;31mslower\x1b[0m") == 3
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == render(our_report(), Format.TEXT)


@pytest.mark.parametrize(
    ("status", "headline"),
    [
        (Exit.FAILED, "\x1b[1;31mSo\x1b[0m: "),
        (Exit.FINE, "\x1b[32mSo\x1b[0m: "),
        (Exit.UNDECIDED, "\x1b[33mSo\x1b[0m: "),
        (None, "So: "),
    ],
)
def test_the_headline_has_the_colour_of_the_gates_verdict(status, headline):
    assert render(ComparisonReport("So", (), status=status), Format.TEXT, coloured=True).startswith(
        headline
    )


@pytest.mark.parametrize("format", [Format.TEXT, Format.MARKDOWN])
def test_an_interval_is_labelled_with_its_own_confidence(format):
    early, late = (
        ComparedRow("a", {}, Verdict.SAME, "", 1.0, (0.99, 1.01), confidence=level)
        for level in (0.985, 0.9895)
    )
    assert "ratio [98.5% interval]" in render(ComparisonReport("", (early,)), format)
    mixed = render(ComparisonReport("", (early, late)), format)
    assert re.findall(r"1\.010\][ |]+(\S+)", mixed) == ["98.5%", "98.9%"] and "95%" not in mixed


def test_markdown_shows_changed_rows_and_folds_the_rest():
    shown, folded = render(REPORT, Format.MARKDOWN).split("<details>")
    assert shown.startswith("**Regression**: 1 slower, 1 same, 1 not judged\n")
    assert f"`{NAME}`" in shown and "steady" not in shown and "`steady`" in folded


@pytest.mark.parametrize("slower", [1, 2999])
def test_markdown_fits_a_comment_and_counts_what_it_left_out(slower):
    rows = tuple(
        ComparedRow(f"{i}<\u6f22" * 30, {}, Verdict.SLOWER if i < slower else Verdict.SAME)
        for i in range(3000)
    )
    text = render(ComparisonReport("Regression", rows, ("<" * 1000,) * 100), Format.MARKDOWN)
    left_out = sum(int(n.replace(",", "")) for n in re.findall(r"([\d,]+) more left out", text))
    assert len(text.encode()) < 65_536 and text.endswith("</details>\n")
    assert left_out + len(re.findall(r"^\| \**(?:slower|same)", text, re.M)) == 3000


def test_undecided_rows_come_before_faster_ones_and_are_not_folded_away():
    report = ComparisonReport(
        "", (ComparedRow("a", {}, Verdict.FASTER), ComparedRow("b", {}, Verdict.INCONCLUSIVE))
    )
    assert [each.name for each in report.ranked] == ["b", "a"]
    assert "<details>" not in render(report, Format.MARKDOWN)


def test_a_gate_gives_its_fine_rows_one_line_and_a_comparison_lists_them():
    fine = (
        ComparedRow(f"fine{n}", {}, Verdict.SAME, "", 1 + n / 1000, **FIGURES) for n in range(8)
    )
    unjudged = (ComparedRow(f"broken{n}", {}, None, "failed in both") for n in range(2))
    report = ComparisonReport(
        "", (*fine, *unjudged, ComparedRow("odd", {}, Verdict.SAME, "a caveat"))
    )
    gate = render(replace(report, detail=Detail.VERDICT), Format.TEXT)
    assert "8 same: ratio 1.000 to 1.007; threshold 3%" in gate.splitlines()
    assert re.findall(r"fine\d|broken\d|odd", gate) == ["odd", "broken0", "broken1"]
    assert render(replace(report, detail=Detail.FIGURES), Format.TEXT).count("fine") == 8


def timing(metric, ratio, spread=0.01):
    interval = (ratio - spread, ratio + spread)
    return Finding(metric, 1e-6, ratio * 1e-6, None, ratio, None, interval, 0.99, 3)


def slower(name, own, *guards, reasons=()):
    return Comparison(RowId.of_benchmark(name), Verdict.SLOWER, reasons, own, guards)


@pytest.mark.parametrize(
    ("own", "guards", "reasons", "named"),
    [
        ((1.41,), (1.411, 1.38), (), []),
        ((1.41,), (1.411, 3), (), ["3.000"]),
        ((1.0,), (1.05, 1.06), (), ["1.050"]),
        ((1.2, 0.3), (1.2,), (), ["1.200"]),
        ((1.06,), (1.08,), (Note("past_accepted", "worse than 7%"),), ["1.080"]),
    ],
)
def test_a_guard_is_named_only_if_it_says_something_new(own, guards, reasons, named):
    failed = (timing(metrics.MEAN, ratio) for ratio in guards)
    outcome = Outcome((slower("a", timing(metrics.TIME, *own), *failed, reasons=reasons),))
    assert re.findall(r": (\S+) \[", describe(outcome, Detail.VERDICT).rows[0].reason) == named
    assert describe(outcome).rows[0].reason.count(" rose ") == len(guards)


def test_a_row_is_ranked_by_its_worst_guard():
    mild = slower("mild", timing(metrics.TIME, 1.2))
    stalled = slower("stalled", timing(metrics.TIME, 1), timing(metrics.MEAN, 5))
    assert [each.name for each in describe(Outcome((mild, stalled))).ranked] == ["stalled", "mild"]


@pytest.mark.parametrize(
    ("verdict", "shown"),
    [(Verdict.SAME, ("Live.", "Long_runs.")), (Verdict.SLOWER, ("Live.",))],
)
def test_a_standing_note_is_shown_only_where_it_bears_on_the_result(verdict, shown):
    notes = tuple(Note(code, code, standing=True) for code in ("live", "long_runs", "by_turns"))
    outcome = Outcome((Comparison(RowId.of_benchmark("a"), verdict),), notes)
    assert describe(outcome, Detail.VERDICT).notes == shown
    assert len(describe(outcome).notes) == 3


@pytest.mark.parametrize("format", [Format.TEXT, Format.MARKDOWN])
@pytest.mark.parametrize(
    ("driver", "said"), [(STUB, "no kernel ran."), (Driver.posing_as("lnl"), "no hardware.")]
)
def test_the_warning_that_no_hardware_ran_takes_one_line(driver, said, format):
    others = (Note("other", "x " * 200),) * 100
    text = render(describe(Outcome((), (*others, *driver.notes)), Detail.VERDICT), format)
    assert re.search(f"^(- )?Measured .*{said}$", text, re.M)


def test_json_has_the_documented_keys():
    slower = json.loads(render(REPORT, Format.JSON))["comparisons"][1]
    expected = {"name": NAME, "params": {"case": "kernel"}, "ratio": 1.08, "ci": [1.07, 1.09]}
    assert slower.items() >= (expected | {"verdict": "slower", "reason": ""}).items()


def test_printable_spells_out_what_a_terminal_would_obey():
    assert printable("a\x1b[2J\n\u202e\xb5") == "a\\x1b[2J\\n\\u202e\xb5"


@quick
@given(hostile)
def test_text_is_printable_with_one_line_a_row_and_the_rest_in_100_columns(text):
    headline, _, heading, row, gap, *notes = render(everywhere(text), Format.TEXT).split("\n")
    assert heading.isprintable() and row.isprintable() and not gap
    assert row.endswith(printable(text).rstrip())
    assert all(line.isprintable() and cell_len(line) <= 100 for line in (headline, *notes))


@quick
@given(hostile)
def test_markdown_makes_nothing_of_a_name(text):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    html = markdown.render(render(everywhere(text), Format.MARKDOWN))
    ours = {"p", "strong", "table", "thead", "tbody", "tr", "th", "td", "code", "br", "ul", "li"}
    assert set(re.findall(r"</?(\w+)", html)) <= ours
    assert (html.count("<td"), html.count("<strong>")) == (6, 2)
    assert not re.search(r"@|#1|://|\bwww\.|:smile:|\$", re.sub("<code>.*?</code>", "", html))


@quick
@given(hostile)
def test_csv_holds_no_formula_and_json_keeps_the_name(text):
    _, cells = csv.reader(io.StringIO(render(everywhere(text), Format.CSV)))
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert json.loads(render(everywhere(text), Format.JSON))["comparisons"][0]["name"] == text


@quick
@given(hostile)
def test_a_section_title_stays_text(text):
    entry = ComparedRow("", {}, Verdict.SLOWER, label=ShortLabel(text, "in-order", "no", text))
    report = ComparisonReport("Regression", (entry,))
    lines = render(report, Format.TEXT).split("\n")
    assert all(line.isprintable() for line in lines)
    assert all(cell_len(line) <= 100 for line in lines[3:-2])
    html = MarkdownIt("commonmark").enable("table").render(render(report, Format.MARKDOWN))
    assert html.count("<tr>") == 3 and not re.search("<img|<a |</details", html)


@quick
@given(hostile)
def test_junit_is_well_formed_and_keeps_the_name(text):
    case = ElementTree.fromstring(render(everywhere(text), Format.JUNIT)).find("*/testcase")
    assert case.get("name") == printable(text) and case.find("failure").get("type") == "slower"
