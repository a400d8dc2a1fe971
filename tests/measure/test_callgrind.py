import shutil

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.measure.callgrind import parse_counts
from sycl_bench.measure.recorder import least_counts
from sycl_bench.model import Measurement, metrics
from tests.support import DIRECT, HANDLER, ONE_PAIR, cli, rows, run

DUMP = """\
ob=/x/libsycl.so.9
fn=sycl::_V1::handler::finalize()
0 1000
cob=???
cfn=0x0000000005c7a520
calls=20 0
0 900
cob=???
cfn=0x0000000005c7a530
calls=10 0
0 88000
cob=/lib/libc.so.6
cfn=pthread_mutex_lock@@GLIBC_2.2.5
calls=10 0
0 200
ob=/x/libur_adapter_opencl.so.0
fn=urEnqueueKernelLaunch
0 500
ob=???
fn=0x0000000005c7a520
0 40
cob=/lib/libstdc++.so.6
cfn=operator new(unsigned long)
calls=20 0
0 860
fn=0x0000000005c7a530
cob=/x/libOpenCL.so.1
cfn=clEnqueueNDRangeKernel
calls=10 0
0 88000
ob=/cache/builds/kernel-1/module.so
fn=loop
0 70
ob=/x/libintelocl.so
fn=Enqueue
0 8000
cob=/lib/libc.so.6
cfn=malloc
calls=500 0
0 99999
ob=/lib/libc.so.6
fn=malloc
3 260
"""


def test_self_costs_are_split_by_owner_and_calls_are_followed_through_stubs():
    counts = parse_counts(DUMP.splitlines(), submissions=10)
    assert {metric.name: each.value for metric, each in counts.items()} == {
        "instructions": 157,
        "runtime": 150,
        "headers": 7,
        "driver": 800,
        "libc": 30,
        "runtime_libc": 110,
        "allocations": 2,
        "locks": 1,
    }
    functions = {"handler::finalize": 100, "urEnqueueKernelLaunch": 50, "loop": 7}
    assert counts[metrics.INSTRUCTIONS].parts == functions


def test_a_dump_with_other_columns_is_refused():
    with pytest.raises(UsageError, match="positions: instr line"):
        parse_counts(["positions: instr line", *DUMP.splitlines()], submissions=10)


@pytest.mark.device
@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_the_real_runtime_spends_the_known_instructions(tmp_path):
    others = ("--case=memcpy", "--case=threads", "--param=threads=2", "--param=queues=each")
    # These would add columns to the dump, and count nothing.
    meddling = {"VALGRIND_OPTS": "--dump-instr=yes --collect-atstart=no"}
    found = rows(run(tmp_path, *ONE_PAIR, *others, "--metric=instructions", variables=meddling))
    direct, handler = found[DIRECT]["extra_info"], found[HANDLER]["extra_info"]
    assert direct["instructions"] == pytest.approx(1353, rel=0.02)
    assert handler["instructions"] == pytest.approx(1738, rel=0.02)
    assert handler["counts"]["allocations"] - direct["counts"]["allocations"] == 1
    assert direct["counts"]["locks"] == 2
    copy = found["memcpy[no_handler=on,in_order=on,events=off]"]["extra_info"]
    assert copy["instructions"] == pytest.approx(1145, rel=0.02)
    threaded = found["threads[no_handler=on,in_order=on,events=off,threads=2,queues=each]"]
    assert threaded["extra_info"]["instructions"] == pytest.approx(1353, rel=0.02)


def test_of_several_counts_each_metric_keeps_its_own_least():
    def counts(runtime, libc):
        figures = dict.fromkeys(metrics.COUNTS, 10) | {metrics.RUNTIME: runtime, metrics.LIBC: libc}
        return {metric: Measurement(value) for metric, value in figures.items()}

    least = least_counts(counts(5720, 3200), counts(5723, 2280))
    assert (least[metrics.INSTRUCTIONS].value, least[metrics.LIBC].value) == (5730, 2280)


@pytest.mark.device
@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_the_count_of_host_tasks_does_not_depend_on_how_many_have_finished(tmp_path):
    alone = ("--case=host-task", "--param=work=alone", "--flag=in_order=on,events=off")
    (row,) = run(tmp_path, *alone, "--metric=instructions")["benchmarks"]
    assert row["extra_info"]["counts"]["locks"] == pytest.approx(7, abs=0.1)  # 12 if all have


def test_without_valgrind_the_remedy_is_named():
    done = cli("run", "--metric=instructions", variables={"PATH": ""}, status=2)
    assert "apt install valgrind" in done.stderr
