import os
import stat
from pathlib import Path

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.files import write_atomically


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755], ids=oct)
def test_replacing_a_file_keeps_its_mode_also_through_a_link(tmp_path, mode):
    path, link = tmp_path / "run.json", tmp_path / "link.json"
    path.write_text("old")
    path.chmod(mode)
    link.symlink_to(path)
    write_atomically(link, "new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_replacing_a_file_as_root_keeps_its_owner(tmp_path):
    path = tmp_path / "run.json"
    path.touch()
    os.chown(path, 1234, 5678)
    write_atomically(path, "new")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_named():
    with pytest.raises(UsageError, match="cannot write /dev/full: the disk is full"):
        write_atomically(Path("/dev/full"), "new")
