import shutil

import pytest

from sycl_bench.measure.callgrind import parse_counts
from tests.support import DIRECT, HANDLER, ONE_PAIR, cli, rows, run

DUMP = """\
ob=/x/libsycl.so.9
fn=sycl::_V1::handler::finalize()
0 1000
cob=???
cfn=0x0000000005c7a520
calls=20 0
0 99999
cfn=pthread_mutex_lock@@GLIBC_2.2.5
calls=10 0
0 99999
ob=/x/libur_adapter_opencl.so.0
fn=urEnqueueKernelLaunch
0 500
ob=???
fn=0x0000000005c7a520
0 40
cfn=operator new(unsigned long)
calls=20 0
0 99999
ob=/cache/builds/kernel-1/module.so
fn=loop
0 70
ob=/x/libintelocl.so
fn=Enqueue
0 8000
cfn=malloc
calls=500 0
0 99999
ob=/lib/libc.so.6
fn=malloc
3 260
"""


def test_self_costs_are_split_by_owner_and_calls_are_followed_through_stubs():
    counts = parse_counts(DUMP.splitlines(), submissions=10)
    assert (counts.runtime, counts.headers, counts.driver, counts.libc) == (150, 7, 800, 30)
    assert (counts.allocations, counts.locks) == (2, 1)
    assert counts.functions == {"handler::finalize": 100, "urEnqueueKernelLaunch": 50}


@pytest.mark.device
@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_the_real_runtime_spends_the_known_instructions(tmp_path):
    others = ("--case=memcpy", "--case=threads", "--param=threads=2", "--param=queues=each")
    found = rows(run(tmp_path, *ONE_PAIR, *others, "--metric=instructions"))
    direct, handler = found[DIRECT]["extra_info"], found[HANDLER]["extra_info"]
    assert direct["instructions"] == pytest.approx(1353, rel=0.02)
    assert handler["instructions"] == pytest.approx(1738, rel=0.02)
    assert handler["counts"]["allocations"] - direct["counts"]["allocations"] == 1
    assert direct["counts"]["locks"] == 2
    copy = found["memcpy[no_handler=on,in_order=on,events=off]"]["extra_info"]
    assert copy["instructions"] == pytest.approx(1145, rel=0.02)
    threaded = found["threads[no_handler=on,in_order=on,events=off,threads=2,queues=each]"]
    assert threaded["extra_info"]["instructions"] == pytest.approx(1353, rel=0.02)


def test_without_valgrind_the_remedy_is_named():
    done = cli("run", "--metric=instructions", variables={"PATH": ""}, status=2)
    assert "apt install valgrind" in done.stderr
