"""`gate --base-ref`, on scratch repositories whose programs report a fixed cost."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time

import pytest

from tests.repositories import BENCH, QUICK, REPORT, Project, ratio
from tests.support import COMMAND, ONE_PAIR, cli, comparisons, execute

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs glibc's loader")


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


@pytest.mark.parametrize("mistake", ["--treshold=5", "--threshold=-1", "--prepare=exit 1"])
def test_a_usage_error_ends_a_bisection(make, mistake):
    project = make()
    for cost in "234":
        project.commit({"cost": cost})
    project.git("bisect", "start", "HEAD", "HEAD~3")
    gate = [*COMMAND, "gate", "--base-ref=main~3", mistake, *BENCH]
    assert "first bad commit" not in project.git("bisect", "run", *gate, status=None)
    assert project.git("bisect", "log").count("git bisect") == 1


def test_a_hanging_build_ends_at_its_limit(make):
    done = make().gate("--prepare=sleep 600", "--prepare-timeout=0.2", *BENCH, status=2)
    assert "did not end within 0.2 s" in done.stderr


@pytest.mark.parametrize(
    ("given", "reader", "lines"),
    [
        ("seq 50000 > ../input; %s < ../input", "cat", 50000),
        ("seq 9 > ../input; { read line; %s; } < ../input", "cat", 8),
        ("seq 50000 | %s", "cat", 50000),
        ("{ seq 3; sleep 2; seq 4; } | %s", "cat", 7),
        ("yes | %s", "head -n 5", 5),
        ("mkfifo ../idle; %s <> ../idle", "seq 2", 2),
        ("%s <&-", "cat; seq 2", 2),
    ],
)
def test_each_run_gets_all_of_the_standard_input(make, given, reader, lines):
    project = make({"bench.sh": REPORT % f" ({reader}) | wc -l"})
    gate = shlex.join([*COMMAND, "gate", "--base-ref=main", *QUICK, *BENCH])
    done = execute(["sh", "-c", given % gate], project.variables, cwd=project.root)
    row = comparisons(done)["work"]
    assert (row["base"], row["head"], row["ratio"]) == (lines, lines, 1)


@pytest.mark.device
def test_a_command_gets_the_stub_and_must_load_the_runtime_that_was_named(tmp_path):
    code = "import dpctl, sys; sys.exit(dpctl.SyclQueue().backend != dpctl.backend_type.level_zero)"
    command = json.dumps(sys.executable) + f" -c '{code}'"
    one_pair = ("--budget=0.1", "--min-pairs=1")
    both = ("gate", *one_pair, f"--base-command={command}", f"--head-command={command}")
    done = cli(*both, "--driver=stub", "--format=json", status=3)
    assert comparisons(done)["command"]["ratio"] and json.loads(done.stdout)["stubbed"]
    refused = cli(
        "gate", "--base-command=true", "--head-command=true", "--runtime", sys.prefix, status=2
    )
    assert "loaded no libsycl" in refused.stderr
