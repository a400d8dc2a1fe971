"""The gate on two commands: its rule on made-up runs, and real processes."""

import json
import math
import platform
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import pytest

from sycl_bench.errors import Exit, UsageError
from sycl_bench.judge.estimators.turns import by_arriving_commands
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.stats.ratios import Estimate
from sycl_bench.judge.stats.sequential import InterimTest, pairs_needed
from sycl_bench.live.budget import Limits
from sycl_bench.live.command import Command
from sycl_bench.live.gate import live_gate
from sycl_bench.live.instruments import ResultFile, WallClock
from sycl_bench.live.loop import Loop
from sycl_bench.live.subjects.commands import Commands
from sycl_bench.results.formats.reader import read_run
from sycl_bench.results.formats.writer import write_run
from tests.saved_runs import told, verdicts
from tests.support import COMMAND, ROOT, cli, comparisons, execute
from tools.bench.rule import MadeUpPairs, sampling

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def shell(script):
    return shlex.join(["sh", "-c", script, "{output}"])


def writing(*rows):
    """A command that writes Google Benchmark's JSON. The shell expands what `rows` hold."""
    listed = ",".join(f'{{"name": "{name}", "real_time": {rest}}}' for name, rest in rows)
    return shell(f'cat > "$0" <<END\n{{"benchmarks": [{listed}]}}\nEND')


def gate(base, head, policy=None, timeout_seconds=20, min_pairs=5):
    said = []
    commands = Command.parse("base", base, {}), Command.parse("head", head, {})
    instrument = ResultFile() if "{output}" in head else WallClock()
    source = Commands(*commands, timeout_seconds, 1, said.append, instrument=instrument)
    sampling = Loop(source, Limits(20, min_pairs), said.append)
    return (
        told(live_gate(sampling, policy or Policy(), by_arriving_commands)),
        source,
        "\n".join(said),
    )


def statuses(ratio, gates=30):
    """Of gates of 28 pairs, whose ratios come from `ratio(random)`."""
    found = []
    for random in map(Random, range(gates)):
        source = MadeUpPairs(
            lambda _, metric, r=random: ratio(r) if metric.name == "time" else 1, 1
        )
        found.append(live_gate(sampling(source, 29), Policy(), by_arriving_commands).exit_status)
    return found


def disturbed(random):
    """One run in six meets a machine that is 80% slower."""
    base, head = (1.8 if random.random() < 1 / 6 else 1 for _ in range(2))
    return head / base * math.exp(random.gauss(0, 0.05))


def test_runs_that_the_machine_disturbed_neither_hide_a_slowdown_nor_fake_one():
    assert statuses(lambda random: 1.2 * disturbed(random)).count(Exit.FAILED) >= 28
    assert Exit.FAILED not in statuses(disturbed)


@pytest.mark.parametrize("metric", [None, "items_per_second"])
def test_a_head_that_is_slow_in_some_of_its_runs_fails_whichever_way_is_better(tmp_path, metric):
    figure = f"$(($(echo >> {tmp_path}/runs; wc -l < {tmp_path}/runs) % 7 ? 0 : 90))"
    slow = f'10, "items_per_second": $((100 - {figure}))' if metric else f"$((10 + {figure}))"
    base, head = writing(("a", '10, "items_per_second": 100')), writing(("a", slow))
    assert gate(base, head, Policy(metric_name=metric), min_pairs=None)[0].exit_status == 1


def test_a_falling_rate_needs_as_many_more_pairs_as_a_rising_time():
    def wanted(log_ratio, higher_is_better):
        return pairs_needed(
            InterimTest(Estimate(log_ratio, 0.02, 9), pairs=10), 3, higher_is_better
        )

    assert wanted(-0.025, True) == wanted(0.025, False) > wanted(-0.025, False)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a --filter=x|y --filter T<int>", ("a", "--filter=x|y", "--filter", "T<int>")),
        ("a 'b && c' \\; \"d;\"", ("a", "b && c", ";", "d;")),
        ("a \\\n  b\n  --c\n", ("a", "b", "--c")),
    ],
)
def test_quoted_operators_filters_and_continued_lines_are_arguments(text, words):
    assert Command.parse("head", text, {}).words == words


def test_output_works_unquoted_in_a_script_whatever_the_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "a b").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "a b"))
    command = writing(("a", 1)).replace('"$0"', "{output}")
    assert gate(command, command)[0].exit_status == 0


