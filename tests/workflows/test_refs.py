"""`gate --base-ref`, on scratch repositories whose programs report a fixed cost."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.repositories import Project
from tests.support import COMMAND, ONE_PAIR, cli, comparisons, execute

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs glibc's loader")

QUICK = ("--min-pairs=5", "--format=json")
REPORT = """#!/bin/sh
echo "[{\\"name\\": \\"work\\", \\"unit\\": \\"bytes\\", \\"value\\": $(%s)}]" > "$1"
"""
BENCH = ("--", "./bench.sh", "{output}")
IMPORTING = {
    "src/solver/__init__.py": "COST = 100\n",
    "bench.sh": REPORT % '$PYTHON -c "import solver; print(solver.COST)"',
}


@pytest.fixture
def make(tmp_path):
    def project(files=None):
        files = {"cost": "100", "bench.sh": REPORT % "cat cost", **(files or {})}
        return Project(tmp_path / "my project", files, {"SYCL_BENCH_CACHE": str(tmp_path / "c")})

    return project


def ratio(done):
    return pytest.approx(comparisons(done)["work"]["ratio"])


def test_head_is_the_working_tree_and_the_checkout_is_only_read(make):
    project = make({"extra": "0", "bench.sh": REPORT % "expr $(cat cost) + $(cat extra)"})
    project.write({"cost": "120\n"})
    project.git("rm", "--cached", "extra")
    project.write({"extra": "30\n"})
    before = project.state()
    done = project.gate(*QUICK, "--prepare=touch built", *BENCH, status=1)
    assert ratio(done) == 1.5
    assert project.state() == before
    assert "head is the working tree" in done.stdout


def test_base_is_prepared_once_and_head_follows_each_edit(make, tmp_path):
    project, log = make({"cost": "1", "a": "100", "sub/folder/b": ""}), tmp_path / "log"
    prepare = f"--prepare=cp a cost; ls sub/* >> {log}"
    assert ratio(project.gate(*QUICK, prepare, *BENCH)) == 1
    project.write({"a": "200"})
    (project.root / "sub/folder/b").rename(project.root / "sub/folder/c")
    assert ratio(project.gate(*QUICK, prepare, *BENCH, status=1)) == 2
    assert log.read_text().split() == ["b", "b", "c"]
    listed = cli("cache", "list", variables=project.variables).stdout
    assert listed.count("trees") == 2


def test_two_refs_from_a_subfolder_with_a_saved_head(make, tmp_path):
    project = make({"deep/cost": "100", "deep/bench.sh": REPORT % "cat cost"})
    project.git("switch", "--create", "slow")
    slow = project.commit({"deep/cost": "300"})
    project.git("switch", "main")
    project.commit({"deep/cost": "50"})
    saved = tmp_path / "head.json"
    words = (*QUICK, "--head-ref=slow", "-o", saved, *BENCH)
    done = project.gate(*words, status=1, folder="deep")
    assert ratio(done) == 6
    assert "1 commit that head lacks" in done.stdout
    assert slow in saved.read_text()
    assert ratio(project.gate(*words, status=1, folder="deep", base="main...slow")) == 3


def test_links_do_not_lead_a_side_back_to_the_checkout(make, tmp_path):
    project = make({"bench.sh": REPORT % 'cat "$2"'})
    (project.root / "absolute").symlink_to(project.root / "cost")
    (tmp_path / "link").symlink_to(project.root)
    project.commit({})
    project.write({"cost": "200"})
    for path in ("absolute", tmp_path / "link/cost"):
        assert ratio(project.gate(*QUICK, *BENCH, path, status=1)) == 2


def test_a_folder_that_became_a_link_loses_no_file(make):
    project = make({"src/a": "old", "src/b": "old"})
    (project.root / "src").rename(project.root / "moved")
    (project.root / "src").symlink_to(project.root / "moved")
    project.write({"moved/a": "uncommitted work"})
    before = project.state()
    for _ in range(2):
        project.gate(*QUICK, *BENCH)
        assert project.state() == before


def test_a_link_that_a_build_made_is_never_written_through(make, tmp_path):
    project, shared = make({"data/input": "sample"}), tmp_path / "shared"
    shared.mkdir()
    (shared / "input").write_text("the real data")
    prepare = f"--prepare=rm -rf data .git; ln -s {shared} data; ln -s {shared} .git"
    project.gate(*QUICK, prepare, *BENCH)
    project.write({"data/input": "edited"})
    project.gate(*QUICK, prepare, *BENCH)
    project.git("rm", "--force", "data/input")
    project.gate(*QUICK, prepare, *BENCH)
    assert {path.name: path.read_text() for path in shared.iterdir()} == {"input": "the real data"}


def test_a_submodule_is_at_each_sides_commit(make, tmp_path):
    library = Project(tmp_path / "library", {"cost": "100"})
    project = make({"bench.sh": REPORT % "cat library/cost"})
    project.git("submodule", "add", library.root, "library")
    project.commit({})
    project.write({"library/cost": "200"})
    assert ratio(project.gate(*QUICK, *BENCH, status=1)) == 2


@pytest.mark.parametrize(
    ("words", "base", "message"),
    [
        (BENCH, "mian", "did you mean main"),
        (("--prepare=exit 7", *BENCH), "main", "--prepare ended with status 7 in base's tree"),
        (("--", "./ignored.sh"), "main", "build it with --prepare"),
        (("--runtime=ignored.sh", *BENCH), "main", "base's tree has no such file"),
        (("--runtime=instal",), "main", "--runtime instal: base's tree has no such file"),
        (ONE_PAIR, "main", "nothing that would be measured comes from base's tree"),
    ],
)
def test_mistakes_are_named(make, words, base, message):
    project = make({".gitignore": "ignored.sh", "ignored.sh": "#!/bin/sh"})
    assert message in project.gate(*words, base=base, status=2).stderr


def test_a_shallow_clone_finds_origins_branch_or_gives_the_remedy(make, tmp_path):
    project = make()
    project.git("switch", "--create", "slow")
    project.commit({"cost": "200"})
    project.git("clone", "--depth=1", project.root.as_uri(), tmp_path / "clone")
    project.root = tmp_path / "clone"
    assert "fetch-depth: 0" in project.gate(*BENCH, status=2).stderr
    project.git("fetch", "--depth=1", "origin", "main:refs/remotes/origin/main")
    assert ratio(project.gate(*QUICK, "--prepare=git log", *BENCH, status=1)) == 2


def environment_in(project):
    """A virtual environment inside the checkout that git does not ignore, and its packages."""
    folder = project.root / "env"
    execute([sys.executable, "-m", "venv", "--without-pip", folder])
    project.variables["PYTHON"] = "python"
    project.variables["PATH"] = f"{folder}/bin:/usr/bin:/bin"
    return next(folder.glob("lib/*/site-packages"))


FINDER = """
import sys, importlib.util
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "solver":
            return importlib.util.spec_from_file_location(name, %r)
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("by", ["path file", "finder", "PYTHONPATH"])
def test_an_editable_install_gives_each_side_its_own_code(make, by):
    project = make(IMPORTING)
    packages, source = environment_in(project), project.root / "src"
    if by == "path file":
        (packages / "solver.pth").write_text(str(source))
    elif by == "finder":
        (packages / "sitecustomize.py").write_text(FINDER % str(source / "solver/__init__.py"))
    else:
        project.variables["PYTHONPATH"] = f"{source}:{Path(__file__).parents[2]}"
    project.write({"src/solver/__init__.py": "COST = 200\n"})
    assert ratio(project.gate(*QUICK, *BENCH, status=1)) == 2


