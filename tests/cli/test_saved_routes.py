"""What the commands say of saved runs of the case `api`."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from sycl_bench.judge.evidence import by_counts
from sycl_bench.judge.naming import skipped_in_base
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.steps import find_steps
from sycl_bench.report.sweep import sweep_text
from sycl_bench.results import Route, Skip
from sycl_bench.results.formats.reader import read_run
from sycl_bench.results.formats.writer import write_run

DIRECT, HANDLER = Route(False, False), Route(True, False)
ROUTES = {
    "loser": (DIRECT, DIRECT, HANDLER),
    "gainer": (HANDLER, HANDLER, DIRECT),
    "wobbler": (DIRECT, HANDLER, DIRECT),
    "keeper": (DIRECT, DIRECT, DIRECT),
    "late": (None, None, DIRECT),
    "later": (None, None, DIRECT),
    "keeper2": (DIRECT, DIRECT, DIRECT),
    "never": (None, None, None),
}
RELEASES = ("2026.0.0", "2026.1.0", "2026.2.0")
SAMPLE = read_run(Path(__file__).parents[1] / "data" / "format_1.json")
ROW = next(row for row in SAMPLE.rows if row.route)


def call_id(name):
    flags = {"no_handler": None, "scheduler_bypass": None, "in_order": True, "events": None}
    return type(ROW.id).of_case({"case": "api", **flags, "batch": 25, "call": name})


def release(place, command="sycl-bench sweep --case api --metric route -o runs"):
    routes = {call_id(name): each[place] for name, each in ROUTES.items()}
    return replace(
        SAMPLE,
        rows=tuple(replace(ROW, id=row, route=route) for row, route in routes.items() if route),
        skipped=tuple(Skip(row, "no such call") for row, route in routes.items() if not route),
        failures=(),
        system=replace(SAMPLE.system, runtime=RELEASES[place]),
        date=datetime(2026, 1, 1 + place, tzinfo=UTC),
        command=command,
    )


@pytest.fixture
def runs(tmp_path):
    (tmp_path / "runs").mkdir()
    for place in range(3):
        write_run(release(place), tmp_path / "runs" / f"{place}.json")


def test_a_page_leads_with_routes_and_draws_only_times_that_were_wanted(call, runs, tmp_path):
    def page():
        assert not call("report runs -o page.html")[0]
        return re.sub(r"<wbr>", "", (tmp_path / "page.html").read_text())

    assert re.search("<h1[^>]*>2 routes lost and 1 gained over 3 releases", page())
    assert "Lost: loser, wobbler (better again since)." in page()
    assert 'id="timelines"' not in page() and "Changes for the worse" not in page()
    for place in range(3):
        write_run(release(place, "sycl-bench run"), tmp_path / "runs" / f"{place}.json")
    assert 'id="timelines"' in page() and "Routes lost" in page()


def test_a_history_of_routes_shows_the_changes(call, runs):
    _, shown, _ = call("history runs --metric route")
    assert "handler (lost)" in shown and "loser" in shown and "keeper" not in shown
    assert "gainer" not in call("history runs --metric route --only *loser*")[1]
    _, shown, errors = call("history runs --metric route --format json")
    assert json.loads(shown)["series"] == [] and "report DIR" in errors


def test_a_gate_shows_the_route_taken_and_names_what_base_skipped(call, runs):
    status, shown, _ = call("gate runs/1.json runs/2.json --metric route")
    assert status == 1 and re.search(r"failed +in-order +handler, bypass", shown)
    assert "means a better route" in shown
    assert "(late, later)" in shown and "never" not in shown


def test_a_live_gate_names_a_few_skipped_calls_that_head_measures():
    skips = [Skip(call_id(name), "no such call") for name in "abcdefg"]
    (note,) = skipped_in_base(skips, map(call_id, "bcdefg"))
    assert note.text.endswith("(b, c, d, e and 2 more)")
    assert not list(skipped_in_base(skips, [call_id("h")]))


def test_a_sweep_spells_out_changes_and_names_skipped_calls():
    sweep = find_steps([release(1), release(2)], by_counts, Policy(metric_name="route"))
    shown = sweep_text(sweep, RELEASES[1:])
    assert "handler (lost)" in shown and "direct (gained)" in shown
    assert "3 rows (late, later, never)" in shown
