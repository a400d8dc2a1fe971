import base64
import hashlib
import json

import pytest

from sycl_bench.runtime.find import runtime_at
from tests.support import cli

LIBRARY = b"Intel(R) oneAPI DPC++/C++ Compiler 2026.1.1 (2026.1.1.20260801)"


def make_runtime(prefix):
    (prefix / "include/sycl").mkdir(parents=True)
    (prefix / "include/sycl/sycl.hpp").touch()
    (prefix / "lib").mkdir()
    (prefix / "lib/libsycl.so").write_bytes(LIBRARY)
    return prefix


def record_as_pip(prefix, library):
    folder = prefix / "lib/python3.11/site-packages/intel_sycl_rt-2026.1.2.dist-info"
    folder.mkdir(parents=True)
    digest = base64.urlsafe_b64encode(hashlib.sha256(library).digest()).decode().rstrip("=")
    (folder / "RECORD").write_text(f"../../libsycl.so,sha256={digest},{len(library)}\n")


def record_as_conda(prefix, library):
    (prefix / "conda-meta").mkdir()
    path = {"_path": "lib/libsycl.so", "sha256": hashlib.sha256(library).hexdigest()}
    record = json.dumps({"version": "2026.1.2", "paths_data": {"paths": [path]}})
    (prefix / "conda-meta/intel-sycl-rt-2026.1.2-h7a4b287_832.json").write_text(record)


@pytest.mark.parametrize("record", [record_as_pip, record_as_conda])
def test_a_runtime_is_labelled_by_its_package(tmp_path, record):
    record(make_runtime(tmp_path), LIBRARY)
    assert runtime_at(tmp_path).release == "2026.1.2"


@pytest.mark.parametrize("record", [record_as_pip, record_as_conda])
def test_a_library_that_replaced_the_packaged_one_keeps_its_own_stamp(tmp_path, record):
    record(make_runtime(tmp_path), b"another library")
    assert runtime_at(tmp_path).release == "2026.1.1"


@pytest.mark.device
@pytest.mark.parametrize(
    ("name", "cause"), [("a:b", "a colon"), ("a;b", "a semicolon"), ("$LIB", "$LIB")]
)
def test_a_runtime_that_no_search_path_can_name_is_refused(tmp_path, name, cause):
    done = cli("cache", "add", make_runtime(tmp_path / name), status=2)
    assert f"its path holds {cause}" in done.stderr


@pytest.mark.device
def test_spaces_and_other_dollar_signs_are_fine(tmp_path):
    prefix = make_runtime(tmp_path / "my $LIBRARY")
    assert cli("cache", "add", prefix).stdout == f"{prefix}\n"
