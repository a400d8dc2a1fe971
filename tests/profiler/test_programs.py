"""`profile` on real programs, held against known counts and the runtime's own graph dumps."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from sycl_bench.runtime.build.builder import FLAGS
from sycl_bench.runtime.find import default_runtime
from sycl_bench.runtime.install import resolve_runtime
from sycl_bench.suite.modules import COUNT_SPIRV
from tests.profiler.support import DIRECT, HANDLER, SCHEDULED, STUB, line_in, profile, route
from tests.support import COMMAND, ROOT, cli, execute

pytestmark = pytest.mark.device
SOURCE = Path(__file__).with_name("program.cpp")
SCRIPT = Path(__file__).with_name("arrays.py")
DUMPS = {"SYCL_PRINT_EXECUTION_GRAPH": "after_addCG"}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """The command of a scene. Built on 2026.0.0, a program also runs on the later runtimes."""
    folder = tmp_path_factory.mktemp("programs")

    @cache
    def built(release):
        runtime = resolve_runtime(release)
        headers = ["-isystem", runtime.include, "-idirafter", default_runtime().include]
        link = [f"-L{runtime.lib}", "-lsycl", "-o", folder / release]
        execute(["g++", *FLAGS, "-O0", "-g1", SOURCE, *headers, *link])
        return folder / release

    return lambda scene, count, release="2026.0.0": [built(release), COUNT_SPIRV, scene, count]


def line_named(name, source=SOURCE):
    return line_in(source, name)


def at(found, name):
    (site,) = (each for each in found.sites if each["line"] == line_named(name))
    return site["kind"], route(site), site["cause"], site["count"]


def scheduled(found):
    return sum(site["count"] for site in found.sites if site["route"]["scheduler"])


@pytest.mark.parametrize("release", [None, "2026.0.0", "2025.3.3"])
def test_threads_are_counted_exactly_by_line_and_the_program_is_unchanged(
    program, tmp_path, release
):
    command = program("threads", 10, release or "2026.0.0")
    options = [f"--runtime={release}"] if release else []
    found = profile(tmp_path, command, *options, variables=DUMPS, status=7)

    assert found.out == "caught\n120 kernels ran\n"
    assert [Path(each).parent for each in found.runtimes] == [resolve_runtime(release).lib]
    assert (found.submissions, found.threads, found.complete) == (200, 4, True)
    assert scheduled(found) == found.scheduled_commands == found.dumps == 80
    launch = (HANDLER, "command group") if release == "2025.3.3" else (DIRECT, None)
    assert at(found, "launch") == ("kernel", *launch, 40)
    assert at(found, "group") == ("kernel", HANDLER, "command group", 40)
    assert at(found, "copy") == ("copy", DIRECT, None, 40)
    assert at(found, "group copy") == ("copy", SCHEDULED, "no fast path", 40)
    assert at(found, "accessor") == ("kernel", SCHEDULED, "accessor", 40)
    assert [(each["line"], each["count"]) for each in found.waits if each["on"] == "queue"] == [
        (line_named("wait"), 4)
    ]
    assert {site["kernel"] for site in found.sites} == {"Group<2>", None}
    assert found.counts["allocations"] == 5
    compiling = max(found.sites, key=lambda site: site["first_seconds"])
    assert compiling["function"] == "launch" and compiling["first_count"] >= 1


def test_a_pending_host_task_is_named_and_an_unseen_cause_is_unknown(program, tmp_path):
    found = profile(tmp_path, program("causes", 3000), "--measure-costs")
    assert at(found, "host task") == ("host task", SCHEDULED, "host task", 1)
    assert at(found, "blocked") == ("kernel", (False, True), "pending host task", 3000)
    assert at(found, "other context") == ("kernel", (False, True), "unknown", 1)
    # The program never took the faster route, so this estimate comes from timing our own cases.
    (advice,) = found.advice
    assert advice["change"] == "out_of_order_queue" and advice["estimated_saving_seconds"] > 0
    assert "Savings are estimates" in found.summary and "own cases" in found.summary


CHILDREN = """
import ctypes, os, shlex, subprocess, sys
command = sys.argv[1:]
own = {**os.environ, "LD_PRELOAD": "libm.so.6"}
del own["SYCL_BENCH_PROFILE"]
subprocess.run(command)
subprocess.run(command, env=own)
os.waitpid(os.posix_spawn(command[0], command, own), 0)
subprocess.run(["env", "-u", "LD_PRELOAD", *command])
libc, encoded = ctypes.CDLL(None), list(map(os.fsencode, command))
if os.fork() == 0:
    variables = [os.fsencode(f"{name}={value}") for name, value in own.items()]
    libc.execle(encoded[0], *encoded, None, (ctypes.c_char_p * (len(own) + 1))(*variables))
