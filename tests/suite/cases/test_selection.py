import pytest

from sycl_bench.errors import UsageError
from sycl_bench.results import FLAGS, ROUTE_FLAGS
from sycl_bench.suite.cases.config import load_config
from sycl_bench.suite.cases.flags import given_flags
from sycl_bench.suite.cases.selection import expand, select, shard
from sycl_bench.suite.cases.settings import Config
from sycl_bench.suite.tuner.space import search_space
from tests.support import DIRECT, ROOT, cli


def cases(names=(), flags=(), params=(), config=None):
    return expand(select(config or Config(), names, given_flags(flags, "--flag"), params)).rows


def config(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "quick.toml"
    path.write_bytes(text.encode(encoding))
    return load_config(path)


def test_the_default_is_twelve_kernel_rows_and_two_floors():
    chosen = cases()
    assert [case.case.name for case in chosen] == ["floor"] * 2 + ["kernel"] * 12
    assert all(set(FLAGS) < set(case.params) for case in chosen)
    assert chosen[2].name == DIRECT


def test_the_default_config_lists_the_default_cases():
    listed = cases(config=load_config(ROOT / "configs/default.toml"))
    assert [case.name for case in listed] == [case.name for case in cases()]


@pytest.mark.parametrize("path", sorted(ROOT.glob("*/*.toml")), ids=lambda path: path.name)
def test_every_shipped_config_has_rows(path):
    assert cases(config=load_config(path))


def test_the_full_config_has_every_case():
    full = load_config(ROOT / "configs/full.toml")
    assert {case.case.name for case in cases(config=full)} == set(full.catalogue)


def test_the_command_line_beats_the_environment_which_beats_the_config(tmp_path, monkeypatch):
    given = config(tmp_path, '[flags]\nin_order = "on"\nevents = true\nno_handler = "on"')
    monkeypatch.setenv("SYCL_BENCH_FLAGS", "in_order=off, events=off")
    (case,) = cases(["kernel"], ["events=on"], config=given)
    assert [case.params[flag] for flag in FLAGS] == [True, True, False, True]


def test_a_name_shows_only_axes_that_left_their_default():
    names = [case.name for case in cases(["floor"], ["in_order=on"], ["batch=25,7"])]
    assert names == ["floor[in_order=on]", "floor[in_order=on,batch=7]"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--flag=no_handlr=on"], "did you mean no_handler?"),
        (["--flag=events=maybe"], "must be on or off"),
        (["--flag=events"], "NAME=on or NAME=off"),
        (["--case=kernal"], "did you mean kernel?"),
        (["--param=bach=1"], "did you mean batch?"),
        (["--param=in_order=on"], "use --flag"),
        (["--param=spelling=nd_rnage"], "did you mean nd_range?"),
        (["--param=arguments=81"], "from 1 to 80"),
        (["--case=blocked", "--param=depth=100000"], "from 2 to 4,096"),
        (["--case=memcpy", "--param=bytes=1048576", "--param=batch=1000"], "over the cap"),
        (["--flag=no_handler=on", "--flag=scheduler_bypass=off"], "does not exist"),
        (["--shard=3/2"], "K from 1 to N"),
        (["--shard=1/20000"], "up to 10,000"),
        (["--timeout=nan"], "above 0"),
        (["--config=absent.toml"], "absent.toml: No such file"),
        (["-o", "absent/run.json"], "there is no folder absent"),
    ],
)
def test_bad_usage_is_refused_before_measuring(arguments, said):
    done = cli("run", *arguments, status=2)
    assert said in done.stderr
    assert "Observing" not in done.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[flags]\nno_handlr = "on"', "flags.no_handlr: unknown flag; did you mean no_handler?"),
        ("procesess = 3", "procesess: unknown key; did you mean processes?"),
        ('[[cases]]\ncaes = "kernel"', "cases[1].caes: unknown key; did you mean case?"),
        ('[[cases]]\ncase = "kernel"\nparams = { bach = 1 }', "did you mean batch?"),
        ('[[cases]]\ncase = "kernel"\nparams = { batch = [] }', "at least one value"),
        ("[kernels.add]\nspriv = 1", "kernels.add.spriv: unknown key; did you mean spirv?"),
        ("threshold = nan", "threshold: input should be"),
        ("[[cases]", "not valid TOML"),
        ("", "it sets nothing"),
    ],
)
def test_a_bad_config_names_the_file_and_the_key(tmp_path, text, said):
    with pytest.raises(UsageError, match=r"quick\.toml") as error:
        config(tmp_path, text)
    assert said in str(error.value)


