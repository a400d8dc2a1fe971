import pytest

pytestmark = pytest.mark.device


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Missing argument"),
        ("-- no-such-program", "no such command on PATH"),
        ("-- ./plain.txt", "not an executable file"),
        ("-o profile.txt -- touch ran", "must end in .json or .html"),
        ("-o missing/profile.json -- touch ran", "there is no folder"),
        ("--device opencl:cpu:3 -- touch ran", "BACKEND:TYPE or BACKEND:INDEX"),
        ("--device cuda:gpu --driver stub -- touch ran", "cannot stand in for cuda:gpu"),
        ("--runtime 2024.2 -- touch ran", "too old"),
    ],
)
def test_bad_input_is_refused_before_the_program_runs(call, tmp_path, line, message):
    (tmp_path / "plain.txt").touch()
    status, _, errors = call(f"profile {line}")
    assert status == 2 and message in errors
    assert not (tmp_path / "ran").exists()