os.wait()
del os.environ["LD_PRELOAD"]
os.system(shlex.join(command))
subprocess.run(["printenv", "LD_PRELOAD"], env=own)
"""


def test_forks_and_children_with_an_environment_of_their_own_are_followed(program, tmp_path):
    parent = [sys.executable, "-S", "-c", CHILDREN, *program("fork", 10)]
    found = profile(tmp_path, parent, STUB, f"--runtime={default_runtime().prefix}")
    assert at(found, "launch") == ("kernel", DIRECT, None, 180)
    assert (found.submissions, found.processes, found.complete) == (180, 12, True)
    assert found.out.endswith("libsycl_bench_profile.so:libm.so.6\n")
    assert "STUB driver" in found.summary


def test_allocations_queues_destructors_and_blocking_copies_are_in_the_budget(program, tmp_path):
    found = profile(tmp_path, program("parts", 4), STUB)
    assert found.submissions == 14
    regions = {region["name"]: region | region["counts"] for region in found.regions}
    steps, whole = regions["step"], regions["all"]
    assert (steps["entries"], steps["submissions"], steps["waits"]) == (4, 8, 8)
    assert (whole["entries"], whole["submissions"]) == (1, 9)
    calls = {(each["on"], each["line"]): each["count"] for each in found.allocations + found.set_up}
    assert calls["allocation", line_named("allocate")] == calls["queue", line_named("queue")] == 4
    ends = Counter(
        (each["on"], each["function"], each["count"]) for each in found.waits + found.set_up
    )
    assert ends["buffer destructor", "parts", 4] == ends["queue destructor", "parts", 4] == 1
    (copy,) = (site for site in found.sites if site["kind"] == "copy")
    assert found.host_seconds["wait"] > copy["blocked_seconds"] > copy["seconds"]


def test_a_region_or_a_skip_keeps_a_part(program, tmp_path):
    command = program("parts", 4)
    found = profile(tmp_path, command, STUB, "--region=step", "--skip=6")
    assert (found.submissions, found.host_seconds["compile"], found.complete) == (6, 0, True)
    assert sum(found.host_seconds.values()) <= found.regions[-1]["seconds"] * 1.001
    found = profile(tmp_path, command, STUB, "--region=stpe")
    assert found.submissions is None and "Its regions: all and step" in found.summary


def test_time_without_a_cpu_is_kept_apart_and_a_long_sleep_is_not(program, tmp_path):
    found = profile(tmp_path, program("crowded", 100), STUB)
    seconds = {site["line"]: site["seconds"] + site["first_seconds"] for site in found.sites}
    # The program's own CPU clock fixes these figures, whatever else the machine does.
    assert 0.09 < seconds[line_named("crowded")] < 0.2 < found.cpu_wait_seconds
    assert seconds[line_named("asleep")] > 0.29
    whole = sum(found.host_seconds.values()) + found.cpu_wait_seconds
    assert whole == pytest.approx(found.run_seconds) and "for a CPU" in found.summary


def test_a_wait_for_a_build_leaves_out_the_builders_time_without_a_cpu(program, tmp_path):
    found = profile(tmp_path, program("crowded-build", 1), "--region=crowded")
    # The builder has at most a quarter of its CPU.
    assert sum(found.host_seconds.values()) < found.cpu_wait_seconds


def test_the_rest_of_a_region_is_named_by_function(program, tmp_path):
    found = profile(tmp_path, program("burning", 200), STUB, "--region=burning")
    # On a busy machine, the wait for a CPU may be longer still.
    largest = next(part for part in found.rest if not part["name"].startswith("not sampled"))
    assert largest["name"] == "burn" and 0.1 < largest["seconds"] < 0.3
    assert sum(part["seconds"] for part in found.rest) == pytest.approx(found.host_seconds["other"])
    assert profile(tmp_path, program("crowded", 10), STUB, "--no-sample").rest == []


@pytest.mark.parametrize(("release", "options"), [("2026.0.0", [STUB]), ("2025.3.3", [])])
def test_copies_have_their_bytes_and_direction(program, tmp_path, release, options):
    chosen = options or [f"--runtime={release}"]
    found = profile(tmp_path, program("copies", 3, release), *chosen)
    copied = Counter()
    for site in found.sites:
        copied[site["direction"]] += site["bytes"] / 3
    assert copied == {
        "host to device": 10,
        "device to host": 20,
        "device to shared": 30,
        "shared to device": 40,
        "from buffer": 48,
    }
    assert found.copied_bytes == 444 and "device to host 3 60 B" in found.summary


def test_a_limit_on_file_size_costs_the_count_and_not_the_run(program, tmp_path):
    command = ["sh", "-c", 'ulimit -f 1; exec "$@"', "sh", *program("plain", 5)]
    found = profile(tmp_path, command, STUB, f"--runtime={default_runtime().prefix}")
    assert "kernels ran" in found.out and not found.complete and "ulimit -f" in found.summary


def test_unwatched_children_and_missing_ranks_make_the_count_incomplete(program, tmp_path):
    # A system call passes by libc, as it does in a static launcher.
    script = """if True:
        import ctypes, os, subprocess, sys, time
        subprocess.run(sys.argv[1:], env={**os.environ, "PMI_SIZE": "4"})
        del os.environ["LD_PRELOAD"]
        def strings(each):
            return (ctypes.c_char_p * (len(each) + 1))(*map(os.fsencode, each))
        load = "import ctypes, time; ctypes.CDLL('libsycl.so.9'); time.sleep(0.5)"
        command = strings([sys.executable, "-S", "-c", load])
        variables = strings([*map("=".join, os.environ.items())])
        ctypes.CDLL(None).syscall(59, command[0], command, variables)
    """
    command = [sys.executable, "-S", "-c", script, *program("plain", 5)]
    found = profile(tmp_path, command, STUB, f"--runtime={default_runtime().prefix}")
    assert (found.submissions, found.complete) == (5, False)
    assert "Only 1 of 4 ranks" in found.summary and "started without the profiler" in found.summary


def test_a_program_of_another_major_version_is_told_so(program):
    done = cli("profile", "--runtime=2025.3.3", *program("plain", 5), status=2)
    assert "linked to libsycl.so.9, but runtime 2025.3.3 is another major version" in done.stderr


def test_a_killed_program_leaves_its_counts_in_a_log_that_did_not_grow(program, tmp_path):
    listing = '"$@"; status=$?; cat "$SYCL_BENCH_PROFILE"/log-* | wc -c; exit $status'
    command = ["sh", "-c", listing, "sh", *program("killed", 100_000)]
    runtime = f"--runtime={default_runtime().prefix}"
    found = profile(tmp_path, command, STUB, runtime, status=128 + signal.SIGKILL)
    assert found.submissions == 100_000
    assert int(found.out.split()[-1]) <= 32768


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_ctrl_c_reaches_the_program_and_keeps_the_counts(program, tmp_path, send):
    command = [*COMMAND, "profile", STUB, "-o", "p.json", *map(str, program("endless", 30))]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, process_group=0, **pipes) as process:
        assert "kernels ran" in process.stdout.readline()
        send(process.pid, signal.SIGINT)
        summary = process.communicate(timeout=60)[1]
    found = json.loads((tmp_path / "p.json").read_text())
    assert (process.returncode, found["submissions"], found["complete"]) == (130, 30, False)
    assert "SIGINT ended the program" in summary


def test_a_program_keeps_the_runtime_that_it_finds_and_a_stripped_one_gives_no_count(
    program, tmp_path
):
    (tmp_path / "lib").mkdir()
    original = default_runtime().lib / "libsycl.so.9"
    execute(["strip", original, "-o", tmp_path / "lib" / original.name])
    search = {"LD_LIBRARY_PATH": f"lib:{original.parent}"}
    found = profile(tmp_path, program("plain", 5), STUB, variables=search)
    assert "kernels ran" in found.out
    assert (found.submissions, found.sites, found.complete) == (None, [], False)
    assert f"{tmp_path}/lib/libsycl.so.9 has no symbol for Scheduler::addCG" in found.summary


def test_an_unknown_way_to_submit_costs_the_count_only_if_it_is_used(program, tmp_path):
    known, unknown = b"enqueue_signal_event", b"enqueue_signal_anew_"
    original = default_runtime().lib / "libsycl.so.9"
    (tmp_path / original.name).write_bytes(original.read_bytes().replace(known, unknown))
    search = {"LD_LIBRARY_PATH": f"{tmp_path}:{original.parent}"}
    found = profile(tmp_path, program("plain", 5), STUB, variables=search)
    assert (found.submissions, found.complete) == (5, True)

    name = re.search(rb"_ZN\w+" + known + rb"\w+", original.read_bytes())[0].replace(known, unknown)
    (tmp_path / "user.c").write_bytes(b"void %s(void); void use(void) { %s(); }" % (name, name))
    execute(["g++", "-shared", "-fPIC", "-xc", "user.c", "-o", "libuser.so"], cwd=tmp_path)
    user = {**search, "LD_PRELOAD": str(tmp_path / "libuser.so")}
    found = profile(tmp_path, program("plain", 5), STUB, variables=user)
    assert (found.submissions, found.complete) == (None, False)
    assert "No count is given" in found.summary and unknown.decode() in found.summary


def test_a_program_that_submits_nothing_keeps_its_streams_and_status(tmp_path):
    command = [*COMMAND, "profile", "sh", "-c", 'cat; echo "$1" >&2; exit 5', "sh", "-o"]
    done = subprocess.run(command, input="typed\n", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (5, "typed\n")
    assert "-o" in done.stderr.splitlines() and "submitted nothing" in done.stderr


@pytest.fixture(scope="module")
def arrays(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays")
    script = shutil.copy(SCRIPT, folder / "größe→.py")
    command = [sys.executable, script, 20, ROOT / "examples/axpy.spv"]
    return profile(folder, command, variables=DUMPS)


def on_python_line(found, name):
    line = f"größe→.py:{line_named(name, SCRIPT)}"
    return [site for site in found.sites if site["python"] == line]


def kinds(sites):
    return sum((Counter({site["kind"]: site["count"]}) for site in sites), Counter())


def test_python_front_ends_are_counted_by_line_on_both_queue_orders(arrays):
    assert arrays.out == "[2, 2]\n[2, 2]\n82.0\n"
    assert scheduled(arrays) == arrays.dumps
    expected = {
        **{key: {"kernel": 20, "host task": 20} for key in ("in order", "out of order")},
        **{key: {"copy": 2} for key in ("up", "down", "floats up")},
        **{key: {"kernel": 20} for key in ("launcher", "dpctl")},
        "matrix up": {"copy": 1},
        # On a CPU oneMKL computes in a host task. The barrier orders it after the bound launches.
        "oneMKL": {"barrier": 1, "host task": 2, "copy": 1},
    }
    assert {name: kinds(on_python_line(arrays, name)) for name in expected} == expected
    product = on_python_line(arrays, "oneMKL")
    assert any("libmkl_sycl_blas" in site["library"] for site in product)
    assert arrays.submissions == 131 + kinds(on_python_line(arrays, "statement")).total()
    (launch,) = on_python_line(arrays, "launcher")[:1]
    named = launch["kernel"], launch["python_function"], launch["python_source"]
    assert named == ("Axpy", "<module>", "axpy()  # launcher")


def test_a_statement_over_several_lines_is_one_site_and_its_scalar_is_an_upload(arrays):
    sites = on_python_line(arrays, "statement")
    assert kinds(sites)["kernel"] == 3
    assert {site["python_source"] for site in sites} == {"third = (a + a * a - 1)"}
    assert "host to device" in {site["direction"] for site in sites}


def test_the_rest_of_a_python_program_has_its_start_and_its_own_function(arrays):
    parts = {(part["name"].partition(",")[0], part["where"]) for part in arrays.rest}
    assert {("starting", ""), ("spin", "größe→.py")} <= parts


def test_dpctl_takes_a_handler_and_the_launcher_none(arrays):
    for name, has_handler in (("dpctl", True), ("launcher", False)):
        assert {site["route"]["handler"] for site in on_python_line(arrays, name)} == {has_handler}
    (site,) = on_python_line(arrays, "dpctl")
    assert (site["kernel"], site["cause"]) == ("Axpy", "kernel object")


SOLVE_BOTH_WAYS = """
import cg, dpnp, numpy, sycl_bench
matrix, b = dpnp.asarray(numpy.diag(numpy.arange(1.0, 257))), dpnp.asarray(numpy.ones(256))
fused = sycl_bench.Kernel.from_spirv(cg.Path(cg.__file__).with_name("axpy.spv"), "_ZTS4Axpy")
for region in ("compile", "solve"):
    with sycl_bench.profile(region):
        for axpy in (None, fused.prepare(b.sycl_queue, 256)):
            cg.solve(matrix, b, axpy)
            b.sycl_queue.wait()
"""


def test_the_fused_solver_launches_directly_where_fusing_is_advised(tmp_path):
    search = {"PYTHONPATH": f"{ROOT / 'examples'}:{ROOT}"}
    command = [sys.executable, "-c", SOLVE_BOTH_WAYS]
    found = profile(tmp_path, command, "--region=solve", variables=search)
    plain = [site for site in found.sites if site["python_source"] == "x += alpha * p"]
    fused = [site for site in found.sites if site["python_source"].startswith("axpy(x, x")]
    assert kinds(plain)["host task"] >= kinds(plain)["kernel"] == 256 and kinds(fused) == {
        "kernel": 128
    }
    assert not any(site["route"]["handler"] for site in fused)
    (advice,) = (item for item in found.advice if item["change"] == "fuse_operations")
    assert plain[0]["python"] in advice["text"]
