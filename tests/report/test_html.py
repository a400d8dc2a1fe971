import json
import re
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sycl_bench.cli.main import main
from sycl_bench.errors import UsageError
from sycl_bench.report.html import curves, embedding, history_page, overview
from sycl_bench.report.html.charts import drawable
from sycl_bench.report.html.measured import gather
from sycl_bench.report.html.page import MOST_ROWS, render
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.html.run_page import headline, run_page
from sycl_bench.report.html.words import caveats
from sycl_bench.report.run_table import render_run
from sycl_bench.results import Route
from sycl_bench.results.formats.writer import write_run
from tests.judge.history_runs import build_history
from tests.report.html_runs import costing, everything, foreign, instructions, plots, stepping, tags
from tests.saved_runs import DATE, row, run, timed
from tools import browser
from tools.bench import chart as readme_chart


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """Saves runs by file name and runs the command: its status, its page and standard error."""
    monkeypatch.chdir(tmp_path)

    def report(arguments, runs):
        for name, each in runs.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            write_run(each, tmp_path / name)
        output = [] if "-o" in arguments.split() else ["-o", "x.html"]
        monkeypatch.setattr(sys, "argv", ["sycl-bench", "report", *arguments.split(), *output])
        with pytest.raises(SystemExit) as stop:
            main()
        page = tmp_path / "x.html"
        return stop.value.code, page.read_text() if page.exists() else "", capsys.readouterr().err

    return report


def test_a_run_starts_with_the_saving_and_shows_only_what_it_has(report):
    status, page, _ = report("a.json", {"a.json": timed(1)})
    assert status == 0
    assert tags(page, "h1") == ["The direct path saves 9% of a submission's time"]
    assert tags(page, "h2") == ["Handler or direct", "Spread", "All rows", "Setup"]
    assert {"floor: raw OpenCL", "direct, bypass · no event"} <= {*tags(page, "span")}
    assert plots(page)[0]["layout"]["xaxis"]["title"]["text"] == "time per submission"
    assert {"2026.2.1", "A CPU", "a.json"} <= {*tags(page, "dd")}


def test_a_full_run_has_every_section_and_says_what_failed():
    page = render(run_page([everything()]))
    assert {"Python", "Costs", "Curves", "Further figures", "Not measured"} <= {*tags(page, "h2")}
    assert {"blocked over depth", "Does the saving hold?"} <= {*tags(page, "h3")}
    assert {"Submit, in-order", "Complete, in-order", "Growth exponent"} <= {*tags(page, "h4")}
    assert "1 row failed" in page and "dpctl: ran on runtime 2024.2." in page
    colours = re.findall(r"[Cc]olor': '([^']*)", str(plots(page)))
    assert colours and {*colours} <= {*Colour}, "a colour that ignores the theme"


def test_an_instruction_run_is_told_in_counts():
    page = render(run_page([instructions()]))
    assert tags(page, "h1") == ["The direct path saves 20% of the runtime's instructions"]
    assert {"1,503 of 14,503", "finalize"} <= {*tags(page, "span")} and "● driver" in tags(
        page, "li"
    )
    assert not any(text.endswith(" us") for text in tags(page, "span"))


def twins(direct, handler, **fields):
    def samples(times):
        return tuple((time * 1e-6,) for time in times)

    on = row(samples=samples(direct), fields=fields)
    return run(on, row(samples=samples(handler), no_handler=False))


@pytest.mark.parametrize(
    ("measured", "words"),
    [
        (twins([1], [2]), "Too few processes"),
        (twins([1, 3], [2, 2]), "no clear difference"),
        (twins([3, 3.01], [2, 2]), "costs more"),
        (twins([1, 1.01], [2, 2], route=Route(True, False)), "No direct path"),
        (run(), "Nothing was measured"),
        (foreign({"a": 1.0}), "1 benchmark from other"),
    ],
)
def test_the_headline_claims_no_more_than_the_data(measured, words):
    assert words in headline(gather([measured]))


def test_the_terminal_gives_no_saving_beside_a_ratio_that_does_not_bear_it_out():
    (line,) = (
        x for x in render_run(twins([1.8, 1.8, 4.3], [2, 2, 2])).splitlines() if "1.203" in x
    )
    assert "unclear" in line and "200 ns" not in line


def test_a_caveat_names_no_row_that_it_does_not_hold_for():
    waits = {"note": "waits for each kernel"}
    rows = [row("dpctl", fields=waits, call="submit"), row("dpctl", call="submit_async")]
    rows += [row("blocked", fields=waits, depth=depth) for depth in (10, 100)]
    assert caveats(rows) == ["dpctl submit; blocked: waits for each kernel."]


def test_a_curve_needs_one_numeric_axis_to_vary_with_the_rest_fixed():
    rows = [costing(1e-6, "new", size=size, kind="a", fixed=3) for size in (1, 2)]
    rows += [costing(1e-6, "new", size=4, kind="b", fixed=3)]
    rows += [costing(1e-6, "new", size=1, kind="a", fixed=3, events=True)]
    (sweep,) = curves.find_sweeps(gather([run(*rows)]))
    assert (sweep.axis, [line.row for line in sweep.lines]) == ("size", rows[:2])


def test_a_pair_says_what_regressed_and_obeys_the_threshold(report):
    runs = {"a.json": timed(1), "b.json": timed(2, runtime=1.2)}
    status, page, _ = report("a.json b.json", runs)
    assert status == 0 and tags(page, "h1")[0].startswith("Regression: 3 slower")
    assert {"What changed", "Base", "Head"} <= {*tags(page, "h3")}
    assert "No regression" in tags(report("a.json b.json --threshold 50", {})[1], "h1")[0]


