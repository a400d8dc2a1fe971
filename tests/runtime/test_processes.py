import sys

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.runtime.mapped import other_runtimes, runtimes_among
from sycl_bench.runtime.processes import describe_output, last_lines, run, run_with_tail, tail_of


def test_input_is_given_and_the_streams_are_captured_apart(tmp_path):
    done = run(["sh", "-c", "cat; pwd >&2; exit 3"], stdin=b"in\xff", folder=tmp_path)
    assert (done.status, done.output, done.errors) == (3, "in\ufffd", f"{tmp_path}\n")


@pytest.mark.parametrize("runner", [run, run_with_tail])
@pytest.mark.parametrize("script", ["sleep 60 & sleep 60", "exec setsid sleep 60"])
def test_a_timeout_ends_the_program_and_its_children(runner, script):
    done = runner(["sh", "-c", script], timeout_seconds=0.2)
    assert done.status is None and 0.2 <= done.seconds < 30


def test_a_tail_is_bounded_and_daemons_are_named_and_killed():
    script = (
        "import subprocess\n"
        "subprocess.Popen(['sleep', '60'], start_new_session=True)\n"
        "print('x\\n' * 10**6 + 'end')"
    )
    done = run_with_tail([sys.executable, "-c", script])
    assert (done.status, done.left_running) == (0, ["sleep"])
    assert done.output.endswith("x\nend\n") and len(done.output) < 10**5


def test_the_tail_of_a_log_is_bounded(tmp_path):
    with (tmp_path / "log").open("a+b") as log:
        log.write(b"x" * 10**6 + b"end")
        tail = tail_of(log)
    assert tail.endswith("end") and len(tail) < 10**5


def test_a_python_crash_keeps_its_innermost_frames():
    assert last_lines("a\nb\n\nc\n", 2) == ["b", "c"]
    crash = "a\nFatal Python error: Aborted\ninner\nouter\nmain\n"
    assert last_lines(crash, 2) == ["Fatal Python error: Aborted", "inner"]


def test_a_full_disk_is_not_blamed_on_the_child():
    with pytest.raises(UsageError, match="the disk is full"):
        describe_output("cp: No space left on device", "the command")


def test_a_libsycl_from_elsewhere_is_found_through_links(tmp_path):
    for folder in ("chosen", "other"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "libsycl.so.9.0").touch()
        (tmp_path / folder / "libsycl.so").symlink_to("libsycl.so.9.0")
    loaded = runtimes_among([*tmp_path.glob("*/libsycl.so"), "/lib/libsycl-jit.so"])
    assert other_runtimes(loaded, tmp_path / "chosen") == [f"{tmp_path}/other/libsycl.so.9.0"]