def test_python_code_that_the_sides_would_share_is_refused(make):
    project = make(IMPORTING)
    packages = environment_in(project)
    (packages / "solver").mkdir()
    (packages / "solver/__init__.py").write_text("COST = 1")
    assert "the installed copy" in project.gate(*BENCH, status=2).stderr
    isolated = project.gate(*BENCH, status=2, variables={"PYTHON": "python -I"})
    assert "ran Python with -I" in isolated.stderr
    (packages / "solver-1.dist-info").mkdir()
    install = f"--prepare=pwd > '{packages}/solver-1.dist-info/direct_url.json'"
    assert "installed solver from head's" in project.gate(install, *BENCH, status=2).stderr


def test_a_library_from_the_checkout_is_refused_until_each_side_builds_its_own(make, tmp_path):
    project = make({".gitignore": "*.so", "cost.c": "int cost(void) { return 100; }"})
    project.commit({"bench.sh": REPORT % (tmp_path / "main")})
    project.write({"cost.c": "int cost(void) { return 200; }"})
    build = "gcc -shared -o libcost.so cost.c"
    (tmp_path / "main.c").write_text('int cost(), printf(); int main() { printf("%d", cost()); }')
    execute(["sh", "-c", f"{build} && gcc -w -o ../main ../main.c -L. -lcost"], cwd=project.root)
    (project.root / "lib").mkdir()
    (project.root / "libcost.so").rename(project.root / "lib/libcost.so")
    project.variables["LD_LIBRARY_PATH"] = str(project.root / "lib")
    refused = project.gate(*BENCH, status=2).stderr
    assert f"base loaded {project.root}/lib/libcost.so" in refused
    prepare = f"--prepare={build} && mkdir -p lib && mv libcost.so lib"
    assert ratio(project.gate(*QUICK, prepare, *BENCH, status=1)) == 2


