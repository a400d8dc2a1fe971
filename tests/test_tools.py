"""The runner of the benchmarks in tools/bench."""

from types import SimpleNamespace

import pytest

from tests.support import ROOT, execute
from tools import __main__ as runner


def call(*words):
    with pytest.raises(SystemExit) as stop:
        runner.main(*words)
    return stop.value.code


@pytest.mark.parametrize("name", runner.NAMES)
def test_each_benchmark_loads_and_has_help(name, capsys):
    assert call(name, "-h") == 0
    assert f"python -m tools {name}" in capsys.readouterr().out


def test_parts_are_chosen_by_name_and_none_runs_if_a_name_is_wrong(monkeypatch, capsys):
    def first():
        print("one")

    def second():
        print("two")

    monkeypatch.setattr(runner, "load", lambda _: SimpleNamespace(PARTS=(first, second)))
    assert [call("x"), call("x", "second"), call("x", "first", "secnd")] == [0, 0, 2]
    out, err = capsys.readouterr()
    assert out.split() == ["==", "first", "one", *["==", "second", "two"] * 2]
    assert "did you mean second?" in err


def test_main_gets_its_options_and_gives_the_exit_status(monkeypatch):
    def main(status: int = 0):
        return status

    monkeypatch.setattr(runner, "load", lambda _: SimpleNamespace(main=main))
    assert [call("x"), call("x", "--status=1")] == [0, 1]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("calibrate PARTS=live", "calibrate live"),
        ("bench-profile", "profile"),
        ("bench-noise FOLDER=runs OPTIONS=--verbose", "noise runs --verbose"),
        ("check-stub DRIVER=driver", "stub driver"),
    ],
)
def test_a_make_target_calls_the_runner(typed, words):
    printed = execute(["make", "--dry-run", "--no-print-directory", *typed.split()], cwd=ROOT)
    assert printed.stdout.rpartition("-m tools")[2].split() == words.split()
