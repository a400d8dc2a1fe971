"""docs/install.md's commands, and the action's install, in environments of their own."""

import os
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from uv import find_uv_bin

from tests.recipes import action_step, blocks, shell
from tests.repositories import Project
from tests.support import BRIEF, ROOT, execute

SYCL_PACKAGES = ("dpctl", "dpnp", "intel", "mkl", "onemkl")


@pytest.fixture
def repository(tmp_path):
    copy = tmp_path / "repository"
    for name in ("sycl_bench", "configs"):
        shutil.copytree(ROOT / name, copy / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    for step in (["init"], ["add", "."], ["commit", "-m", "copy"]):
        execute(["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *step], cwd=copy)
    return copy


def install_tool(commands, folder):
    """Returns the environment that `uv tool install` made, at the versions that were tested."""
    variables = {
        "PATH": f"{Path(find_uv_bin()).parent}{os.pathsep}{os.environ['PATH']}",
        "UV_CONSTRAINT": (ROOT / "constraints.txt").as_uri(),
        "UV_PYTHON": sys.executable,
        "UV_TOOL_DIR": str(folder / "tools"),
        "UV_TOOL_BIN_DIR": str(folder / "bin"),
    }
    shell(commands, folder, variables)
    return folder / "tools/sycl-bench"


@pytest.mark.device
def test_the_action_installs_a_product_that_measures_a_shipped_config(tmp_path, monkeypatch):
    monkeypatch.setenv("OCL_ICD_FILENAMES", "")
    options = " ".join(["--config=quick", *BRIEF])
    inputs = {"mode": "run", "args": options, "head": "out/run.json", "cache": "false"}
    action_step("install", tmp_path, inputs, program=None)
    assert "direct, bypass" in action_step("execute", tmp_path, inputs, program=None).summary
    assert (tmp_path / "out/run.json").is_file()


def test_the_small_install_is_under_400_mb_and_has_no_sycl_package(tmp_path, repository):
    (commands,) = blocks("install.md", "Without SYCL")
    from_git = commands.replace(" .\n", f" git+{repository.as_uri()}\n")
    environment = install_tool(from_git, tmp_path)
    assert sum(path.lstat().st_size for path in environment.rglob("*")) < 400e6
    installed = [path.name for path in environment.glob("lib/*/site-packages/*.dist-info")]
    assert installed and not [name for name in installed if name.startswith(SYCL_PACKAGES)]

    program, sample = environment / "bin/sycl-bench", ROOT / "tests/data/format_1.json"
    (tmp_path / "runs").mkdir()
    shutil.copy(sample, tmp_path / "runs")
    assert "kernel" in execute([program, "compare", sample, sample], cwd=tmp_path).stdout
    assert "kernel[" in execute([program, "history", "runs", "--format=json"], cwd=tmp_path).stdout
    execute([program, "report", sample, "-o", "report.html"], cwd=tmp_path)
    assert 'class="plot' in (tmp_path / "report.html").read_text()
    assert execute([program, "run"], cwd=tmp_path, status=2).stderr.startswith("sycl-bench: ")

    suite = "def test_sum(benchmark): benchmark(sum, range(%d))"
    project = Project(tmp_path / "project", {"test_it.py": suite % 100})
    project.write({"test_it.py": suite % 10000})
    gate = [program, "gate", "--base-ref=main", "--pytest", "--", environment / "bin/pytest"]
    assert "1 slower" in execute(gate, {"OCL_ICD_FILENAMES": ""}, 1, project.root).stdout


@pytest.mark.parametrize("version", ["0.17.0", "0.21.1", "2024.2.1", "2025.3.3", "2027.0.0"])
def test_no_version_of_intels_packages_has_to_be_replaced(version):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = map(Requirement, project["dependencies"] + project["optional-dependencies"]["dpnp"])
    intels = [each for each in wanted if each.name.startswith(SYCL_PACKAGES)]
    assert len(intels) == 4 and all(version in each.specifier for each in intels)
