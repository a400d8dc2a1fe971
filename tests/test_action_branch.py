"""The action's `mode: branch`: its caches, its checkout, and its headlines."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.recipes import ACTION, action_step, stand_in
from tests.repositories import Project
from tests.support import execute

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs glibc's loader")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="gives files to another user")

RESULT = '[{"name": "work", "unit": "bytes", "value": %d}]'
COMMAND = "--min-pairs 5 -- cp result.json {output}"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", {"result.json": RESULT % 100, ".gitignore": ".runner"})


@pytest.fixture
def trigger(tmp_path, monkeypatch):
    def trigger(name, event):
        (tmp_path / "event.json").write_text(json.dumps(event))
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
        monkeypatch.setenv("GITHUB_EVENT_NAME", name)

    return trigger


def pull_request(base, head):
    return {"pull_request": {"base": {"sha": base}, "head": {"sha": head}}}


def headline(done):
    (line,) = re.findall(r"^::error .*", done.log, re.M)
    return line


def job(folder, inputs, archives, status=0):
    """On a fresh runner. As actions/cache does, take the key, or else the newest of a prefix."""
    shutil.rmtree(folder / ".runner", ignore_errors=True)
    outputs = action_step("prepare", folder, inputs).outputs
    (restore,) = (step["with"] for step in ACTION["runs"]["steps"] if step.get("id") == "builds")
    path, key, fallbacks = (
        outputs[re.search(r"outputs\.([\w-]+)", restore[name])[1]]
        for name in ("path", "key", "restore-keys")
    )
    prefixes = [key, *fallbacks.splitlines()]
    found = [name for prefix in prefixes for name in reversed(archives) if name.startswith(prefix)]
    Path(path).mkdir(parents=True)
    if found:
        execute(["tar", "-xf", archives[found[0]], "-C", path])
    action_step("execute", folder, inputs, status)
    if key not in archives:
        archives[key] = folder.with_name(f"{len(archives)}.tar")
        execute(["tar", "--posix", "-cf", archives[key], "-C", path, "."])


def test_a_push_saves_the_build_that_later_gates_need_as_their_base(tmp_path, project, trigger):
    built, archives = tmp_path / "built", {}
    inputs = {"mode": "branch", "args": f"--prepare 'cat name >> {built}' {COMMAND}"}

    def builds(name, event, status=0):
        trigger(name, event)
        built.write_text("")
        job(project.root, inputs, archives, status)
        return sorted(built.read_text().split())

    first = project.commit({"name": "first\n"})
    second = project.commit({"name": "second\n"})
    assert builds("push", {"before": first}) == ["first", "second"]
    third = project.commit({"name": "third\n"})
    assert builds("push", {"before": second}) == ["third"]
    head = project.commit({"name": "proposed\n", "result.json": RESULT % 200})
    assert builds("pull_request", pull_request(third, head), status=1) == ["proposed"]


def test_a_push_whose_checkout_was_changed_is_gated_as_it_is(project, trigger):
    trigger("push", {"before": project.git("rev-parse", "HEAD")})
    project.commit({"unrelated": ""})
    project.write({"result.json": RESULT % 200})
    done = action_step("execute", project.root, {"mode": "branch", "args": COMMAND}, status=1)
    assert done.outputs == {"verdict": "failed"}


def test_options_for_the_trees_reach_the_gate_and_a_named_head_stays(tmp_path, project, trigger):
    base = project.git("rev-parse", "HEAD")
    trigger("push", {"before": base})
    inputs = {"mode": "branch", "args": "--install --prepare-timeout 60 --head-ref=v2 -- python b"}
    action_step("execute", project.root, inputs, program=stand_in(tmp_path))
    assert json.loads((tmp_path / "arguments.json").read_text()) == [
        *("gate", "--install", "--prepare-timeout", "60", "--head-ref=v2"),
        *("--format=markdown", f"--base-ref={base}", "--", "python", "b"),
    ]


def test_jobs_that_build_with_other_flags_do_not_share_a_key(project, monkeypatch):
    keys = set()
    for flags in ("-O2", "-O3"):
        monkeypatch.setenv("CFLAGS", flags)
        inputs = {"mode": "branch", "base": "main"}
        keys.add(action_step("prepare", project.root, inputs).outputs["builds-key"])
    assert len(keys) == 2


@as_root
def test_a_container_job_gates_another_users_checkout_and_keeps_the_git_config(
    tmp_path, project, trigger, monkeypatch
):
    library = Project(tmp_path / "library", {"code": ""})
    project.git("submodule", "add", library.root, "library")
    base = project.commit({})
    trigger("pull_request", pull_request(base, project.commit({"result.json": RESULT % 200})))
    checkout = tmp_path / 'the "checkout"'
    project.git("clone", "--depth=1", "--recurse-submodules", project.root.as_uri(), checkout)
    execute(["chown", "-R", "1001", checkout])
    settings = "[user]\nname = from-the-user\n"
    (tmp_path / ".gitconfig").write_text(settings)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("GIT_CONFIG_GLOBAL", raising=False)
    assert "safe.directory" in execute(["git", "status"], status=128, cwd=checkout).stderr

    check = "test -f library/code && git config user.name | grep from-the-user"
    inputs = {"mode": "branch", "args": f"--prepare '{check}' {COMMAND}"}
    action_step("prepare", checkout, inputs)
    assert action_step("execute", checkout, inputs, status=1).outputs == {"verdict": "failed"}
    assert (tmp_path / ".gitconfig").read_text() == settings


@as_root
def test_a_git_too_old_to_be_told_of_the_owner_is_the_headline(tmp_path, project, monkeypatch):
    old_git = tmp_path / "git"
    old_git.write_text(f'#!/bin/sh\nGIT_CONFIG_GLOBAL=/dev/null exec {shutil.which("git")} "$@"\n')
    old_git.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    execute(["chown", "-R", "1001", project.root])
    done = action_step("prepare", project.root, {"mode": "branch", "base": "main"}, status=2)
    assert "safe.directory" in headline(done)


def test_the_headline_tells_no_git_from_no_checkout_from_no_such_ref(
    tmp_path, project, monkeypatch
):
    inputs = {"mode": "branch", "base": "mian"}
    project.git("remote", "add", "origin", project.root)
    assert "remote ref mian" in headline(action_step("prepare", project.root, inputs, 2))
    assert "no checkout" in headline(action_step("prepare", tmp_path, inputs, 2))
    (tmp_path / "bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs git" in headline(action_step("prepare", project.root, inputs, 2))