def test_a_configs_text_is_escaped_in_an_error(tmp_path):
    with pytest.raises(UsageError) as error:
        config(tmp_path, '[[cases]]\ncase = "a\\u001b[2J\\nb"')
    assert str(error.value).isprintable() and "a\\x1b[2J\\nb" in str(error.value)


def test_rows_that_are_ruled_out_count_toward_the_cap():
    every = ",".join(map(str, range(1, 1001)))
    with pytest.raises(UsageError, match="more than 2,000 rows"):
        flags = ["no_handler=on,scheduler_bypass=off"]
        cases(["kernel"], flags, [f"batch={every}", f"duration={every}"])


def test_a_configs_kernel_file_has_a_size_cap(tmp_path):
    with pytest.raises(UsageError, match="64 MiB"):
        config(tmp_path, '[kernels.k]\nspirv = "/dev/zero"\nglobal_size = [1]\nlocal_size = [1]')


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = '[[cases]]\r\ncase = "floor"\r\nparams = { batch = 7 }\r\n'
    names = [case.name for case in cases(config=config(tmp_path, text, encoding))]
    assert names == ["floor[in_order=on,batch=7]", "floor[in_order=off,batch=7]"]


def test_list_says_why_a_row_or_a_flag_is_absent():
    text = " ".join(cli("list").stdout.split())
    assert DIRECT in text
    assert "does not exist for an independent kernel" in text
    assert "events does not apply: raw OpenCL" in text


@pytest.mark.parametrize("total", [1, 2, 3])
def test_shards_part_the_rows_but_keep_routes_and_the_floor_together(total):
    whole = cases()
    parts = [shard(whole, index, total) for index in range(1, total + 1)]
    kernels = [[case for case in part if case.case.name == "kernel"] for part in parts]
    assert sorted(case.name for part in kernels for case in part) == sorted(
        case.name for case in whole[2:]
    )
    assert all(len(part) - len(own) == 2 for part, own in zip(parts, kernels, strict=True))
    assert sum(len({case.id.without(ROUTE_FLAGS) for case in part}) for part in kernels) == 4


def test_tuning_candidates_all_do_the_same_work():
    space = search_space(select(Config(), ["pipeline"], {}, []))
    assert len(space.candidates) == 48
    assert {case.params["chunk_kib"] * case.params["chunks"] for case in space.candidates} == {2048}
    assert space.plain[0].name == "pipeline[no_handler=off,in_order=on,schedule=serial,clusters=1]"


@pytest.mark.parametrize(
    ("name", "params"),
    [("kernel", ["duration=0,5"]), ("pipeline", ["chunks=2,3", "chunk_kib=64"])],
)
def test_tune_refuses_to_rank_different_work(name, params):
    with pytest.raises(UsageError, match="different amounts of work"):
        search_space(select(Config(), [name], {}, params))


@pytest.mark.parametrize("param", ["chunks=256", "chunk_kib=8192", "clusters=2"])
def test_a_fixed_axis_still_leaves_candidates_and_a_plain_handler(param):
    space = search_space(select(Config(), ["pipeline"], {}, [param]))
    assert space.candidates
    assert space.plain[0].params["no_handler"] is False
