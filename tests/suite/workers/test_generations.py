import os
import re
from pathlib import Path
from random import Random

import pytest

from sycl_bench.results import PLAIN_HANDLER, Status
from sycl_bench.results.driver import STUB
from sycl_bench.runtime import cpus
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.cases.catalogue import CATALOGUE
from sycl_bench.suite.cases.selection import Selection, expand
from sycl_bench.suite.options import Options
from sycl_bench.suite.protocol import Fault, Turn
from sycl_bench.suite.workers.generations import GenerationPlan, SideRow, play_all
from sycl_bench.suite.workers.pool import Pool
from sycl_bench.suite.workers.process import WorkerProcess
from sycl_bench.suite.workers.side import WorkerSide

pytestmark = pytest.mark.device


@pytest.fixture
def turns(monkeypatch):
    """For each turn: its worker's process, that one's CPUs, and the parent's."""
    seen, exchange = [], WorkerProcess.exchange

    def watched(worker, request, seconds):
        if isinstance(request, Turn):
            process = worker._process
            seen.append((process, os.sched_getaffinity(process.pid), os.sched_getaffinity(0)))
        return exchange(worker, request, seconds)

    monkeypatch.setattr(WorkerProcess, "exchange", watched)
    return seen


def test_every_pair_has_fresh_workers_on_the_parents_cpu_and_none_is_left(turns):
    (row,) = expand([Selection(CATALOGUE["kernel"], PLAIN_HANDLER)]).rows
    options = Options(device="level_zero:gpu", driver=STUB)
    sides = [WorkerSide(options, [row], Progress(quiet=True)) for _ in range(2)]
    allowed = os.sched_getaffinity(0)
    play_all([GenerationPlan([[SideRow(side, row) for side in sides]], rounds=2)] * 8, Random(0))

    assert len(turns) == 32 and len({process for process, _, _ in turns}) == 16
    assert all(len(workers) == 1 and workers == parents for _, workers, parents in turns)
    assert len({min(workers) for _, workers, _ in turns}) == len(cpus.for_measuring())
    assert all(process.poll() is not None for process, _, _ in turns)
    assert os.sched_getaffinity(0) == allowed
    assert [len(process) for process in sides[0].run().rows[0].samples()] == [2] * 8


@pytest.mark.parametrize("case", ["kernel", "dpctl"])
def test_a_timed_worker_runs_its_own_copy_of_the_runtimes_code(monkeypatch, case):
    copied_kilobytes, exchange = [], WorkerProcess.exchange

    def watched(worker, request, seconds):
        if isinstance(request, Turn):
            maps = Path(f"/proc/{worker._process.pid}/smaps").read_text()
            found = re.search(r"r-xp .*/libsycl\.so(?s:.*?)Anonymous: +(\d+)", maps)
            copied_kilobytes.append(int(found[1]))
        return exchange(worker, request, seconds)

    monkeypatch.setattr(WorkerProcess, "exchange", watched)
    row = expand([Selection(CATALOGUE[case])]).rows[0]
    side = WorkerSide(Options(), [row], Progress(quiet=True))
    play_all([GenerationPlan([[SideRow(side, row)]], rounds=1)], Random(0))
    assert copied_kilobytes[0] > 500 and not side.testbed.shares_code


def test_a_row_that_fails_on_another_core_while_it_is_prepared_spares_the_others(monkeypatch):
    flags = {name: value for name, value in PLAIN_HANDLER.items() if name != "in_order"}
    first, second = expand([Selection(CATALOGUE["kernel"], flags)]).rows
    side = WorkerSide(
        Options(device="level_zero:gpu", driver=STUB), [first, second], Progress(quiet=True)
    )
    prepare_ahead = Pool.prepare_ahead

    def crash(_row):
        raise Fault(Status.CRASHED, "planted")

    def then_one_fails(pool, rows):
        prepare_ahead(pool, rows)
        side.attempt(rows[0], crash)

    monkeypatch.setattr(Pool, "prepare_ahead", then_one_fails)
    play_all([GenerationPlan([[SideRow(side, first)], [SideRow(side, second)]], 1)], Random(0))
    assert len(side.run().rows) == len(side.run().failures) == 1
