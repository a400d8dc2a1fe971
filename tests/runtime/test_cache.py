import errno
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.runtime.cache import CacheEntry, CacheKind
from sycl_bench.runtime.install import NUMBA_DPEX
from tests.support import COMMAND, cli

BUILD = CacheEntry(CacheKind.BUILDS, "one")
RUNTIME = CacheEntry(CacheKind.RUNTIMES, "2026.0.0")
IMPORTS = """
from sycl_bench.runtime.cache import CacheEntry, CacheKind
from sycl_bench.runtime.install import NUMBA_DPEX, resolve_runtime
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SYCL_BENCH_CACHE", str(tmp_path))


def fill_build(folder):
    (folder / "module.so").write_text("whole")


def fill_runtime(folder):
    (folder / "include/sycl").mkdir(parents=True)
    (folder / "include/sycl/sycl.hpp").touch()
    (folder / "lib").mkdir()
    (folder / "lib/libsycl.so").write_text("whole")


def plant_without_inventory(entry):
    fill_runtime(entry.folder)
    (entry.folder / ".complete").touch()
    entry.folder.with_name(f"{entry.name}.lock").touch()


@contextmanager
def another_process(code):
    """It has run `code`, and lives until the block ends."""
    command = [sys.executable, "-c", f"{IMPORTS}\n{code}\nprint(flush=True); input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"\n"
            yield
        finally:
            process.kill()


@pytest.mark.parametrize(
    "damage",
    [
        {"module.so": "who"},
        {"module.so": "whale"},
        {"module.so": None},
        {"module.so": "", ".complete": ""},
        {"module.so": None, ".complete": ""},
    ],
    ids=str,
)
def test_a_damaged_build_is_made_again(damage):
    folder = BUILD.ensure(fill_build)
    for name, text in damage.items():
        (folder / name).unlink()
        if text is not None:
            (folder / name).write_text(text)
    assert not BUILD.complete
    assert (BUILD.ensure(fill_build) / "module.so").read_text() == "whole"


def test_a_runtime_with_a_truncated_library_is_installed_again():
    library = RUNTIME.ensure(fill_runtime) / "lib/libsycl.so"
    library.write_text("who")
    RUNTIME.ensure(fill_runtime)
    assert library.read_text() == "whole"


@pytest.mark.parametrize(
    ("entry", "use"),
    [
        (NUMBA_DPEX, "assert NUMBA_DPEX.complete"),
        (BUILD, "CacheEntry(CacheKind.BUILDS, 'one').ensure(lambda folder: None)"),
        (
            BUILD,
            "CacheEntry(CacheKind.BUILDS, 'one').ensure(lambda _: print(flush=True) or input())",
        ),
        pytest.param(
            RUNTIME,
            "resolve_runtime(str(CacheEntry(CacheKind.RUNTIMES, '2026.0.0').folder))",
            marks=pytest.mark.device,
        ),
    ],
    ids=["asked if complete", "filled", "being filled", "named by its folder"],
)
def test_clear_keeps_an_entry_until_its_user_ends(entry, use):
    unused = CacheEntry(CacheKind.BUILDS, "unused")
    plant_without_inventory(unused)
    plant_without_inventory(entry)
    with another_process(use):
        said = cli("cache", "clear").stdout
        assert f"Kept {entry.kind} {entry.name}" in said and "Removed 1 of 2" in said
        assert entry.folder.exists() and not unused.folder.exists()
    assert entry.remove() and not entry.folder.exists()


def test_an_entry_that_another_process_holds_can_be_used_and_mended():
    library = BUILD.ensure(fill_build) / "module.so"
    with another_process("assert CacheEntry(CacheKind.BUILDS, 'one').complete"):
        library.write_text("who")
        BUILD.ensure(fill_build)
    assert library.read_text() == "whole"


def test_a_full_disk_is_named_and_leaves_nothing():
    def fill(_folder):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(UsageError, match=r"cannot use the cache .*: the disk is full"):
        BUILD.ensure(fill)
    assert not BUILD.folder.exists()


@pytest.mark.device
@pytest.mark.parametrize("arguments", ["run", "cache add 2026.0.0", "cache add numba-dpex"])
def test_a_colon_in_the_cache_path_is_named(tmp_path, arguments):
    done = cli(*arguments.split(), variables={"SYCL_BENCH_CACHE": str(tmp_path / "a:b")}, status=2)
    assert "holds a colon" in done.stderr and "set SYCL_BENCH_CACHE" in done.stderr


@pytest.mark.device
def test_a_signal_ends_an_install_and_leaves_nothing():
    ours = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    with socket.create_server(("127.0.0.1", 0)) as silent_index:
        silent_index.settimeout(30)
        ours["UV_INDEX_URL"] = f"http://127.0.0.1:{silent_index.getsockname()[1]}"
        ours |= {"UV_NO_CONFIG": "1", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        command = [*COMMAND, "cache", "add", RUNTIME.name]
        with (
            subprocess.Popen(command, env=ours, stderr=subprocess.PIPE, text=True) as process,
            silent_index.accept()[0],
        ):
            process.send_signal(signal.SIGTERM)
            # The installer shares the pipe, so this also waits for its end.
            _, said = process.communicate(timeout=10)
    assert process.returncode == 130 and "Traceback" not in said
    assert not RUNTIME.folder.exists()
