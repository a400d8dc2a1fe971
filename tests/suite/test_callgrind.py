import shutil

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.results import Measurement, metrics
from sycl_bench.suite.counting.callgrind import kept_path, take_counts
from sycl_bench.suite.counting.dump import parse_counts
from sycl_bench.suite.workers.passes import least_counts
from tests.support import DIRECT, HANDLER, ONE_PAIR, cli, rows, run

DUMP = """\
ob=/x/libsycl.so.9
fn=sycl::_V1::handler::finalize()
0x1a0 0 1000
cob=???
cfn=0x0000000005c7a520
calls=20 0x2b0 0
0x1a0 0 900
cob=???
cfn=0x0000000005c7a530
calls=10 0x2b0 0
0x1a0 0 88000
cob=/lib/libc.so.6
cfn=pthread_mutex_lock@@GLIBC_2.2.5
calls=10 0x2b0 0
0x1a0 0 200
cob=/x/libur_adapter_opencl.so.0
cfi=???
cfn=urEnqueueKernelLaunch
calls=10 0x2b0 0
0x1a0 0 504
ob=/x/libur_adapter_opencl.so.0
fn=urEnqueueKernelLaunch
0x1a0 0 496
fn=0x00000000000a1b20
0x1a0 0 4
ob=???
fn=0x0000000005c7a520
0x1a0 0 40
cob=/lib/libstdc++.so.6
cfn=operator new(unsigned long)
calls=20 0x2b0 0
0x1a0 0 860
fn=0x0000000005c7a530
cob=/x/libOpenCL.so.1
cfn=clEnqueueNDRangeKernel
calls=10 0x2b0 0
0x1a0 0 88000
ob=/cache/builds/kernel-1/module.so
fn=loop
0x1a0 0 70
ob=/x/libintelocl.so
fn=Enqueue
0x1a0 0 8000
cob=/lib/libc.so.6
cfn=malloc
calls=500 0x2b0 0
0x1a0 0 99999
ob=/lib/libc.so.6
fn=malloc
0x1a0 3 260
"""


def test_self_costs_are_split_by_owner_and_calls_are_followed_through_stubs():
    counts = parse_counts(DUMP, submissions=10)
    assert {metric.name: each.value for metric, each in counts.items()} == {
        "instructions": 157,
        "runtime": 150,
        "headers": 7,
        "driver": 800,
        "libc": 30,
        "runtime_libc": 110,
        "allocations": 2,
        "locks": 1,
        "syscalls": 0,
        "atomics": 0,
    }


def test_every_instruction_and_every_call_into_libc_is_given_by_function():
    counts = parse_counts(DUMP, submissions=10)
    assert counts[metrics.INSTRUCTIONS].parts == {
        "handler::finalize": 100,
        "urEnqueueKernelLaunch": 49.6,
        "no_symbol:libur_adapter_opencl": 0.4,
        "loop": 7,
    }
    assert counts[metrics.INSTRUCTIONS].calls == {
        ("handler::finalize", "urEnqueueKernelLaunch"): 50.4
    }
    assert counts[metrics.ALLOCATIONS].parts == {"handler::finalize": 2}
    assert counts[metrics.LOCKS].parts == {"handler::finalize": 1}
    assert counts[metrics.RUNTIME_LIBC].calls == {
        ("handler::finalize", "operator new"): 90,
        ("handler::finalize", "pthread_mutex_lock"): 20,
    }


KERNEL_ENTRIES = """\
ob=/x/libsycl.so.9
fn=submit
0x10 0 30 30
0x14 0 10
0x14 0 0 0 20 7
cob=/lib/libc.so.6
cfn=getppid
calls=20 0x2b0 0
0x18 0 60 0 20 3
""" + "".join(
    f"cob={library}\ncfn={function}\ncalls=10 0x2b0 0\n0x1c 0 900 10 10 5\n"
    for library, function in (
        ("/x/libOpenCL.so.1", "clEnqueueNDRangeKernel"),
        ("/lib/libc.so.6", "pthread_mutex_lock@@GLIBC_2.2.5"),
        ("/lib/libc.so.6", "pthread_cond_signal@@GLIBC_2.3.2"),
        ("/lib/libc.so.6", "free"),
        ("/lib/libstdc++.so.6", "std::chrono::_V2::steady_clock::now()"),
    )
)


def test_system_calls_and_atomics_are_the_runtimes_own_and_no_waits():
    counts = parse_counts(KERNEL_ENTRIES, submissions=10)
    assert counts[metrics.SYSCALLS].parts == {"submit": 3}
    assert counts[metrics.ATOMICS].parts == {"submit": 3}
    assert counts[metrics.RUNTIME].value == 4


def test_a_stray_system_call_is_not_multiplied_by_the_runs_of_its_instruction():
    stray = KERNEL_ENTRIES.replace("0x14 0 10\n", "0x12 0 400\n0x12 0 0 0 1 203\n0x14 0 10\n")
    assert stray != KERNEL_ENTRIES
    assert parse_counts(stray, submissions=10)[metrics.SYSCALLS].value == 3


def test_each_threads_dump_is_counted_and_kept_under_the_rows_name(tmp_path):
    for thread in (1, 2):
        (tmp_path / f"callgrind.out.1-0{thread}").write_text(f"{DUMP}totals: 1\n")
    (kept := tmp_path / "kept").mkdir()
    counts = take_counts(tmp_path, 10, kept_path(kept, "threads[threads=2]"))
    assert counts[metrics.RUNTIME].value == 300
    names = ["callgrind.out.threads.threads=2", "callgrind.out.threads.threads=2-2"]
    assert sorted(each.name for each in kept.iterdir()) == names


def test_rows_with_any_names_are_kept_apart_and_inside_the_folder(tmp_path):
    names = ["a[p=../x]", "a[p=.. x]", "b" * 300 + "1", "b" * 300 + "2"]
    paths = {kept_path(tmp_path, name) for name in names}
    assert len(paths) == len(names)
    assert all(path.parent == tmp_path and len(path.name) < 250 for path in paths)


def test_keeping_callgrinds_files_is_refused_for_a_timed_run(tmp_path):
    done = cli("run", "--keep-callgrind", tmp_path / "kept", status=2)
    assert "needs --metric instructions" in done.stderr
    assert not (tmp_path / "kept").exists()


def test_a_dump_with_other_columns_is_refused():
    with pytest.raises(UsageError, match="'events: Ir Dr' in place of"):
        parse_counts(f"events: Ir Dr\n{DUMP}", submissions=10)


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
    assert handler["counts"]["allocation_callers"] == {"handler::StoreLambda": 1}
    for total, key in (("runtime", "functions"), ("headers", "header_functions")):
        assert sum(direct["counts"][key].values()) == pytest.approx(direct["counts"][total])
    assert "detail::submit_kernel_direct" in direct["counts"]["header_functions"]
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
