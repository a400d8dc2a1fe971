from types import SimpleNamespace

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
