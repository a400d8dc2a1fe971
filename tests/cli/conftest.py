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

    return call