@linux
def test_identical_figures_and_a_child_left_running_get_a_warning():
    constant, varying = writing(("a", 100)), writing(("a", "100.$$"))
    varying = varying.replace("cat >", "sleep 60 & cat >")
    identical, left = gate(constant, varying)[1].notes()
    assert identical.code == "identical_figures" and "the base command" in identical.text
    assert left.code == "left_running" and "the head command" in left.text


def test_a_failing_head_fails_although_our_parent_ignores_sigchld():
    ignoring = ["env", "--ignore-signal=CHLD", *COMMAND]
    sides = ["--base-command=sleep 0.02", "--head-command=false"]
    assert "ended with status 1" in execute([*ignoring, "gate", *sides], status=1).stderr


def test_rows_pair_by_name_and_any_figure_can_be_judged():
    base = writing(("a", '10, "items_per_second": 8'), ("b", 10), ("gone", 1))
    head = writing(("b", 12), ("a", '10, "items_per_second": 4'))
    assert verdicts(gate(base, head)[0]) == ["same", "slower", "missing"]
    by_rate = gate(base, head, Policy(metric_name="items_per_second"))[0].comparisons[0]
    assert (by_rate.verdict, by_rate.ratio) == ("slower", pytest.approx(0.5))


def test_the_sides_take_turns_in_both_orders(tmp_path):
    base, head = (writing(("a", f"1$(printf {side} >> {tmp_path}/log)")) for side in "bh")
    gate(base, head)
    log = (tmp_path / "log").read_text()
    assert {log[index : index + 2] for index in range(0, len(log), 2)} == {"bh", "hb"}


def test_a_time_of_zero_is_not_faster():
    assert verdicts(gate(writing(("a", 10)), writing(("a", 0)))[0]) == ["inconclusive"]


def test_a_row_that_only_some_runs_of_head_hold_fails(tmp_path):
    once = f"$(mkdir {tmp_path}/seen 2>/dev/null && echo b || echo c)"
    outcome = gate(writing(("a", 1), ("b", 1)), writing(("a", 1), (once, 1)))[0]
    assert outcome.exit_status == 1 and "only 1 of the command's" in outcome.comparisons[1].reason


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("exit 4", "ended with status 4"),
        ("kill -TERM $$", "killed by signal 15"),
        ("true", "wrote no result"),
        ('mkfifo "$0"', "not a regular file"),
        ('echo { > "$0"', "truncated JSON"),
    ],
)
def test_a_broken_head_fails_with_the_end_of_its_output_and_a_broken_base_does_not(script, said):
    broken, fine = shell(f"seq 5000; echo last words >&2; {script}"), writing(("a", 1))
    outcome, _, output = gate(fine, broken)
    assert outcome.exit_status == 1 and said in outcome.comparisons[0].reason
    assert "  5000\n  last words" in output and "  4900" not in output
    assert gate(broken, fine)[0].exit_status == gate(broken, broken)[0].exit_status == 3


def is_running(pid_file):
    stat = Path(f"/proc/{pid_file.read_text().strip()}/stat")
    return stat.exists() and " Z " not in stat.read_text()


@linux
@pytest.mark.parametrize(("then", "said"), [("sleep 60", "within 1.5 s"), ("exit 4", "status 4")])
def test_no_process_outlives_a_command_even_in_a_session_of_its_own(tmp_path, then, said):
    script = f"setsid sleep 60 & echo $! > {tmp_path}/pid; sleep 0.1; {then}"
    outcome = gate(writing(("a", 1)), shell(script), timeout_seconds=1.5)[0]
    assert said in outcome.comparisons[0].reason and not is_running(tmp_path / "pid")


@linux
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_command_ends_with_a_gate_that_is_stopped(tmp_path, number):
    pid = tmp_path / "pid"
    waits = shell(f"sleep 60 & echo $! > {pid}.new; mv {pid}.new {pid}; wait")
    with subprocess.Popen(
        [*COMMAND, "gate", "--base-command", waits, "--head-command", waits]
    ) as run:
        while not pid.exists() and run.poll() is None:
            time.sleep(0.02)
        run.send_signal(number)
    deadline = time.monotonic() + 10
    while is_running(pid) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not is_running(pid) and run.returncode in (130, -signal.SIGKILL)


def test_a_timeout_that_base_nearly_reached_is_not_held_against_head():
    with pytest.raises(UsageError, match="raise --timeout"):
        gate("sleep 0.6", "sleep 60", timeout_seconds=1.1)


