"""A config's `[loops.NAME]`, from its rows to the real runtime."""

import json
import shutil
import tomllib

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.suite.cases.config import load_config
from sycl_bench.suite.cases.selection import expand, select
from tests.support import ICPX, ROOT, cli, comparisons, failures, needs_icpx, route, rows, run
from tools import plants
from tools.command import LEVEL_ZERO_STUB

device = pytest.mark.device
EXAMPLE = ROOT / "examples/launch.toml"
LOOP = ROOT / "tests/suite/cases/loop.cpp"


def config(folder, table="", code=None):
    """Without `code` its source is loop.cpp, so that the tests share one build."""
    source = LOOP if code is None else folder / "mine.cpp"
    if code is not None:
        source.write_text(code)
    (folder / "mine.toml").write_text(f"[loops.mine]\nsource = '{source}'\n{table}")
    return folder / "mine.toml"


def names(path, *params):
    return [row.name for row in expand(select(load_config(path), (), {}, params)).rows]


def test_a_loop_follows_the_flags_that_it_names_unless_its_table_lists_them(tmp_path):
    assert names(config(tmp_path, code="")) == ["mine[in_order=on]", "mine[in_order=off]"]
    assert len(names(config(tmp_path, code='context.flag("events")'))) == 4
    listed = config(tmp_path, 'flags = ["no_handler"]', code='context.flag("events")')
    assert names(listed) == ["mine[no_handler=on]", "mine[no_handler=off]"]


def test_params_are_axes_that_take_any_value_of_their_kind(tmp_path):
    path = config(
        tmp_path, "flags = []\nparams = { n = [1, 2], x = 0.5, way = 'a', batch = 5 }", ""
    )
    assert names(path) == ["mine[n=1]", "mine[n=2]"]
    assert names(path, "n=-7", "x=2", "way=b", "batch=9") == ["mine[batch=9,n=-7,x=2.0,way=b]"]
    for wrong in ("n=1.5", "x=nan", "way=a]", "batch=0"):
        with pytest.raises(UsageError, match="must be"):
            names(path, wrong)


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("params = { events = true }", "is none of"),
        ("params = { n = [1, 'a'] }", "all of one kind"),
        ("params = { n = [] }", "at least one value"),
        ("flags = ['event']", "did you mean events"),
        ("param = {}", "did you mean params"),
        ("[loops.kernel]\nsource = 'mine.cpp'", "another case has that name"),
        ("[loops.'a b']\nsource = 'mine.cpp'", "a name holds only"),
        ("[loops.other]\nsource = 'gone.cpp'", "gone.cpp: No such file"),
    ],
)
def test_a_mistake_in_the_table_is_named(tmp_path, table, said):
    with pytest.raises(UsageError, match=said):
        load_config(config(tmp_path, table, ""))


@device
def test_the_example_is_short_direct_and_notices_launches_that_never_ran(tmp_path):
    assert len(EXAMPLE.with_suffix(".cpp").read_text().splitlines()) <= 10
    for driver in ((), LEVEL_ZERO_STUB):
        found = rows(run(tmp_path, "--config", EXAMPLE, *driver))
        assert [route(row) for row in found.values()] == [(False, False)] * 2
        assert "unverified" not in found["launch[in_order=on]"]["extra_info"]
    (tmp_path / "run.json").unlink()
    planted = plants.in_driver("drop")
    dropped = run(tmp_path, "--config", EXAMPLE, "--flag=in_order=on", variables=planted, status=1)
    assert failures(dropped) == {"launch[in_order=on]": "wrong-result"}


@device
@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_the_example_makes_the_runtime_do_what_the_built_in_row_does(tmp_path):
    both = ("--case=launch", "--case=kernel", "--flag=no_handler=on,in_order=on,events=off")
    document = run(tmp_path, "--config", EXAMPLE, *both, "--metric=instructions", *LEVEL_ZERO_STUB)
    own, built_in = (row["extra_info"]["counts"] for row in document["benchmarks"])
    assert own["runtime"] + own["headers"] == pytest.approx(
        built_in["runtime"] + built_in["headers"], rel=0.02
    )


