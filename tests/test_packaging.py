import os
import shutil
import sys
import tomllib

import pytest
from uv import find_uv_bin

from tests.support import BRIEF, ONE_PAIR, ROOT, execute

ACTIONLINT = shutil.which(os.environ.get("ACTIONLINT", "actionlint"))
SYCL_PACKAGES = ("dpctl", "dpnp", "intel-", "mkl", "onemkl")


def environment_with(folder, *requirements):
    execute([find_uv_bin(), "venv", "--python", sys.executable, folder / "venv"])
    install = [find_uv_bin(), "pip", "install", "--python", folder / "venv/bin/python"]
    execute([*install, "--constraint", ROOT / "constraints.txt", *requirements])
    return folder / "venv/bin/sycl-bench"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    execute([find_uv_bin(), "build", "--wheel", "--out-dir", folder, ROOT])
    return next(folder.glob("*.whl"))


@pytest.mark.device
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_measures(tmp_path, wheel, source):
    if source == "git":
        copy = tmp_path / "repository"
        shutil.copytree(ROOT / "sycl_bench", copy / "sycl_bench")
        shutil.copytree(ROOT / "configs", copy / "configs")
        for name in ("pyproject.toml", "README.md", ".gitignore"):
            shutil.copy(ROOT / name, copy)
        for step in (["init"], ["add", "."], ["commit", "-m", "copy"]):
            execute(
                ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *step], cwd=copy
            )
    program = environment_with(tmp_path, wheel if source == "wheel" else f"git+{copy.as_uri()}")
    done = execute(
        [program, "run", *BRIEF, *ONE_PAIR], cwd=tmp_path, variables={"OCL_ICD_FILENAMES": ""}
    )
    assert "direct, bypass" in done.stdout
    assert "kernel[" in execute([program, "list", "--config", "quick"], cwd=tmp_path).stdout


def test_reading_results_needs_no_sycl_package(tmp_path, wheel):
    lines = (ROOT / "pyproject.toml").read_text()
    wanted = [each for each in tomllib.loads(lines)["project"]["dependencies"] if ";" not in each]
    program = environment_with(tmp_path, *wanted)
    environment = ["--python", program.with_name("python")]
    execute([find_uv_bin(), "pip", "install", *environment, "--no-deps", wheel])
    installed = execute([find_uv_bin(), "pip", "freeze", *environment]).stdout.split()
    assert not [name for name in installed if name.startswith(SYCL_PACKAGES)]

    sample = ROOT / "tests/data/format_1.json"
    (tmp_path / "runs").mkdir()
    shutil.copy(sample, tmp_path / "runs")
    assert "kernel[" in execute([program, "compare", sample, sample], cwd=tmp_path).stdout
    assert "kernel[" in execute([program, "history", "runs", "--format=json"], cwd=tmp_path).stdout
    execute([program, "report", sample, "-o", "report.html"], cwd=tmp_path)
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert execute([program, "run"], cwd=tmp_path, status=2).stderr.startswith("sycl-bench: ")


@pytest.mark.skipif(not ACTIONLINT, reason="needs actionlint")
def test_the_workflow_passes_actionlint():
    assert execute([ACTIONLINT, *(ROOT / ".github/workflows").iterdir()]).stdout == ""
