"""A profiled program has the environment, the signals and the status that it would have alone."""

import os
import shlex
import signal
import subprocess
import sys

import pytest

from tests.profiler.support import profile
from tests.support import COMMAND, execute

pytestmark = pytest.mark.device
PROFILE = shlex.join([*COMMAND, "profile"])
COUNT_SIGNALS = """
import os, signal, time
got = []
signal.signal(signal.SIGUSR1, lambda *_: got.append(1))
for _ in range(3):
    before = len(got)
    print(before, flush=True)
    while len(got) == before:
        time.sleep(0.01)
    time.sleep(0.3)
print(len(got))
"""


def test_the_locale_and_the_ignored_signals_are_the_callers():
    show = "env | grep ^LC_; grep SigIgn /proc/self/status"
    script = (
        f"unset LANG LC_ALL LC_CTYPE; trap '' INT TERM USR1 PIPE CHLD; {{}} bash -c '{show}'; true"
    )
    alone, profiled = (execute(["bash", "-c", script.format(each)]) for each in ("", PROFILE))
    assert profiled.stdout == alone.stdout and "LC_CTYPE" not in alone.stdout


def test_a_signal_arrives_once_whether_it_is_sent_to_us_or_to_the_group():
    command = [*COMMAND, "profile", sys.executable, "-S", "-c", COUNT_SIGNALS]
    with subprocess.Popen(command, process_group=0, stdout=subprocess.PIPE) as process:
        counts = [int(process.stdout.readline())]
        for send in (os.killpg, os.kill, os.killpg):
            send(process.pid, signal.SIGUSR1)
            counts.append(int(process.stdout.readline()))
    assert (counts, process.returncode) == ([0, 1, 2, 3], 0)


@pytest.mark.parametrize("streams", [">&-", "2>/dev/full"])
def test_failing_outputs_cost_neither_the_run_nor_the_status(tmp_path, streams):
    (tmp_path / "out").mkdir()
    script = f"{PROFILE} -o out/p.json -- sh -c 'rmdir out; exit 5' {streams}"
    done = execute(["sh", "-c", script], cwd=tmp_path, status=5)
    assert streams != ">&-" or "cannot write out/p.json" in done.stderr


def test_a_daemon_and_a_remote_command_make_the_count_incomplete(tmp_path):
    (tmp_path / "ssh").symlink_to("/bin/true")
    script = "./ssh; setsid tail -f --pid=$PPID /dev/null >/dev/null 2>&1 &"
    script += ' until read name </proc/$!/comm && [ "$name" = tail ]; do :; done'
    found = profile(tmp_path, ["sh", "-c", script])
    assert not found.complete
    assert "tail outlived the program" in found.summary and "ran ssh" in found.summary
