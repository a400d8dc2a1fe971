"""Our own declarations of Level Zero, held against the headers of Debian's libze-dev."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from sycl_bench.suite.modules import SOURCES

INCLUDE = Path(os.environ.get("LEVEL_ZERO_INCLUDE", "/usr/include"))
OURS = SOURCES.parent / "backends/native/level_zero"
pytestmark = [
    pytest.mark.device,
    pytest.mark.skipif(not (INCLUDE / "level_zero/ze_api.h").exists(), reason="needs libze-dev"),
]
PRELUDE = """
#include <level_zero/loader/ze_loader.h>
#include <level_zero/zes_api.h>
#include <type_traits>
namespace level_zero { struct Event; struct EventPool; struct Kernel; struct List; struct Module; }
template <class... Ours, class... Theirs, class A, class B>
constexpr bool alike(A (*)(Ours...), B (*)(Theirs...)) {
  return ((sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>)
          && ...);
}
"""


def checks(api):
    """A C++ assertion for each name, whether or not the installed headers are new enough for it."""
    for name in re.findall(r"constexpr uint32_t (\w+)", api):
        yield name, f"static_assert(level_zero::{name} == ::{name});"
    for name, body in re.findall(r"struct (\w+) \{(.*?)\};", api, re.S):
        yield name, f"static_assert(sizeof(level_zero::{name}) <= sizeof(::{name}));"
        for field in re.findall(r"(\w+)(?:\[\d+\])?[,;]", body):
            for measure in (f"offsetof(T, {field})", f"sizeof(T::{field})"):
                ours, theirs = (
                    measure.replace("(T", f"({ns}::{name}") for ns in ("level_zero", "")
                )
                yield name, f"static_assert({ours} == {theirs});"
    stub = "".join(path.read_text() for path in OURS.glob("*/*.cpp"))
    for index, (name, parameters) in enumerate(re.findall(r"ZE_CALL (\w+)(\(.*?\))", stub, re.S)):
        declaration = f"namespace level_zero {{ Result ours_{index}{parameters}; }}"
        yield name, f"{declaration} static_assert(alike(level_zero::ours_{index}, ::{name}));"


def check(api):
    """The compiler's complaints, and the share of our names that the installed headers know."""
    known = set(
        re.findall(r"\w+", " ".join(p.read_text() for p in INCLUDE.glob("level_zero/**/*.h")))
    )
    every = list(checks(api))
    lines = [line for name, line in every if name in known]
    program = "\n".join([api.replace("#pragma once", ""), PRELUDE, *lines])
    command = ["g++", "-std=c++17", "-fsyntax-only", "-isystem", INCLUDE, "-xc++", "-"]
    done = subprocess.run(command, input=program, capture_output=True, text=True)
    # Debian's headers have no graphs yet.
    expected = [name for name, _ in every if name in known or "graph" not in name.lower()]
    return done.stderr, len(lines) / len(expected)


def test_constants_layouts_and_signatures_are_the_real_ones():
    complaints, share_checked = check((OURS / "api.hpp").read_text())
    assert complaints == "" and share_checked > 0.9


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("uint64_t maxMemAllocSize", "uint32_t maxMemAllocSize"), ("_GPU = 1", "_GPU = 2")],
)
def test_a_wrong_declaration_is_noticed(right, wrong):
    assert (
        "static assertion failed" in check((OURS / "api.hpp").read_text().replace(right, wrong))[0]
    )
