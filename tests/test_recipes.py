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
HISTORY = "A stored history, with shards"
WORKFLOWS = ("A saved baseline", "A live gate", HISTORY)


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


def job_folder(origin, recording):
    """A fresh checkout, with the recording's rows as two shards in `head`."""
    folder = origin.with_name(recording)
    execute(["git", "clone", origin, folder])
    (folder / "head").mkdir()
    for number, in_order in enumerate((True, False), 1):
        run = json.loads((COUNTED / f"{recording}.json").read_text())
        run["benchmarks"] = [r for r in run["benchmarks"] if r["params"]["in_order"] is in_order]
        run["sycl_bench"]["shard"] = [number, 2]
        (folder / f"head/{number}.json").write_text(json.dumps(run))
    return folder


def stored_files(origin):
    listing = ["git", "ls-tree", "-r", "--name-only", "benchmark-results"]
    return subprocess.check_output(listing, cwd=origin).split()


def test_githubs_history_passes_its_first_night_then_fails_a_slower_one_and_stores_both(origin):
    workflow = yaml.safe_load(blocks("ci.md", HISTORY, "yaml")[0])
    _, checkout, _, gate, store = workflow["jobs"]["gate"]["steps"]
    for night, status, said in (("baseline", 0, "no earlier run"), ("head", 1, "3 slower")):
        folder = job_folder(origin, night)
        wanted = checkout["with"]
        execute(["git", "clone", "--branch", wanted["ref"], origin, folder / wanted["path"]])
        assert said in action_step("execute", folder, gate["with"], status).summary
        shell(store["run"], folder / store["working-directory"], {"GITHUB_RUN_ID": night})
    assert len(stored_files(origin)) == 4


def test_gitlabs_jobs_report_a_slower_head_and_store_it(origin):
    jobs = yaml.safe_load(blocks("ci.md", "GitLab", "yaml")[0])
    first, second = job_folder(origin, "baseline"), job_folder(origin, "head")
    shutil.copytree(first / "head", second / "baseline")
    for job, folder, status in (
        ("history", first, 0),
        ("history", second, 1),
        ("saved", second, 1),
    ):
        variables = {"CI_REPOSITORY_URL": origin.as_uri(), "CI_JOB_ID": folder.name}
        shell("\n".join(jobs[job]["script"]), folder, variables, status)
        report = ElementTree.parse(folder / jobs[".gate"]["artifacts"]["reports"]["junit"])
        assert len(report.findall(".//failure")) == (3 if status else 0)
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