@device
def test_a_loop_is_held_to_its_check_and_one_without_is_marked(tmp_path):
    path = config(tmp_path, "params = { check = ['right', 'wrong', 'none'], launches = 1 }")
    saved = ("--processes=1", "--rounds=2", "-o", tmp_path / "run.json")
    done = cli("run", "--config", path, "--flag=in_order=on", *saved, *LEVEL_ZERO_STUB, status=1)
    assert "unverified: the loop has no check" in done.stdout
    document = json.loads((tmp_path / "run.json").read_text())
    assert {name.partition("check=")[2] for name in failures(document)} == {"wrong]"}
    for row in document["benchmarks"]:
        assert route(row) == (not row["params"]["no_handler"], False)
        assert row["extra_info"].get("unverified", False) == (row["params"]["check"] == "none")
        assert "figures" not in row["extra_info"]
    compared = comparisons(cli("compare", *[tmp_path / "run.json"] * 2, "--format=json"))
    marked = {name for name, row in compared.items() if "unverified" in row["reason_codes"]}
    assert len(marked) == 2 and all("check=none" in name for name in marked)


@device
@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("params = { check = 'none' }", "the param launches, which is not among"),
        ("params = { check = 'none', launches = -1 }", "launches is -1, which does not fit"),
        ("flags = []\nparams = { check = 'none', launches = 1 }", "the flag no_handler"),
    ],
)
def test_reading_what_the_table_does_not_give_is_a_usage_error(tmp_path, table, said):
    done = cli("run", "--config", config(tmp_path, table), *LEVEL_ZERO_STUB, status=2)
    assert said in done.stderr


@device
@pytest.mark.parametrize(
    ("code", "said"),
    [("\n\nint x = missing;\n", "mine.cpp:3:9: error:"), ("int x;", "has no SYCL_BENCH_CASE")],
)
def test_a_source_that_does_not_build_into_a_loop_is_a_usage_error(tmp_path, code, said):
    assert said in cli("run", "--config", config(tmp_path, code=code), status=2).stderr


@device
def test_two_versions_of_a_loop_meet_in_the_gate(tmp_path):
    head = config(tmp_path, "flags = ['no_handler']\nparams = { check = 'right', launches = 1 }")
    # The example launches directly whatever the flag says.
    base = tmp_path / "base.toml"
    base.write_text(head.read_text().replace(str(LOOP), str(EXAMPLE.with_suffix(".cpp"))))
    sides = ("--base-config", base, "--head-config", head, "--flag=no_handler=off")
    done = cli("gate", *sides, *LEVEL_ZERO_STUB, "--budget=1", status=1)
    assert "lost its direct path" in done.stdout and "identical" not in done.stdout
    assert "give both" in cli("gate", "--head-config", head, status=2).stderr


@device
def test_a_loop_is_tuned_and_its_winner_is_traced_from_another_folder(tmp_path):
    path = config(tmp_path, "params = { check = 'right', launches = [1, 8] }")
    (tmp_path / "out").mkdir()
    winner, trace = tmp_path / "out/winner.toml", tmp_path / "trace.json"
    cli("tune", "--config", path, "--flag=in_order=on", "-o", winner, *LEVEL_ZERO_STUB)
    assert tomllib.loads(winner.read_text())["cases"][0]["params"]["launches"] == 1
    assert (
        "25 submissions" in cli("trace", "--config", winner, "-o", trace, *LEVEL_ZERO_STUB).stdout
    )


@device
@pytest.mark.optional
@needs_icpx
def test_a_kernel_of_its_own_runs_with_a_sycl_compiler_and_is_refused_without(tmp_path):
    chosen = ("--config", ROOT / "examples/own_kernel.toml")
    assert "give --compiler" in cli("run", *chosen, status=2).stderr
    (row,) = run(tmp_path, *chosen, "--compiler", ICPX)["benchmarks"]
    assert "unverified" not in row["extra_info"]