@pytest.mark.parametrize(
    ("base", "head", "said"),
    [
        ("true", "no-such-program", "cannot run no-such-program"),
        *(
            ("true", f"true{rest}", "without a shell")
            for rest in (
                " && false",
                "&&false",
                " $(false)",
                " `false`",
                "; false",
                "\nfalse",
                "|false",
                " -v>{output}",
                " &",
            )
        ),
        ("true", "A=1 true", "--head-env"),
        ("true", "true 'open", "no closing quotation"),
        ("true", " ", "is empty"),
        ("true", "true {output}", "both commands or in neither"),
    ],
)
def test_a_mistake_in_a_command_is_a_usage_error(base, head, said):
    with pytest.raises(UsageError, match=said):
        gate(base, head)


def test_saved_samples_read_back_as_the_tools_own_rows(tmp_path):
    command = writing(("a", '10, "items_per_second": 8'), ("b", '1, "error_occurred": true'))
    head = gate(command, command)[1].runs()[1]
    write_run(head, tmp_path / "head.json")
    for path in (tmp_path / "head.json", ROOT / "tests/data/format_1_command.json"):
        saved = read_run(path)
        assert (saved.tool, saved.failures) == ("Google Benchmark", head.failures)
        assert (saved.rows[0].id, saved.rows[0].metric) == (head.rows[0].id, head.rows[0].metric)
        for metric, measured in head.rows[0].measurements.items():
            assert saved.rows[0].samples(metric) == measured.samples


def test_with_no_output_the_wall_time_is_judged_and_saved(tmp_path):
    sides = (
        "--base-command=true",
        "--head-command",
        "sh -c 'sleep $PAUSE'",
        "--head-env=PAUSE=0.3",
    )
    done = cli("gate", *sides, "--format=json", "-o", tmp_path / "head.json", status=1)
    assert comparisons(done)["command"]["verdict"] == "slower"
    (row,) = json.loads((tmp_path / "head.json").read_text())["benchmarks"]
    assert len(row["stats"]["data"]) >= 2 and row["stats"]["min"] > 0.3
    assert "does not reach" in cli("gate", *sides, "--case=kernel", status=2).stderr


@pytest.mark.skipif(
    not Path("/usr/include/benchmark/benchmark.h").exists(), reason="needs libbenchmark-dev"
)
def test_a_real_google_benchmark_program_is_caught_at_ten_times_its_work(tmp_path):
    source, program = Path(__file__).with_name("google.cpp"), str(tmp_path / "google")
    subprocess.run(["g++", "-O2", source, "-lbenchmark", "-pthread", "-o", program], check=True)
    command = shlex.join([program, "--benchmark_min_time=0.01", "--benchmark_out={output}"])
    sides = ("--base-command", command, "--head-command", command, "--head-env=PERCENT=1000")
    found = comparisons(cli("gate", *sides, "--format=json", status=1))
    assert [row["verdict"] for row in found.values()] == ["slower", "slower"]


PLACE = """#include <stdio.h>
int main(int count, char **words) {
  if (%s) return 1;
  fprintf(fopen(words[2], "a"), "%%ld\\n", (long)main %% 4096);
  fprintf(fopen(words[1], "w"), "[{\\"name\\": \\"work\\", \\"unit\\": \\"s\\", \\"value\\": %d}]");
}"""
NEEDS_SECTIONS = """({ char header[64]; fread(header, 1, 64, fopen("/proc/self/exe", "r"));
                       !header[60]; })"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="shifts x86-64 code")
@pytest.mark.parametrize("failure", ["0", NEEDS_SECTIONS], ids=["plain", "reads itself"])
def test_two_plain_programs_are_shifted_for_each_run_unless_that_breaks_them(tmp_path, failure):
    options = []
    for side in ("base", "head"):
        (tmp_path / "main.c").write_text(PLACE % (failure, 1))
        (tmp_path / side).mkdir()
        execute(["gcc", "-o", f"{side}/main", "main.c"], cwd=tmp_path)
        options.append(f"--{side}-command={side}/main {{output}} {side}.log")
    done = cli("gate", *options, "--min-pairs=8", "--threshold=20", cwd=tmp_path)
    base, head = ((tmp_path / f"{side}.log").read_text().split() for side in ("base", "head"))
    if failure == "0":
        assert len(set(head)) > 4 and base == head
    else:
        assert len(set(head)) == 1 and "fixed layout of main" in done.stdout


def test_a_live_gate_writes_its_page(tmp_path):
    sides = (writing(("work", f'{cost}, "time_unit": "ns"')) for cost in (100, 200))
    options = (
        f"--{side}-command={each}" for side, each in zip(("base", "head"), sides, strict=True)
    )
    cli("gate", *options, "--html", tmp_path / "gate.html", status=1)
    assert "Regression: 1 slower" in (tmp_path / "gate.html").read_text()
