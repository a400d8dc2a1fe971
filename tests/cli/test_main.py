import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import COMMAND

needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
WITH_OWN_COMMAND = """
import errno, os, signal, sys, tempfile, time, types, weakref
import typer
from sycl_bench.cli.main import main
from sycl_bench.errors import UsageError
def command():
    {body}
sys.modules["sycl_bench.cli.doctor"] = types.SimpleNamespace(command=command)
sys.argv = ["sycl-bench", "doctor"]
main()
"""
WITH_TROUBLE_IN_AN_IMPORT = """
import os, runpy, signal, sys
class Finder:
    def find_spec(name, *_):
        if name == "typer":
            {body}
sys.meta_path.insert(0, Finder)
runpy.run_module("sycl_bench", run_name="__main__")
"""


def start(command, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    buffered = {**os.environ, "PYTHONUNBUFFERED": ""}
    return subprocess.run(command, env=buffered, text=True, timeout=30, **options)


def with_body(body, program=WITH_OWN_COMMAND, **options):
    return start([sys.executable, "-c", program.format(body=body)], **options)


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize("status", [0, 1, 3])
def test_a_commands_own_status_passes(status):
    done = with_body(f"print('verdict'); raise typer.Exit({status})")
    assert (done.returncode, done.stdout, done.stderr) == (status, "verdict\n", "")


@pytest.mark.parametrize(
    ("stream", "body"),
    [
        ("stdout", "print('held until exit')"),
        ("stdout", "print('held until exit'); raise typer.Exit(1)"),
        ("stdout", "print('x' * 100_000)"),
        ("stderr", "print('note', file=sys.stderr)"),
        ("stderr", "raise UsageError('bad')"),
        ("stderr", "import rich.console; rich.console.Console(stderr=True).print('progress')"),
    ],
)
def test_a_closed_pipe_is_a_quiet_exit_2(closed_pipe, stream, body):
    done = with_body(body, **{stream: closed_pipe})
    assert done.returncode == 2 and not done.stdout and not done.stderr


def test_help_into_a_closed_pipe_is_exit_2(closed_pipe):
    assert start([*COMMAND, "cache", "--help"], stdout=closed_pipe).returncode == 2


@needs_full_device
@pytest.mark.parametrize("body", ["print('x')", "print('x', flush=True)", "print('x' * 100_000)"])
def test_a_full_standard_output_is_named_once(body):
    with Path("/dev/full").open("w") as full:
        done = with_body(body, stdout=full)
    assert done.returncode == 2
    assert done.stderr.endswith("the disk is full\n") and done.stderr.count("\n") == 1


def test_no_standard_output_is_refused_and_no_standard_error_is_fine():
    done = with_body("print('verdict')", preexec_fn=lambda: os.close(1))
    assert done.returncode == 2 and "standard output is closed" in done.stderr
    done = with_body("print('note', file=sys.stderr)", preexec_fn=lambda: os.close(2))
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("raise typer.Abort", "Abort"),
        ("raise EOFError('cut short')", "EOFError: cut short"),
        ("sys.exit('a library gave up')", "a library gave up"),
        ("raise OSError(errno.ENOSPC, 'x', '/tmp/a')", "sycl-bench: /tmp/a: the disk is full"),
        ("open('/absent/a')", "sycl-bench: /absent/a: No such file"),
        ("tempfile._candidate_tempdir_list = list; tempfile.mkdtemp()", "the disk is full or"),
    ],
)
def test_other_trouble_is_exit_2_with_its_cause(body, said):
    done = with_body(body)
    assert done.returncode == 2 and said in done.stderr and "Traceback" not in done.stderr


def test_a_failed_import_is_exit_2():
    done = with_body("raise ImportError('broken install')", WITH_TROUBLE_IN_AN_IMPORT)
    assert done.returncode == 2 and "broken install" in done.stderr


def test_development_mode_shows_where_and_still_exits_2(monkeypatch):
    monkeypatch.setenv("PYTHONDEVMODE", "1")
    done = with_body("1 / 0")
    assert done.returncode == 2 and "Traceback" in done.stderr


def test_errors_keep_line_breaks_and_spell_out_other_control_characters():
    done = with_body(r"raise UsageError('one\x1b[2J\r\ntwo')")
    assert done.stderr == "sycl-bench: one\\x1b[2J\\r\ntwo\n"
    done = start([*COMMAND, "cache", "list", "--\x1b]0;title\x07"])
    assert done.returncode == 2 and "Usage:" in done.stderr and "\x1b" not in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_the_imports_is_a_quiet_exit_130(number):
    done = with_body(
        f"os.kill(os.getpid(), {number:d})",
        WITH_TROUBLE_IN_AN_IMPORT,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr) == (130, "")


def test_a_signal_that_lands_in_a_finalizer_still_stops_the_command():
    done = with_body(
        "link = weakref.ref(set(), lambda _: signal.raise_signal(signal.SIGTERM)); time.sleep(60)"
    )
    assert (done.returncode, done.stderr) == (130, "")


def test_under_nohup_a_closed_terminal_stops_nothing():
    done = with_body(
        "signal.raise_signal(signal.SIGHUP)",
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    )
    assert done.returncode == 0
