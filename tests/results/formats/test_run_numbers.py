import shutil
from pathlib import Path

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.results.formats.reader import read_shards
from sycl_bench.results.formats.run_numbers import locate
from tests.support import ROOT

OLD, NEW = "Linux-CPython-3.11-64bit", "Linux-CPython-3.12-64bit"
FILES = (
    f".benchmarks/{OLD}/0001_base.json",
    f".benchmarks/{OLD}/0002_v1.2.json",
    f".benchmarks/{NEW}/0001_other.json",
    f"store [a]/{OLD}/0002_elsewhere.json",
)


@pytest.fixture(autouse=True)
def storages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in map(Path, FILES):
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "tests/data/format_1.json", file)


@pytest.mark.parametrize(
    ("typed", "file"),
    [
        ("0001_base", FILES[0]),
        ("0002", FILES[1]),
        ("0002_v1.2", FILES[1]),
        (f"{NEW}/0001", FILES[2]),
        (f".benchmarks/{NEW}/0001", FILES[2]),
        ("store [a]/0002", FILES[3]),
    ],
)
def test_a_number_is_read_from_its_file(typed, file):
    assert [run.source for run in read_shards(Path(typed))] == [file]


def test_a_file_or_folder_of_that_name_wins():
    shutil.copy(FILES[0], "0001")
    shutil.copytree(f".benchmarks/{NEW}", "0002")
    assert [run.source for run in read_shards(Path("0001"))] == ["0001"]
    assert [run.source for run in read_shards(Path("0002"))] == ["0002/0001_other.json"]


def test_a_session_gives_its_storage_and_prefers_its_own_machine():
    assert locate(Path("0002"), Path("store [a]")) == Path(FILES[3])
    assert locate(Path("0001"), machine=NEW) == Path(FILES[2])


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("0001", f"2 saved runs have that number; name one: {FILES[0]}, {FILES[2]}"),
        ("0003", "no such run in .benchmarks, where the latest is 0002"),
        ("gone/0002", "no saved run in .benchmarks/gone"),
        ("0001_base.json", "No such file"),
        ("1", "No such file"),
    ],
)
def test_an_ambiguous_or_absent_number_is_refused(typed, cause):
    with pytest.raises(UsageError, match=cause):
        read_shards(Path(typed))
