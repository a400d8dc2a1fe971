"""The action on a pytest suite: what it installs, and docs/ci.md's recipe."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from uv import find_uv_bin

from tests.recipes import action_step, blocks, stand_in
from tests.repositories import Project
from tests.support import ROOT, execute

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs glibc's loader")

FILES = {
    ".gitignore": ".runner\n.venv\n",
    ".github/workflows/gate.yml": "uses: OWNER/sycl-bench@main",
    "pyproject.toml": '[project]\nname = "summing"\nversion = "1"\n',
    "src/summing.py": "def work(): return sum(range(1000))",
    "benchmarks/test_it.py": "import summing\ndef test_work(benchmark): benchmark(summing.work)",
}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", FILES)


@pytest.fixture
def programs(tmp_path, project, monkeypatch):
    """The only folder on the job's PATH. It has no valgrind, and no SYCL beside it."""
    folder = tmp_path / "job/bin"
    folder.mkdir(parents=True)
    for name in ("bash", "env", "git"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    return folder


def kind_of_install(folder, args):
    outputs = action_step("prepare", folder, {"mode": "live", "args": args}).outputs
    return Path(outputs["program"]).parents[2].name


@pytest.mark.parametrize(
    ("args", "kind"),
    [
        ("--pytest -- pytest --device=cuda", "small"),
        ("--pytest --device cpu -- pytest", "full"),
        ("--pytest --head-runtime=2026.0.0 -- pytest", "full"),
        ("--pytest --metric submissions -- pytest", "full"),
        ("-- ./bench --pytest", "full"),
    ],
)
def test_the_runtime_is_left_out_unless_an_option_needs_it(project, programs, args, kind):
    assert kind_of_install(project.root, args) == kind


@pytest.mark.parametrize("prefix", ["job", "project/.venv", "oneapi"])
def test_a_job_that_has_a_runtime_gets_our_cpu_driver(
    tmp_path, project, programs, monkeypatch, prefix
):
    (tmp_path / prefix / "lib").mkdir(parents=True)
    (tmp_path / prefix / "lib/libsycl.so.9").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "oneapi/lib"))
    assert kind_of_install(project.root, "--pytest -- .venv/bin/pytest") == "full"


def test_so_does_a_checkout_that_names_sycl_or_cannot_be_searched(tmp_path, project, programs):
    project.commit({"tox.ini": "deps = dpnp"})
    for folder in (project.root, tmp_path):
        assert kind_of_install(folder, "--pytest -- tox") == "full"


@pytest.mark.parametrize(("has_valgrind", "apt_status"), [(False, 0), (False, 100), (True, 0)])
def test_a_missing_valgrind_is_installed_or_else_warned_of(
    tmp_path, project, programs, has_valgrind, apt_status
):
    own = project.root / ".runner/sycl-bench/small/venv/bin"
    own.mkdir(parents=True)
    stand_in(own).rename(own / "uv")
    stand_in(tmp_path, apt_status).rename(programs / "apt-get")
    (programs / "sudo").write_text('#!/bin/sh\nshift\nexec "$@"\n')
    (programs / "sudo").chmod(0o755)
    if has_valgrind:
        (programs / "valgrind").touch(0o755)
    inputs = {"mode": "live", "args": "--pytest -- pytest"}
    log = action_step("install", project.root, inputs, program=None).log
    assert ("::warning" in log) == bool(apt_status)
    asked = tmp_path / "arguments.json"
    assert not asked.exists() if has_valgrind else "valgrind" in json.loads(asked.read_text())


@pytest.mark.slow
def test_the_recipe_fails_a_slower_branch_with_no_sycl_installed(tmp_path, project, monkeypatch):
    (recipe,) = blocks("ci.md", "A pytest suite", "yaml")
    *_, dependencies, gate = yaml.safe_load(recipe)["jobs"]["gate"]["steps"]
    base = project.git("rev-parse", "HEAD")
    project.commit({"src/summing.py": "def work(): return sum(range(5000))"})
    uv, python = find_uv_bin(), tmp_path / "job/bin/python"
    execute([uv, "venv", "--python", sys.executable, tmp_path / "job"])
    pinned = ("--python", python, "--constraint", (ROOT / "constraints.txt").as_uri())
    execute([uv, *dependencies["run"].split(), *pinned], cwd=project.root)
    project.git("clean", "-dfx")
    (python.parent / "apt-get").symlink_to(shutil.which("false"))  # Install nothing here.
    monkeypatch.setenv("PATH", f"{python.parent}{os.pathsep}{os.defpath}")
    for name in ("LD_LIBRARY_PATH", "OCL_ICD_FILENAMES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SYCL_BENCH_CACHE", str(tmp_path / "cache"))

    inputs = gate["with"] | {"base": base, "cache": "false"}
    action_step("install", project.root, inputs, program=None)
    done = action_step("execute", project.root, inputs, status=1, program=None)
    assert "slower" in done.summary and "work" in done.summary
    assert list(tmp_path.rglob("sycl_bench-*.dist-info"))
    assert not list(tmp_path.rglob("libsycl.so*")) and not list(tmp_path.rglob("dpctl-*"))
