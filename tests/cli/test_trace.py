import json
from collections import defaultdict
from itertools import pairwise

import pytest

from sycl_bench.results import Route, RowId, System
from sycl_bench.suite.protocol import Span
from sycl_bench.suite.trace import Traced, render_trace
from tests.support import cli


def check_format(events):
    """The trace event format's rules, as Perfetto's importer applies them."""
    tracks, arrows = defaultdict(list), defaultdict(dict)
    for event in events:
        assert event["ph"] in "XsfM"
        assert isinstance(event["name"], str) and isinstance(event["pid"], int)
        if event["ph"] == "X":
            assert event["ts"] >= 0 and event["dur"] >= 0
            tracks[event["pid"], event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
        elif event["ph"] in "sf":
            assert event["ph"] not in arrows[event["id"]]
            arrows[event["id"]][event["ph"]] = event
    for slices in tracks.values():
        assert all(a[1] <= b[0] + 1e-6 for a, b in pairwise(sorted(slices)))
    named = {(e["pid"], e["tid"]) for e in events if e["name"] == "thread_name"}
    assert named == set(tracks)
    for arrow in arrows.values():
        assert arrow["s"]["ts"] <= arrow["f"]["ts"] and arrow["f"]["bp"] == "e"
        for end in arrow.values():
            assert any(a <= end["ts"] <= b for a, b in tracks[end["pid"], end["tid"]])
    return arrows


def rendered(*spans):
    traced = Traced(RowId.of_case({"case": "kernel"}), Route(False, False), "", spans)
    return json.loads(render_trace([traced], System()))["traceEvents"]


def test_commands_that_run_at_once_take_separate_lanes():
    events = rendered(
        Span("", 7, 0, 100, 110, 105, 200, 300), Span("", 7, 0, 120, 130, 125, 250, 350)
    )
    assert len(check_format(events)) == 2
    assert "queue 0, lane 2" in [event["args"].get("name") for event in events]


def test_a_device_clock_of_its_own_is_moved_onto_the_hosts():
    events = rendered(Span("", 7, 0, 10**15, 10**15 + 10, 5000, 7000, 9000))
    check_format(events)
    assert [event["ts"] for event in events if event.get("cat") == "execute"] == [2]


@pytest.mark.parametrize("ahead", [0, 5000, 3 * 10**9])
def test_a_device_clock_that_is_a_little_ahead_is_moved_too(ahead):
    stamps = (ahead + each for each in (1000, 3000, 4000))
    events = rendered(Span("", 7, 0, 1000, 1010, *stamps))
    assert [event["ts"] for event in events if event.get("cat") == "execute"] == [2]


@pytest.mark.device
@pytest.mark.parametrize(
    ("arguments", "submissions"),
    [
        (["--param=batch=5"], 6 * 5),
        (["--case=threads", "--param=batch=5", "--param=threads=2", "--flag=no_handler=on"], 40),
        (["--case=pipeline", "--param=clusters=1", "--flag=no_handler=on"], 4 * 24),
        (["--case=launcher", "--param=batch=5"], 4 * 5),
    ],
)
def test_each_submission_has_its_execution_its_arrow_and_its_route(
    tmp_path, arguments, submissions
):
    cli("trace", *arguments, "-o", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert len(check_format(events)) == submissions
    submitted = [event for event in events if event.get("cat") == "submit"]
    assert len(submitted) == submissions
    assert "direct, bypass" in {event["args"]["route"] for event in submitted}
