"""What result files say of git, builds, hosts and directions, through the command line."""

import json

import pytest

from sycl_bench.results.formats.reader import read_run
from tests.support import ROOT

DATA = ROOT / "tests/data"


@pytest.mark.parametrize(
    ("folder", "command", "status", "words"),
    [
        ("rerun-turns-green", "gate --history runs attempt2.json", 1, "attempts"),
        ("history-branch-runs", "gate --history runs head.json", 1, "base branch is main"),
        ("history-branch-runs", "gate --history runs head.json --branch feature", 0, "is feature"),
        ("history-branch-runs", "history runs --branch mian", 2, "did you mean main"),
        ("history-branch-runs", "gate head.json head.json --branch main", 2, "--history"),
        ("step-never-fails", "gate --history runs night2.json", 1, "1 slower"),
        ("spike-in-a-new-row", "gate --history runs head.json", 3, "run the commit again"),
        ("gpu-in-context", "gate base.json head.json", 1, "'Default Device' differs: SYCL in"),
        ("gpu-in-context", "gate base.json head.json", 1, "record commit abc1234"),
        ("history-hosted-runners", "history runs", 0, "add --same-machine"),
        ("history-hosted-runners", "history runs --branch main", 2, "no run records its branch"),
        ("google-stdout-banner", "compare run.json run.json", 2, "'demo library"),
        ("google-stdout-banner", "compare run.json run.json", 2, "--benchmark_out"),
    ],
)
def test_a_saved_input_gives_its_right_answer(call, monkeypatch, folder, command, status, words):
    monkeypatch.chdir(DATA / "saved" / folder)
    found, output, errors = call(command)
    assert found == status and words in " ".join((output + errors).split())


def test_hosts_that_are_declared_alike_form_one_series(call, tmp_path):
    runs = DATA / "saved/history-hosted-runners/runs"
    (series,) = json.loads(call(f"history {runs} --same-machine --format json")[1])["series"]
    (change,) = series["changes"]
    assert (change["date"][:10], round(change["ratio"], 1)) == ("2026-03-07", 0.2)
    assert call(f"report {runs} --same-machine -o page.html")[0] == 0
    assert "-80" in (tmp_path / "page.html").read_text().replace("\N{MINUS SIGN}", "-")


def google(path, time=100, day=1, counters=None, **context):
    context = {"date": f"2026-03-{day:02}T03:00:00", "host_name": "box"} | context
    benchmark = {"name": "BM", "real_time": time} | (counters or {})
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"context": context, "benchmarks": [benchmark]}))


@pytest.mark.parametrize(
    ("stated", "status"),
    [("", 3), ("--better higher", 1), ("--better lower", 0), ("--config c.toml", 1)],
)
def test_a_counters_direction_is_stated_and_never_guessed(call, tmp_path, stated, status):
    for name, rate in (("base", 100), ("head", 50)):
        google(tmp_path / f"{name}.json", counters={"Pixels/WallTime": rate})
    (tmp_path / "c.toml").write_text('[better]\n"Pixels/*" = "higher"\n')
    found, output, _ = call(f"gate base.json head.json --metric Pixels/WallTime {stated}")
    assert found == status and ("--better" in output) == (status == 3)
    assert call(f"gate base.json base.json --metric Pixels/WallTime {stated}")[0] == 0


@pytest.mark.parametrize("counter", ["allocs_per_iter", "allocs"])
def test_a_first_allocation_is_slower(call, tmp_path, counter):
    google(tmp_path / "base.json", counters={counter: 0})
    google(tmp_path / "head.json", counters={counter: 2})
    assert call(f"gate base.json head.json --metric {counter}")[0] == 1


@pytest.mark.parametrize("has_commits", [False, True])
def test_two_builds_on_one_host_are_two_series(call, tmp_path, has_commits):
    def save(path, time, day, build):
        commit = {"git_commit": f"c{day}"} if has_commits else {}
        google(tmp_path / path, time, day, executable=f"/ci/build-{build}/bench", **commit)

    for day in range(1, 21):
        save(f"runs/{day}-clang.json", 200 + day % 3, day, "clang")
        save(f"runs/{day}-gcc.json", 100 + day % 3, day, "gcc")
    series = json.loads(call("history runs --format json")[1])["series"]
    assert [(s["setting"], s["runs"]) for s in series] == [
        ("box, build-clang", 20),
        ("box, build-gcc", 20),
    ]
    save("head/clang.json", 200, 25, "clang")
    assert call("gate --history runs head/clang.json")[0] == 0
    status, output, _ = call("gate --history runs head")
    assert status == 3 and "no results on build-gcc" in output
    save("head/gcc.json", 190, 25, "gcc")
    assert call("gate --history runs head/gcc.json")[0] == call("gate --history runs head")[0] == 1


