import json

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.results.formats import compute_csv, content, reader
from sycl_bench.results.formats.fields import MOST_ROWS
from sycl_bench.results.formats.reader import read_run

ROW = {"name": "a", "value": 1, "unit": "ms"}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "file").write_text(text)
        return read_run(tmp_path / "file")

    return read


@pytest.mark.parametrize(
    ("start", "piece", "count", "cause"),
    [
        ("[", "{},", content.MOST_CONTAINERS, "1,000,000 objects"),
        ('"[', "{},", content.MOST_CONTAINERS, "1,000,000 objects"),
        ("[", "0,", content.MOST_VALUES + 1, "8,000,000 keys and values"),
        ("{", '"":0,', content.MOST_VALUES // 2 + 1, "8,000,000 keys and values"),
        ("", "a\n", content.MOST_LINES + 1, "1,000,000 lines"),
    ],
)
def test_a_small_file_of_too_many_parts_is_refused_unparsed(read, start, piece, count, cause):
    with pytest.raises(UsageError, match=cause):
        read(start + piece * count)


def test_too_many_rows_are_refused(read, monkeypatch):
    with pytest.raises(UsageError, match="limit of 100,000 entries"):
        read(json.dumps([ROW] * (MOST_ROWS + 1)))
    monkeypatch.setattr(compute_csv, "MOST_ROWS", 2)
    with pytest.raises(UsageError, match="limit of 2 rows"):
        read("TestCase,Median [us]\n" + "A(b=1),1\n" * 3)


@pytest.mark.parametrize("escaped", [False, True])
def test_an_emoji_halves_the_size_limit(read, monkeypatch, escaped):
    monkeypatch.setattr(content, "MOST_BYTES", 100)
    assert read(json.dumps([ROW | {"extra": "\N{MICRO SIGN}" * 2}], ensure_ascii=escaped)).rows
    with pytest.raises(UsageError, match="with emoji"):
        read(json.dumps([ROW | {"extra": "\N{ROCKET}"}], ensure_ascii=escaped))


def test_a_lack_of_memory_names_the_file(read, monkeypatch):
    def exhausted(_):
        raise MemoryError

    monkeypatch.setattr(reader, "as_json", exhausted)
    with pytest.raises(UsageError, match="file: there is not enough memory"):
        read("[]")
