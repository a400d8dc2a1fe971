import tempfile

import pytest

from sycl_bench.results import PLAIN_HANDLER
from sycl_bench.suite.cases.catalogue import CATALOGUE
from sycl_bench.suite.cases.selection import Selection, expand
from sycl_bench.suite.options import Options
from sycl_bench.suite.workers import testbed
from sycl_bench.suite.workers.pool import Pool
from tests.support import ONE_PAIR, run


def cases(name, flags=PLAIN_HANDLER):
    return expand([Selection(CATALOGUE[name], flags)]).rows


def test_the_floor_shares_the_kernels_worker_and_each_graph_stage_has_its_own():
    assert len({case.worker_name for case in cases("floor", {}) + cases("kernel", {})}) == 1
    assert len({case.worker_name for case in cases("graph", {})}) == 4


@pytest.mark.device
@pytest.mark.parametrize(
    ("name", "variables", "shared"),
    [
        ("kernel", {}, True),
        ("kernel", {"SYCL_CACHE_PERSISTENT": "0"}, False),
        ("cold", {}, False),
        ("cold", {"SYCL_CACHE_PERSISTENT": "1"}, False),
    ],
)
def test_workers_share_compiled_kernels_unless_cold_or_told_not_to(
    tmp_path, monkeypatch, name, variables, shared
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("SYCL_CACHE_DIR", str(tmp_path / "users-own"))
    (case,) = cases(name)
    chosen = testbed.Testbed(Options(variables=variables), [case], print)
    with Pool(chosen) as pool:
        pool.play(case)
    assert any(tmp_path.rglob("*.bin")) is shared


@pytest.mark.device
def test_a_run_leaves_no_temporary_files(tmp_path):
    (tmp_path / "temporary").mkdir()
    run(tmp_path, *ONE_PAIR, variables={"TMPDIR": str(tmp_path / "temporary")})
    assert not any((tmp_path / "temporary").iterdir())
