from collections import defaultdict
from random import Random

from sycl_bench.results import ROUTE_FLAGS
from sycl_bench.suite.cases.selection import expand, select
from sycl_bench.suite.cases.settings import Config
from sycl_bench.suite.workers.generations import SideRow, turn_order


def order(seed):
    groups = defaultdict(list)
    for case in expand(select(Config(), (), {}, ())).rows:
        groups[case.id.without(ROUTE_FLAGS)].append(SideRow(None, case))
    return [case for _, case in turn_order(list(groups.values()), Random(seed))]


def test_the_seed_alone_decides_the_order():
    names = [tuple(case.name for case in order(seed)) for seed in (1, 1, 2)]
    assert names[0] == names[1] != names[2]
    assert len(set(names[0])) == 14


def test_each_floor_takes_its_turn_amid_the_rows_of_its_queue_order():
    cases = order(3)
    for half in (cases[:7], cases[7:]):
        assert half[3].case.name == "floor"
        assert len({case.params["in_order"] for case in half}) == 1
        assert len({case.params["events"] for case in half[:3]}) == 1
