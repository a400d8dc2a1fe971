"""Small files that once gave a wrong answer, each saved again in the ways that people do."""

import csv
import io
from datetime import UTC, datetime
from pathlib import Path

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.results.formats.reader import read_shards
from tests.saved_runs import told

INPUTS = Path(__file__).parents[2] / "data" / "other_tools"
FORMS = [
    (None, "\n", "utf-8"),
    (";", "\r\n", "utf-8-sig"),
    ("\t", "\r\n", "utf-16"),
    ("|", "\r", "cp1252"),
    (";", "\n", "utf-16-be"),
]


def resaved(path, separator, line_end):
    text = path.read_text()
    if path.suffix == ".csv" and separator:
        cells = csv.reader(text.splitlines(), delimiter=text[len("TestCase")])
        stream = io.StringIO()
        csv.writer(stream, delimiter=separator, lineterminator="\n").writerows(cells)
        text = stream.getvalue()
    return text.replace("\n", line_end)


@pytest.fixture(params=FORMS, ids=repr)
def read(request, tmp_path):
    separator, line_end, encoding = request.param

    def read(name):
        source = INPUTS / name
        for path in source.iterdir() if source.is_dir() else [source]:
            copy = tmp_path / path.relative_to(INPUTS)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(resaved(path, separator, line_end).encode(encoding))
        return read_shards(tmp_path / name)

    return read


@pytest.fixture
def gate(read):
    def gate(folder, base, head, **policy):
        sides = read(f"{folder}/{base}"), read(f"{folder}/{head}")
        return told(compare_runs(*sides, Policy(**policy)))

    return gate


def found(outcome):
    return {each.name: (each.verdict, round(each.ratio, 3)) for each in outcome.comparisons}


def test_half_the_gflops_is_slower(gate):
    assert found(gate("gflops", "base.csv", "head.csv")) == {"MultiplyAdd(api=l0)": ("slower", 0.5)}


def test_google_benchmarks_of_one_name_are_two_rows(gate):
    rows = found(gate("google-twins", "base.json", "head.json"))
    assert rows == {"BM_Fill": ("slower", 10), "BM_Fill #2": ("same", 1)}


def test_tests_of_one_name_in_two_shards_are_two_rows(gate):
    rows = found(gate("pytest-twin-shards", "base", "head"))
    assert rows == {"test_a.py::test_launch": ("slower", 2), "test_b.py::test_launch": ("same", 1)}


def test_a_test_pairs_whether_or_not_its_namesake_is_there(gate):
    outcome = gate("pytest-twin-shards", "base/a.json", "head")
    assert [(each.name, each.verdict) for each in outcome.comparisons] == [
        ("test_a.py::test_launch", "slower"),
        ("test_b.py::test_launch", "new"),
    ]


def test_google_reruns_are_pooled(gate):
    (row,) = gate("google-reruns", "base", "head").comparisons
    assert (row.base, row.head) == pytest.approx((100e-9, 150e-9))
    assert row.verdict in ("slower", "inconclusive")


def test_decimal_commas_beside_a_spread_with_a_point_are_decimals(gate):
    (row,) = gate("decimal-comma", "base.csv", "run.csv").comparisons
    assert row.ratio == 1 and "read as the decimal mark" in row.reason


def test_instructions_are_held_to_their_own_threshold(gate):
    (row,) = gate("intel-instr", "base.json", "head.json").comparisons
    assert (row.verdict, row.threshold_percent) == ("slower", 0.5)


def test_two_processors_compare_only_if_declared_alike(gate):
    sides = "other-machine", "base.json", "head.json"
    assert found(gate(*sides)) == {"test_launch": ("not-comparable", 2.5)}
    assert found(gate(*sides, same_machine=True)) == {"test_launch": ("slower", 2.5)}


def test_a_release_against_a_debug_build_gets_a_note(gate):
    notes = gate("build-type", "base.json", "head.json").notes
    assert "The build type differs: release in base, debug in head." in notes


def test_a_slash_date_is_a_date(read):
    (run,) = read("google-slash-date")
    assert run.date == datetime(2015, 3, 17, 18, 40, 25, tzinfo=UTC)


def test_a_status_with_a_cause_is_a_skipped_row(read):
    (run,) = read("status-api")
    assert (len(run.rows), [each.message for each in run.skipped]) == (1, ["NO_SUPPORT (API)"])


def test_figures_with_no_unit_are_refused_with_the_remedy(gate):
    with pytest.raises(UsageError, match=r"line 2: the row has no \[unit\]; .*`Median \[us\]`"):
        gate("median-only", "base.csv", "head.csv")


@pytest.mark.parametrize(
    ("folder", "file"), [("added-column", "run.csv"), ("pytest-data-text", "run.json")]
)
def test_what_no_verdict_uses_refuses_no_file(gate, folder, file):
    assert list(found(gate(folder, file, file)).values()) == [("same", 1)]
