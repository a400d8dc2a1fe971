"""Shifted copies of binaries, from each linker."""

import os
import platform
import shutil
from pathlib import Path
from random import Random

import pytest

from sycl_bench.runtime.layout import layouts as module
from sycl_bench.runtime.layout.layouts import Layouts
from tests.support import execute

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="shifts x86-64 code")

HERE = Path(__file__).parent
SUM = str(3 + 4 + 5 + 6 + 7 + 100 + 100 + 6)


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    (folder / "neighbour.cpp").write_text('extern "C" int neighbour() { return 100; }')
    sources = (HERE / "library.cpp", HERE / "program.cpp", "neighbour.cpp")
    execute(["g++", "-std=c++17", "-O1", "-fPIC", "-c", *sources], cwd=folder)
    return folder


def linked(objects, folder, *flags):
    """A program, its library and its plugin. Each finds what it needs by $ORIGIN."""

    def link(name, source, *more):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        execute(["g++", *flags, objects / f"{source}.o", *more, "-o", name], cwd=folder)
        return folder / name

    link("far/libneighbour.so", "neighbour", "-shared")
    link("further/libother.so", "neighbour", "-shared")
    library = link(
        "lib/liba.so", "library", "-shared", "-Lfar", "-lneighbour", "-Wl,-R$ORIGIN/../far"
    )
    plugin = link(
        "lib/b.so", "library", "-shared", "-Lfurther", "-lother", "-Wl,-R$ORIGIN/../further"
    )
    program = link("bin/program", "program", "-Llib", "-la", "-Wl,-R$ORIGIN/../lib")
    (folder / "data").write_text("beside")
    return program, library, plugin


def printed(layouts, seed, program, plugin):
    with layouts.drawn(Random(seed)) as layout:
        through_shell = ["sh", "-c", '"$0" "$1"', program, plugin]
        return execute(through_shell, layout.applied_to({})).stdout.split()


@pytest.mark.parametrize(
    "flags",
    [
        "-fuse-ld=bfd",
        "-fuse-ld=bfd -Wl,-z,pack-relative-relocs,-z,now",
        "-fuse-ld=bfd -Wl,-z,noseparate-code,-z,max-page-size=0x200000,--disable-new-dtags",
        "-fuse-ld=lld",
        "-fuse-ld=lld -Wl,-z,pack-relative-relocs",
        "-fuse-ld=mold",
        "-fuse-ld=mold -Wl,-z,pack-relative-relocs",
    ],
)
def test_shifted_code_lies_elsewhere_in_its_page_and_does_the_same(objects, tmp_path, flags):
    if not shutil.which(linker := flags.split()[0].replace("-fuse-ld=", "ld.")):
        pytest.skip(f"needs {linker}")
    program, library, plugin = linked(objects, tmp_path / "a b", *flags.split())
    if "GLIBC_ABI_DT_RELR" in execute([program, plugin], status=None).stderr:
        pytest.skip("glibc refuses the packed relocations of this linker's version")
    layouts = Layouts([[program, library, plugin], []])
    assert not layouts.unshifted
    runs = [printed(layouts, seed, program, plugin) for seed in range(6)]
    assert {(*run[:2], run[5]) for run in runs} == {(SUM, SUM, "beside")}
    for column in (2, 3, 4):
        assert len({run[column] for run in runs}) >= 4


def test_only_unshared_files_are_copied_and_only_other_code_widens_intervals(objects, tmp_path):
    program, library, plugin = linked(objects, tmp_path)
    (tmp_path / "link.so").symlink_to(library)
    copy = Path(shutil.copy(library, tmp_path / "copy.so"))
    shared = Layouts([[program, library], [program, tmp_path / "link.so", HERE / "library.cpp"]])
    assert not shared.is_active and shared.error == 0
    copies = Layouts([[program, library], [program, copy]])
    assert copies.is_active and copies.error == 0
    assert Layouts([[program], [plugin]]).error > 0


def test_copies_last_only_as_long_as_their_draw(objects, tmp_path):
    layouts = Layouts([linked(objects, tmp_path), []])
    for seed in range(3):
        with layouts.drawn(Random(seed)) as layout:
            folder = layout.variables["SYCL_BENCH_LAYOUT"]
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    assert all(path.is_symlink() for path in files)
    del layouts
    assert not Path(folder).exists() and (tmp_path / "data").exists()


@pytest.mark.parametrize(
    "cause", ["position-independent", "too large", "no-compiler", "holds data"]
)
def test_a_binary_that_cannot_be_shifted_is_named_and_widens_intervals_more(
    objects, tmp_path, monkeypatch, cause
):
    program, library, _ = linked(objects, tmp_path)
    usual = Layouts([[program], [library]]).error
    if cause == "too large":
        monkeypatch.setattr(module, "_MOST_BYTES", 1000)
    elif cause == "no-compiler":
        monkeypatch.setenv("CXX", cause)
    elif cause == "holds data":
        program.write_bytes(program.read_bytes() + b"a payload")
    else:
        execute(["g++", "-no-pie", objects / "program.o", library, "-o", program])
    layouts = Layouts([[program], [library]])
    assert cause in layouts.unshifted["program"] and layouts.error > usual
    assert any("program" in note.text for note in layouts.notes())


def test_a_library_that_is_opened_through_a_link_keeps_that_links_origin(objects, tmp_path):
    program, _, plugin = linked(objects, tmp_path)
    (tmp_path / "deep/down").mkdir(parents=True)
    plugin.rename(tmp_path / "deep/down/b.so")
    plugin.symlink_to(tmp_path / "deep/down/b.so")
    assert printed(Layouts([[plugin], []]), 1, program, plugin)[1] == SUM


def test_two_copies_that_cannot_be_shifted_get_new_pages_and_no_wider_interval(objects, tmp_path):
    program, library, plugin = linked(objects, tmp_path)
    execute(["g++", "-no-pie", objects / "program.o", library, "-o", program])
    layouts = Layouts([[program], [Path(shutil.copy(program, tmp_path / "bin/copy"))]])
    assert printed(layouts, 1, program, plugin)[0] == SUM
    assert layouts.is_active and layouts.error == 0


@pytest.mark.parametrize("wrapper", [["env"], ["env", "-i"]])
def test_copies_that_never_reach_the_program_are_noticed(objects, tmp_path, wrapper):
    program, _, plugin = linked(objects, tmp_path)
    layouts = Layouts([[program], [plugin]])
    with layouts.drawn(Random(0)) as layout:
        execute([*wrapper, program, plugin], layout.applied_to({}))
    layouts.check_copies_loaded()
    assert bool(layouts.unshifted) == ("-i" in wrapper)