@pytest.mark.parametrize("key", ["executable", "backend"])
def test_two_builds_in_each_side_are_two_jobs(call, tmp_path, key):
    for side, times in (("base", (100, 200)), ("head", (190, 200))):
        for build, time in zip(("gcc", "clang"), times, strict=True):
            value = f"/{side}/{build}/bench" if key == "executable" else build
            google(tmp_path / side / f"{build}.json", time, **{key: value})
    rows = json.loads(call("gate base head --format json")[1])["comparisons"]
    assert {row["name"].split()[-1]: row["verdict"] for row in rows} == {
        "gcc": "slower",
        "clang": "same",
    }


def test_a_temporary_folder_or_a_job_number_starts_no_series(call, tmp_path):
    for day in range(1, 13):
        context = {"executable": f"/tmp/{day}/bench", "job": day, "git_sha": f"c{day // 2}"}
        google(tmp_path / "runs" / f"{day}.json", day=day, **context)
    (series,) = json.loads(call("history runs --format json")[1])["series"]
    assert series["runs"] == 12


def test_a_link_to_a_file_is_no_second_attempt(call, tmp_path):
    (tmp_path / "head").mkdir()
    for name, slow in (("base.json", 1), ("head/1.json", 1.3)):
        plain(tmp_path / name, *((f"r{row}", 1 if row else slow, "s") for row in range(200)))
    (tmp_path / "head/latest.json").symlink_to("1.json")
    assert call("gate base.json head")[0] == 3


def plain(path, *results):
    keys = ("name", "value", "unit", "higher_is_better")
    path.write_text(json.dumps([dict(zip(keys, result, strict=False)) for result in results]))


def test_the_plain_format_and_the_geometric_mean(call, tmp_path):
    plain(
        tmp_path / "a.json", ("t", 2, "ms"), ("r", 8, "GB/s"), ("s", 4, "pt", True), ("u", 1, "x")
    )
    plain(
        tmp_path / "b.json",
        ("t", "8e3", "us"),
        ("r", 4, "GB/s"),
        ("s", 4, "pt", True),
        ("u", 5, "x"),
    )
    status, output, _ = call("gate a.json b.json --format json")
    found = json.loads(output)
    assert [row["verdict"] for row in found["comparisons"]] == [
        "slower",
        "slower",
        "same",
        "inconclusive",
    ]
    assert status == 1 and found["geomean"] == pytest.approx(2)
    assert "Geometric mean of 3 ratios: 2.000" in call("compare a.json b.json")[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"name": "a", "value": 1}]', "[0].unit: missing"),
        ('[{"name": "a", "value": -1, "unit": "s"}]', "[0].value: -1 is negative"),
        ("[]", "holds no result"),
        ('[{"name": "a", "val', "truncated JSON"),
    ],
)
def test_a_bad_plain_file_is_refused_with_its_cause(call, tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    status, _, errors = call("compare a.json a.json")
    assert status == 2 and cause in errors


def test_a_file_of_ours_that_lost_some_of_its_samples_is_refused(call, tmp_path):
    content = json.loads((DATA / "released/timed.json").read_text())
    content["benchmarks"][1]["extra_info"]["samples"].pop()
    (tmp_path / "cut.json").write_text(json.dumps(content))
    status, _, errors = call(f"gate {DATA}/released/timed.json cut.json")
    assert status == 2 and "stats.rounds is 18, and it holds only" in errors


@pytest.mark.parametrize("data", [[1, 1], [1, 1, 1, 1, 1]], ids=["cut short", "another median"])
def test_pytest_samples_that_contradict_the_statistics_are_left_out(call, tmp_path, data):
    for name, stats in (("a", {"median": 1}), ("b", {"median": 2, "data": data})):
        content = {"benchmarks": [{"name": "t", "stats": {"rounds": 5} | stats}]}
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    assert read_run(tmp_path / "b.json").rows[0].samples() == ()
    assert call("gate a.json b.json")[0] == 1
