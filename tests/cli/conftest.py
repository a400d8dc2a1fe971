import signal
import sys

import pytest

from sycl_bench.cli.main import main


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process and in `tmp_path`: the status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def call(arguments):
        monkeypatch.setattr(sys, "argv", ["sycl-bench", *arguments.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    # Left in place, the command's handlers would turn a signal to pytest into a test's result.
    stopping = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {number: signal.getsignal(number) for number in stopping}
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    yield call
    for number, handler in handlers.items():
        signal.signal(number, handler)
