"""Reading a side's own libraries afresh."""

import shutil
import sys

import pytest

from sycl_bench.live.page_cache import unshared_binaries
from tests.repositories import Project
from tests.support import execute

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs ELF files")


def test_only_binaries_that_one_side_lacks_are_chosen(tmp_path):
    shared, link, old, new, script = (tmp_path / name for name in "abcde")
    for path in (shared, old, new):
        shutil.copy(shutil.which("true"), path)
    link.hardlink_to(shared)
    script.write_text("import this\n")
    found = unshared_binaries([shared, old, script], [link, new, tmp_path / "gone"])
    assert sorted(found) == [old, new]


PADDED_PROGRAM = 'cp "$(which true)" program && truncate -s 64M program'
WHOLE_FILE_CACHED = "fincore --bytes --noheadings --output RES program | grep -q 67108864"


@pytest.mark.skipif(not shutil.which("fincore"), reason="needs util-linux's fincore")
def test_a_gate_drops_the_pages_of_each_trees_program_between_pairs(tmp_path):
    """Each run reads the padding after the program's code, and the next finds it gone."""
    if "tmpfs" in execute(["stat", "--file-system", "--format=%T", tmp_path]).stdout:
        pytest.skip("a tmpfs keeps its pages")
    script = f"./program; {WHOLE_FILE_CACHED}; echo $? >> {tmp_path}/log; cat program > /dev/null"
    project = Project(tmp_path / "project", {"run.sh": script})
    options = (f"--prepare={PADDED_PROGRAM}", "--min-pairs=3", "--budget=0.01")
    project.gate(*options, "--", "sh", "run.sh", status=3)
    assert (tmp_path / "log").read_text().split() == ["1"] * 6
