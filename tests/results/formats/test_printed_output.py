"""The forms that compute-benchmarks prints besides its plain CSV."""

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.results import Status
from sycl_bench.results.formats.reader import read_run, read_shards
from tests.saved_runs import verdicts

TITLES = ("TestCase", "Mean", "Median", "StdDev", "Min", "Max", "Type", "Label [unit]")
A, B = "A(api=l0 x=1)", "B(api=l0 x=1)"


def cells(name, value=2.0, label="[us]"):
    figure = f"{value:.3f}"
    return (name, figure, figure, "1.00%", figure, figure, "[CPU]", label)


def aligned(*rows):
    return "".join("{:>13}{:>15}{:>15}{:>15}{:>15}{:>15}{:>7} {:>14}\n".format(*r) for r in rows)


def separated(*rows):
    return "".join(",".join(row) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "output").write_bytes(text.encode())
        return read_run(tmp_path / "output")

    return read


def test_figures_that_fill_their_columns_are_told_apart(read):
    text = aligned(TITLES, cells(A, 12_345_678_901.5, "[count]"))
    assert f"{A}12345678901.50012345678901.500" in text
    assert [(row.name, row.value) for row in read(text).rows] == [(A, 12_345_678_901.5)]


@pytest.mark.parametrize("line_end", ["\n", "\r", "\r\n"])
@pytest.mark.parametrize("table", [aligned, separated])
def test_a_test_that_was_announced_and_gave_nothing_has_crashed(read, table, line_end):
    run = read(f"{A}\n{B}\n{table(TITLES, cells(A))}".replace("\n", line_end))
    assert [row.name for row in run.rows] == [A]
    assert [(each.name, each.status) for each in run.failures] == [(B, Status.CRASHED)]


def test_a_damaged_line_of_a_table_is_no_crash_of_the_test(read):
    with pytest.raises(UsageError, match="line 2"):
        read(f"{aligned(TITLES)}{A}   2.000   2.000\n")


def test_a_test_that_was_not_run_is_skipped(read):
    run = read(f"{aligned(TITLES, cells(A))}{B}{'[CPU]':>82}{'[us]':>15}\n")
    assert [(each.name, each.message) for each in run.skipped] == [(B, "NOOP")]


@pytest.mark.parametrize("status", ["ERROR", "KERNEL_BUILD_ERROR", "NO_SUPPORT (API)"])
def test_markdown_has_its_status_under_stddev(read, status):
    parts = [f"{status:>45}"[start : start + 15].strip() for start in (0, 15, 30)]
    rows = (TITLES, ["---"] * 8, cells(A), (B, *parts, "", "", "", ""))
    run = read("".join(f"| {' | '.join(row)} |\n" for row in rows))
    assert [(each.name, each.message) for each in (*run.failures, *run.skipped)] == [(B, status)]
    assert bool(run.skipped) == status.startswith("NO_")


@pytest.mark.parametrize("header", ["", separated(TITLES)])
def test_a_test_may_be_named_by_its_command_line(read, header):
    good, bad = "--test=A --api=l0 --x=1", "--test=B --api=l0 --x=1"
    run = read(header + separated((bad, *["ERROR"] * 6), cells(good)))
    assert [each.name for each in run.entries] == [good, bad] and run.failures


@pytest.mark.parametrize(
    ("stated", "verdict"), [([], "inconclusive"), ([("Mpi*", True)], "slower")]
)
def test_the_direction_of_a_percentage_must_be_stated(read, stated, verdict):
    sides = ([read(separated(TITLES, cells("MpiOverlap(api=l0)", v, "[%]")))] for v in (90, 45))
    assert verdicts(compare_runs(*sides, Policy(higher_is_better=stated))) == [verdict]


def test_the_banners_device_must_be_the_same(read):
    def on(device, value, padding=""):
        return read(f"\tDevice: {device}{padding}\n{separated(TITLES, cells(A, value))}")

    base, head = on("Intel(R) Arc(TM) B580", 2), on("Intel(R) Max 1100", 8)
    assert verdicts(compare_runs([base], [head], Policy())) == ["not-comparable"]
    assert verdicts(compare_runs([base], [head], Policy(same_machine=True))) == ["slower"]
    assert on("Intel(R) Max 1100", 4, ",,,,,,,").system == head.system
    unnamed = read(separated(TITLES, cells(A)))
    assert verdicts(compare_runs([unnamed], [head], Policy())) == ["slower"]


def test_a_folder_gives_printed_output_but_not_a_log_of_its_own_csv(tmp_path):
    (tmp_path / "a.csv").write_text(separated(TITLES, cells(A)))
    (tmp_path / "a.log").write_text("starting\n" + separated(TITLES, cells(A)))
    (tmp_path / "b.txt").write_text(aligned(TITLES, cells(B)))
    (tmp_path / "notes.txt").write_text("Measured after lunch.\n")
    assert [row.name for run in read_shards(tmp_path) for row in run.rows] == [A, B]
