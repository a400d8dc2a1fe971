"""The folder in which a user's libraries replace a runtime's."""

from pathlib import Path

import pytest

from sycl_bench.runtime import cache, libraries
from sycl_bench.runtime.find import Runtime
from sycl_bench.runtime.libraries import LibraryError, with_libraries

ADAPTERS = ("libur_adapter_a.so", "libur_adapter_a.so.0", "libur_adapter_a_v2.so.0")


@pytest.fixture
def runtime(tmp_path, monkeypatch):
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setattr(libraries, "_in_use", set())
    for name in ("libsycl.so", "libsycl.so.9", *ADAPTERS):
        written(tmp_path / "runtime/lib" / name, "shipped")
    return Runtime(tmp_path / "runtime", "1", frozenset())


def written(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text)
    return path


def test_one_library_is_replaced_under_each_name_and_the_rest_stay_the_same_files(
    runtime, tmp_path
):
    derived = with_libraries(runtime, [written(tmp_path / "libur_adapter_a.so.0.13", "mine")])
    assert [(derived.lib / name).read_text() for name in ADAPTERS] == ["mine", "mine", "shipped"]
    for name in ("libsycl.so.9", ADAPTERS[2]):
        assert (derived.lib / name).samefile(runtime.lib / name)
    assert (derived.lib / "libsycl.so.9").resolve().parent == derived.lib


def test_libsycl_is_copied_where_it_cannot_be_linked(runtime, tmp_path, monkeypatch):
    def across_devices(*_):
        raise OSError

    monkeypatch.setattr(Path, "hardlink_to", across_devices)
    lib = with_libraries(runtime, [written(tmp_path / ADAPTERS[0], "mine")]).lib
    assert (lib / "libsycl.so.9").resolve().parent == lib


@pytest.mark.parametrize("name", ["libsycl.so.9", "libur_adapter_a.so.0"])
def test_rebuilds_are_followed_in_a_bounded_cache(runtime, tmp_path, name):
    for size in range(1, 10):
        libraries._in_use.clear()  # as for a new command
        derived = with_libraries(runtime, [written(tmp_path / name, "x" * size)])
        assert (derived.lib / name).read_text() == "x" * size
    assert len(list((cache.root() / "libraries").iterdir())) <= 8  # each folder has a lock file


def test_the_folders_of_a_long_sweep_all_stay(runtime, tmp_path):
    files = [written(tmp_path / str(step) / ADAPTERS[0], "") for step in range(7)]
    assert all(each.lib.is_dir() for each in [with_libraries(runtime, [file]) for file in files])


@pytest.mark.parametrize("names", [["libother.so"], ["libur_adapter.so"], ADAPTERS[:2]])
def test_an_unknown_name_or_a_second_replacement_is_refused(runtime, tmp_path, names):
    with pytest.raises(LibraryError):
        with_libraries(runtime, [written(tmp_path / name, "") for name in names])