@pytest.mark.parametrize("arguments", ["d", "d/1.json d/2.json"])
def test_shards_make_one_run(report, arguments):
    second = run(row("floor"), row("barrier"), shard=(2, 3))
    _, page, _ = report(arguments, {"d/1.json": timed(1, shard=(1, 3)), "d/2.json": second})
    assert tags(page, "h1")[0].startswith("The direct path saves")
    assert (
        any(name.startswith("barrier[") for name in tags(page, "td"))
        and "Missing from this run: shard 3/3." in page
    )


def test_a_folder_of_runs_is_a_history_that_names_what_it_skipped(report, tmp_path):
    runs = {
        f"d/{day}.json": timed(
            day, runtime=1.2 if day >= 10 else 1, date=DATE + timedelta(day), commit=f"c{day}"
        )
        for day in range(20)
    }
    (tmp_path / "d").mkdir()
    (tmp_path / "d/broken.json").write_text("{")
    status, page, err = report("d", runs)
    assert status == 0 and "broken.json" in err and "broken.json" in page
    assert "slower on 2026-03-11 (c9 -> c10)" in "".join(tags(page, "p"))
    assert "multiple of the floor" in str(plots(page))


def test_three_files_are_a_history(report):
    _, page, _ = report("0.json 1.json 2.json", {f"{n}.json": run(row()) for n in range(3)})
    assert tags(page, "h1")[0].startswith("Too few runs")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.json", "No such file"),
        ("a.json -o a.json", "a result file's name"),
        ("a.json -o nowhere/x.html", "no folder"),
        ("a.json --threshold 2", "applies to a pair"),
        ("a.json a.json undated.json", "undated.json: it records no date"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(report, arguments, cause):
    status, page, err = report(arguments, {"a.json": run(row()), "undated.json": run(date=None)})
    assert (status, page) == (2, "") and cause in err


def test_a_thousand_rows_cap_the_chart_and_fill_the_table():
    page = render(run_page([foreign({f"test {n}": (n + 1) * 1e-6 for n in range(1000)})]))
    assert f"Showing {MOST_ROWS} of 1,000 rows" in page
    assert len(tags(page, "tr")) == 1001 and len(page) < 3_000_000


def test_many_series_start_with_those_that_moved(monkeypatch):
    monkeypatch.setattr(history_page, "CHARTS_AT_FIRST", 1)
    flat = foreign({f"flat {n}": 1.0 for n in range(9)}).rows
    runs = [replace(each, rows=(*flat, *each.rows)) for each in stepping(["moved"])]
    page = render(history_page.history_page(build_history(runs)))
    assert tags(page, "h3")[0].startswith("moved")
    assert len(re.findall("<figure[^>]* hidden>", page)) == 9


def test_an_outlier_is_drawn_at_its_value_and_a_button_leaves_it_out():
    history = [*stepping(["a"]), foreign({"a": 1e-3}, date=DATE + timedelta(5))]
    page = render(history_page.history_page(build_history(history)))
    (plot,) = plots(page)
    assert max(plot["traces"][0]["y"]) == 1000 and plot["layout"]["yaxis"]["range"][1] > 3
    (close_up,) = re.findall(r'value="([^"]*)">Skip outliers', page)
    assert 1.2 < 10 ** json.loads(close_up)[1] < 1.3


def test_a_case_far_off_the_scale_of_costs_is_named_instead():
    rows = [costing(1e-6, case) for case in ("a", "b", "c")] + [costing(0.1, "cold")]
    (chart,) = overview.costs(gather([run(*rows)]))
    assert "cold" in chart.caption and "cold" not in chart.drawing.names


@settings(derandomize=True, database=None, deadline=None, max_examples=15)
@given(
    st.dictionaries(
        st.text(st.characters(), max_size=300),
        st.floats(allow_nan=False, allow_infinity=False),
        max_size=4,
    ),
    st.sampled_from(["s", "", "$/op", "<b>"]),
)
def test_any_names_and_values_give_a_row_each_and_well_formed_charts(values, unit):
    page = render(run_page([foreign(values, unit)]))
    assert len(tags(page.encode().decode(), "tr")[1:]) == len(values)
    if any(map(drawable, values.values())):
        assert "<" not in str([plot["layout"] for plot in plots(page)])


def test_a_report_needs_no_sycl_package(tmp_path):
    write_run(run(row()), tmp_path / "a.json")
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['dpctl', 'dpnp', 'sycl_bench.launcher']));"
        "from sycl_bench.cli.main import main; main()"
    )
    command = [sys.executable, "-c", program, "report", "a.json", "-o", "x.html"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert plots((tmp_path / "x.html").read_text())


@pytest.mark.skipif(not browser.find("chromium"), reason="no Chromium on PATH")
def test_the_readme_chart_stands_alone_and_repeats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_run(timed(1), tmp_path / "a.json")
    for name in ("1.svg", "2.svg"):
        readme_chart.main(tmp_path / "a.json", tmp_path / name)
    picture = (tmp_path / "1.svg").read_text()
    assert picture == (tmp_path / "2.svg").read_text()
    assert ElementTree.fromstring(picture).tag == "{http://www.w3.org/2000/svg}svg"
    assert "light-dark(" in picture and "A CPU" in picture and "<script" not in picture
    assert "direct, bypass · no event" in tags(picture, "text")


def test_the_readme_chart_refuses_a_run_without_both_calls(tmp_path):
    write_run(run(row()), tmp_path / "a.json")
    with pytest.raises(UsageError, match="no_handler on and off"):
        readme_chart.main(tmp_path / "a.json", tmp_path / "x.svg")


def test_the_chart_library_keeps_its_licence_and_loses_its_module_wrapper():
    source = embedding.library()
    assert "MIT license" in source[:200] and "factory" not in source[:400]
    assert source.rstrip().endswith("window.Plotly = Plotly;")
