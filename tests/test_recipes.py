"""docs/ci.md, followed in scratch repositories.

Counting is slow, so recorded files stand in for `sycl-bench run`. With RECIPE_MEASURES=1 the first
test really counts.
"""

import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
import yaml

from tests.recipes import COUNTED, GIT_IDENTITY, PROGRAM, action_step, blocks, shell
from tests.support import ROOT, execute

ACTIONLINT = shutil.which(os.environ.get("ACTIONLINT", "actionlint"))
FIRST_STEPS = blocks("ci.md", "From nothing to an accepted regression")
HISTORY = "A history, with a retry"
WORKFLOWS = ("A pytest suite", "A saved baseline", "A live gate", HISTORY)


@pytest.fixture(autouse=True)
def a_users_shell(monkeypatch):
    monkeypatch.setenv("PATH", f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}")
    for name, value in GIT_IDENTITY.items():
        monkeypatch.setenv(name, value)


def with_recordings(script):
    """A command is replaced only by the file that this very command wrote."""
    for file in COUNTED.iterdir():
        command = json.loads(file.read_text())["sycl_bench"]["command"]
        script = script.replace(f"{command}\n", f"cp '{file}' .\n")
    assert "sycl-bench run" not in script, "the manual changed: record tests/data/recipe again"
    return script


def test_a_new_repository_gets_to_a_failing_verdict_and_then_to_an_accepted_one(tmp_path):
    measures = os.environ.get("RECIPE_MEASURES")
    start, regress, accept = FIRST_STEPS if measures else map(with_recordings, FIRST_STEPS)
    shell(start, tmp_path)
    assert "3 slower" in shell(regress, tmp_path / "demo", status=1).stdout
    accepted = " ".join(shell(accept, tmp_path / "demo").stdout.split())
    assert "3 accepted" in accepted and "launch properties are validated now" in accepted

    (workflow,) = blocks("ci.md", "A saved baseline", "yaml")
    gate = yaml.safe_load(workflow)["jobs"]["gate"]["steps"][-1]["with"]
    assert "3 accepted" in action_step("execute", tmp_path / "demo", gate).summary


@pytest.fixture
def origin(tmp_path):
    """A server's copy of the first steps' repository, with the history's branch."""
    remote = "git clone --bare . ../origin && git remote add origin ../origin\n"
    shell(with_recordings(FIRST_STEPS[0]) + remote + blocks("ci.md", HISTORY)[0], tmp_path)
    return tmp_path / "origin"


def job_folder(origin, name, milliseconds):
    """A fresh checkout whose benchmark.sh measures these times, one for each attempt."""
    folder = origin.with_name(name)
    execute(["git", "clone", origin, folder])
    for attempt, value in enumerate(milliseconds, 1):
        (folder / f"{attempt}.json").write_text(
            json.dumps([{"name": "solve", "value": value, "unit": "ms"}])
        )
    (folder / "benchmark.sh").write_text('#!/bin/sh\ncp "$(basename "$1")" "$1"\n')
    (folder / "benchmark.sh").chmod(0o755)
    return folder


def stored_files(origin):
    listing = ["git", "ls-tree", "-r", "--name-only", "benchmark-results"]
    return subprocess.check_output(listing, cwd=origin).split()


NIGHTS = {"1-first": ([100], 0), "2-bad-night": ([108, 101], 0), "3-regression": ([150], 1)}
"""Each night's attempts, and the status that it ends with. No two files are alike, since two
nights may fall in one second, and the later file would then be taken for a copy."""


def test_githubs_history_retries_an_undecided_night_and_stores_every_attempt(origin):
    workflow = yaml.safe_load(blocks("ci.md", HISTORY, "yaml")[0])
    _, checkout, measure, gate, again, last_gate, store = workflow["jobs"]["gate"]["steps"]
    assert again["if"] == last_gate["if"] == f"steps.{gate['id']}.outputs.verdict == 'inconclusive'"
    for night, (times, status) in NIGHTS.items():
        folder, wanted = job_folder(origin, night, times), checkout["with"]
        execute(["git", "clone", "--branch", wanted["ref"], origin, folder / wanted["path"]])
        shell(measure["run"], folder)
        step = action_step("execute", folder, gate["with"], status=None)
        if step.outputs["verdict"] == "inconclusive":
            shell(again["run"], folder)
            step = action_step("execute", folder, last_gate["with"], status)
        assert step.outputs["verdict"] == ("failed" if status else "passed")
        shell(store["run"], folder / store["working-directory"], {"GITHUB_RUN_ID": night})
    assert len(stored_files(origin)) == 4


def test_gitlabs_history_does_the_same(origin):
    job = yaml.safe_load(blocks("ci.md", "GitLab", "yaml")[0])["history"]
    for night, (times, status) in NIGHTS.items():
        folder = job_folder(origin, night, times)
        variables = {"CI_REPOSITORY_URL": origin.as_uri(), "CI_JOB_ID": night}
        shell("\n".join(job["script"]), folder, variables, status)
        report = ElementTree.parse(folder / job["artifacts"]["reports"]["junit"])
        assert len(report.findall(".//failure")) == status
    assert len(stored_files(origin)) == 4


@pytest.mark.skipif(not ACTIONLINT, reason="needs actionlint")
def test_the_recipes_and_our_own_workflow_pass_actionlint_with_the_action(tmp_path):
    """actionlint checks an action, and the inputs that it is given, only if it is local."""
    execute(["git", "init", tmp_path])
    shutil.copy(ROOT / "action.yml", tmp_path)
    workflows = shutil.copytree(ROOT / ".github/workflows", tmp_path / ".github/workflows")
    for number, heading in enumerate(WORKFLOWS):
        (recipe,) = blocks("ci.md", heading, "yaml")
        (workflows / f"{number}.yml").write_text(recipe.replace("OWNER/sycl-bench@main", "./"))
    assert execute([ACTIONLINT], cwd=tmp_path).stdout == ""
