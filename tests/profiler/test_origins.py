from types import SimpleNamespace

import pytest

from sycl_bench.profiler.log import Frame, Place
from sycl_bench.profiler.origins import origins
from sycl_bench.runtime import binutils


def test_launches_that_the_compiler_merged_into_one_call_keep_their_lines(monkeypatch):
    answer = "0x000f\nnormalise\n/src/norm.cpp:?\nnormalise\n/src/norm.cpp:624\n"
    monkeypatch.setattr(binutils, "_output", lambda *_: answer)
    frames = (Frame("/src/solver", 0x10),)
    # With NDEBUG, a code location has no file.
    locations = (Place("", "launch_norm", "", line) for line in (394, 411))
    records = [
        SimpleNamespace(frames=frames, location=at, kernel="", python=None) for at in locations
    ]
    found = [(origin.place.file, origin.place.line) for origin, _ in origins(records)]
    assert found == [("/src/norm.cpp", 394), ("/src/norm.cpp", 411)]


def test_a_helper_keeps_its_caller_where_only_the_whole_run_shows_that_it_is_one(monkeypatch):
    answer = "".join(
        f"{address:#x}\nhelper\n/src/a.cpp:5\nmain\n/src/a.cpp:{address}\n" for address in (15, 31)
    )
    monkeypatch.setattr(binutils, "_output", lambda *_: answer)
    inside, outside = (
        SimpleNamespace(frames=(Frame("/src/a", at),), location=Place(), kernel=name, python=None)
        for at, name in ((16, "First"), (32, "Second"))
    )
    ((origin, kernel),) = origins([inside], [inside, outside])
    assert (origin.place.line, origin.caller.line, kernel) == (5, 15, "First")


@pytest.mark.parametrize(
    ("text", "line", "first", "source"),
    [
        ("# Why.\nx = f(\n    a,  # one\n    b\n)\n", 4, 2, "x = f(a, b)"),
        ("x = a \\\n  + b\n", 2, 1, "x = a + b"),
        ("if (a\n    and b):\n    x = c  # kept\n", 2, 1, "if (a and b):"),
        ("if (a\n    and b):\n    x = c  # kept\n", 3, 3, "x = c  # kept"),
        ("x = (a +\n  b\n", 2, 2, "b"),
        ("", 7, 7, ""),
    ],
)
def test_a_python_line_stands_for_its_whole_statement(tmp_path, text, line, first, source):
    (script := tmp_path / "script.py").write_text(text)
    python = Place("", "step", str(script), line)
    record = SimpleNamespace(frames=(Frame("", 1),), location=Place(), kernel="", python=python)
    ((origin, _),) = origins([record])
    assert (origin.python.line, origin.python.source) == (first, source)