def test_ctrl_c_in_a_build_leaves_nothing_half_made(make, tmp_path):
    project, mark = make(), tmp_path / "building"
    prepare = f"--prepare=test -e {mark} || {{ echo 1 > cost; touch {mark}; sleep 60; }}"
    words = [*COMMAND, "gate", "--base-ref=main", prepare, *BENCH]
    variables = {**os.environ, **project.variables}
    with subprocess.Popen(words, cwd=project.root, env=variables) as process:
        while not mark.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert ratio(project.gate(*QUICK, prepare, *BENCH)) == 1


def test_git_bisect_run_skips_what_does_not_build_or_run(make):
    project = make({"build.sh": "#!/bin/sh"})
    good = project.git("rev-parse", "HEAD")
    project.commit({"build.sh": "#!/bin/sh\nexit 1"})
    project.commit({"build.sh": "#!/bin/sh", "cost": "broken"})
    project.commit({"cost": "100"})
    culprit = project.commit({"cost": "200"})
    project.git("bisect", "start", "HEAD", good)
    gate = [*COMMAND, "gate", f"--base-ref={good}", "--prepare=./build.sh", *QUICK, *BENCH]
    assert f"{culprit} is the first bad commit" in project.git("bisect", "run", *gate)
    assert "git bisect skip" in project.git("bisect", "log")


@pytest.mark.device
def test_a_command_gets_the_stub_and_must_load_the_runtime_that_was_named(tmp_path):
    code = "import dpctl, sys; sys.exit(dpctl.SyclQueue().backend != dpctl.backend_type.level_zero)"
    command = json.dumps(sys.executable) + f" -c '{code}'"
    both = ("gate", "--budget=0.1", f"--base-command={command}", f"--head-command={command}")
    done = cli(*both, "--driver=stub", "--format=json", status=3)
    assert comparisons(done)["command"]["ratio"] and json.loads(done.stdout)["stubbed"]
    refused = cli(
        "gate", "--base-command=true", "--head-command=true", "--runtime", sys.prefix, status=2
    )
    assert "loaded no libsycl" in refused.stderr
