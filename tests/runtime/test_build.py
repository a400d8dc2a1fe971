import ctypes
import os
import select
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from filelock import FileLock

from sycl_bench.errors import UsageError
from sycl_bench.runtime.build.builder import Builder
from sycl_bench.runtime.build.compilers import PREVIEW, CxxFlags, host_compiler, sycl_compiler
from sycl_bench.runtime.build.module import Module, shim
from sycl_bench.runtime.find import Runtime
from sycl_bench.suite.modules import PROBE
from tests.support import COMMAND

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="builds are for Linux only")
RUNTIME = Runtime(Path("/runtime"), "2026.0.0", frozenset())
BUILD_IN_PYTHON = """
import signal
from sycl_bench.runtime.build.builder import Builder, host_compiler
from sycl_bench.suite.modules import PROBE
from sycl_bench.runtime.find import default_runtime
signal.signal = None
Builder(default_runtime(), host_compiler()).build(PROBE)
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SYCL_BENCH_CACHE", str(tmp_path / "cache"))


def fake_compiler(path, body='echo "$SECOND_LINE$CPATH" > "$output"'):
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        "#!/bin/sh\n"
        'if [ "$1" = --version ]; then\n'
        '  echo "fake 1.0"; echo "$SECOND_LINE"; echo "InstalledDir: ${0%/*}"; exit\n'
        "fi\n"
        f"for output; do :; done\n{body}\n"
    )
    path.chmod(0o755)
    return str(path)


def build(**variables):
    environment = {**os.environ, **variables}
    return Builder(RUNTIME, host_compiler(environment), environment).build(PROBE)


@pytest.mark.parametrize("variable", ["SECOND_LINE", "CPATH"])
def test_what_changes_a_compiler_changes_its_build(tmp_path, variable):
    cxx = fake_compiler(tmp_path / "c++")
    first, second, again = (build(CXX=cxx, **{variable: text}) for text in ("/a", "/b", "/a"))
    assert (first.read_text(), second.read_text()) == ("/a\n", "/b\n")
    assert again == first


def test_an_edited_wrapper_builds_again(tmp_path):
    build(CXX=fake_compiler(tmp_path / "c++"))
    assert build(CXX=fake_compiler(tmp_path / "c++", 'echo new > "$output"')).read_text() == "new\n"


def answer_of(source, **variables):
    environment = {**os.environ, **variables}
    library = Builder(RUNTIME, host_compiler(environment), environment).build(shim(source))
    return ctypes.CDLL(library).answer(), library


def source_including(folder, header):
    folder.mkdir(exist_ok=True)
    visible = '__attribute__((visibility("default")))'
    (folder / "a.cpp").write_text(
        f'#include {header}\nextern "C" {visible} int answer() {{ return N; }}'
    )
    return folder / "a.cpp"


def test_a_build_follows_every_file_that_it_includes_and_old_ones_stay_usable(tmp_path):
    source = source_including(tmp_path / "a $b #c", '"outer.h"')
    outer, inner = source.with_name("outer.h"), tmp_path / "far" / "inner.h"
    inner.parent.mkdir()
    outer.write_text("#define N 1")
    first = answer_of(source, CPATH=str(inner.parent))
    outer.write_text("#include <inner.h>")
    for number in (2, 3):
        inner.write_text(f"#define N {number}")
        assert answer_of(source, CPATH=str(inner.parent))[0] == number
    outer.write_text("#define N 1")
    assert answer_of(source, CPATH=str(inner.parent)) == first and first[0] == 1
    outer.unlink()
    with pytest.raises(UsageError, match=r"outer\.h"):
        answer_of(source, CPATH=str(inner.parent))


def test_equal_sources_in_two_folders_take_their_own_neighbours(tmp_path):
    for number in (1, 2):
        source = source_including(tmp_path / str(number), '"n.h"')
        source.with_name("n.h").write_text(f"#define N {number}")
        assert answer_of(source)[0] == number


def test_a_header_that_is_saved_during_a_build_is_built_again(tmp_path):
    header = tmp_path / "n.h"
    header.write_text("old")
    body = f'cp {header} "$output"; sleep 0.05; printf new > {header}; echo "out: {header}"'
    cxx = fake_compiler(tmp_path / "c++", body)
    assert [build(CXX=cxx).read_text() for _ in range(2)] == ["old", "new"]


@pytest.mark.parametrize(
    ("find", "spelt"),
    [
        (lambda path: host_compiler({"CXX": path}), "-D__INTEL_PREVIEW_BREAKING_CHANGES"),
        (sycl_compiler, PREVIEW),
    ],
)
def test_flags_reach_the_loops_alone_and_preview_links_its_own_library(tmp_path, find, spelt):
    cxx = fake_compiler(tmp_path / "c++", 'printf "%s\\n" "$@" > "$output"')
    flags = CxxFlags.parse(f"-O0 '-DTEXT=a b' {PREVIEW}")
    builder = Builder(RUNTIME, find(cxx), {**os.environ, "CXX": cxx}, flags)
    words = builder.build(Module(PROBE.source)).read_text().splitlines()
    assert {"-DTEXT=a b", spelt, "-lsycl-preview"} <= set(words) and "-lsycl" not in words
    assert words.index("-O0") > words.index("-O2")
    assert "-O0" not in builder.build(PROBE).read_text()


def test_a_file_that_the_flags_name_is_part_of_the_build(tmp_path):
    compiler = host_compiler({"CXX": fake_compiler(tmp_path / "c++")})
    builder = Builder(RUNTIME, compiler, cxxflags=CxxFlags((f"@{tmp_path}/flags",)))
    libraries = set()
    for text in ("-O1", "-O3"):
        (tmp_path / "flags").write_text(text)
        libraries.add(builder.build(Module(PROBE.source)))
    assert len(libraries) == 2


def test_a_fingerprint_follows_the_version_and_options_but_not_the_folder(tmp_path):
    here, there = (fake_compiler(tmp_path / name / "c++") for name in ("here", "there"))
    compiler = host_compiler({"CXX": here})
    other = host_compiler({"CXX": here, "SECOND_LINE": "patched"})
    assert compiler.version == other.version == "fake 1.0"
    assert compiler.fingerprint != other.fingerprint
    assert compiler.fingerprint != host_compiler({"CXX": f"{here} --version"}).fingerprint
    assert compiler.fingerprint == host_compiler({"CXX": there}).fingerprint


def test_a_relative_compiler_becomes_absolute(tmp_path, monkeypatch):
    path = fake_compiler(tmp_path / "icpx")
    monkeypatch.chdir(tmp_path)
    assert sycl_compiler("./icpx").command == (path,)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("echo 'ld: final link failed: No space left on device' >&2; exit 1", "the disk is full"),
        ("echo 'a: error: one' >&2; echo 'b: error: two' >&2; exit 1", "one\nb: error: two"),
        ("exit 0", "built nothing"),
    ],
)
def test_a_failed_build_names_its_cause_and_is_not_kept(tmp_path, body, said):
    with pytest.raises(UsageError, match=said):
        build(CXX=fake_compiler(tmp_path / "c++", body))
    assert not list(tmp_path.glob("cache/builds/*/"))


def signal_a_build(folder, command, number):
    """Signal `command` once its compiler has a child, and see that all of them end."""
    pipe = folder / "alive"
    os.mkfifo(pipe)
    body = f'touch "$output" "$TMPDIR/half"; (echo; exec sleep 60) > "{pipe}" & wait'
    with (
        os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as alive,
        subprocess.Popen(
            command,
            env={**os.environ, "CXX": fake_compiler(folder / "c++", body), "TMPDIR": str(folder)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
        ) as process,
    ):
        try:
            assert select.select([alive], [], [], 30)[0], "no compiler started"
            process.send_signal(number)
            _, said = process.communicate(timeout=10)
        finally:
            process.kill()
        while select.select([alive], [], [], 10)[0]:
            if alive.read() == b"":  # nothing has the pipe open any more
                return process.returncode, said
    pytest.fail("a compiler's child is still running")


@pytest.mark.device
@pytest.mark.parametrize(
    ("name", "number"),
    [("run", signal.SIGINT), ("doctor", signal.SIGTERM), ("gate", signal.SIGHUP)],
)
def test_a_signal_ends_a_build_with_all_its_processes(tmp_path, name, number):
    status, said = signal_a_build(tmp_path, [*COMMAND, name], number)
    assert status == 130 and "Traceback" not in said
    assert not list(tmp_path.glob("cache/builds/*/")) and not list(tmp_path.rglob("half"))


@pytest.mark.device
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_compilers_end_with_a_users_python_that_has_no_handlers(tmp_path, number):
    status, _ = signal_a_build(tmp_path, [sys.executable, "-c", BUILD_IN_PYTHON], number)
    assert status == -number


def test_a_signal_on_any_thread_ends_the_wait_for_another_process_that_is_building(tmp_path):
    environment = {**os.environ, "CXX": fake_compiler(tmp_path / "c++")}
    builder = Builder(RUNTIME, host_compiler(environment), environment)
    library = builder.build(PROBE)
    library.unlink()
    other_thread = threading.Timer(0.2, signal.raise_signal, [signal.SIGALRM])
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with FileLock(f"{library.parent}.lock"), pytest.raises(KeyboardInterrupt):
            builder.build_all([PROBE], lambda _: other_thread.start())
    finally:
        signal.signal(signal.SIGALRM, before)
