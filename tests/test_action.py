import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from sycl_bench.runtime.intel_driver import HOW_TO_FETCH
from tests.recipes import ACTION, COUNTED, action_step, stand_in
from tests.repositories import Project
from tests.support import ROOT

SAVED = {"mode": "saved", "base": "base.json", "head": "head.json"}


def test_a_slower_head_fails_the_step_with_a_summary_and_a_junit_report(tmp_path):
    files = {"base": str(COUNTED / "baseline.json"), "head": str(COUNTED / "head.json")}
    done = action_step("execute", tmp_path, SAVED | files | {"junit": "out/gate.xml"}, status=1)
    assert done.outputs == {"verdict": "failed"}
    assert "**Regression**" in done.summary and "| slower |" in done.summary.replace("*", "")
    assert len(ElementTree.parse(tmp_path / "out/gate.xml").findall(".//failure")) == 3


@pytest.mark.parametrize(
    ("inputs", "arguments"),
    [
        ({"mode": "run", "head": "a/b.json"}, ["run", "--output=a/b.json"]),
        ({"mode": "live"}, ["gate", "--format=markdown"]),
        (
            {"mode": "live", "head": "a/h", "junit": "b/x"},
            ["gate", "--format=markdown", "--junit=b/x", "--output=a/h"],
        ),
        (
            {"mode": "history", "history": "old runs", "head": "-h"},
            ["gate", "--format=markdown", "--history=old runs", "--", "-h"],
        ),
        (
            SAVED | {"base": "$(touch x)", "args": "--only '* in order'\n--ignore $HOME;*"},
            [
                *("gate", "--only", "* in order", "--ignore", "$HOME;*"),
                *("--format=markdown", "--", "$(touch x)", "head.json"),
            ],
        ),
    ],
)
def test_inputs_reach_the_program_as_they_were_written(tmp_path, inputs, arguments):
    done = action_step("execute", tmp_path, inputs, program=stand_in(tmp_path))
    assert json.loads((tmp_path / "arguments.json").read_text()) == arguments
    written = (each.partition("=")[2] for each in arguments if re.match("--(output|junit)=", each))
    assert all((tmp_path / each).parent.is_dir() for each in written)
    assert done.outputs == {"verdict": "passed"}
    assert "the table" in done.summary


@pytest.mark.parametrize(
    ("ending", "output", "allowed", "status", "verdict"),
    [
        (3, "a table", "false", 3, "inconclusive"),
        (3, "a table", "true", 0, "inconclusive"),
        (1, "a table", "true", 1, "failed"),
        (2, "", "true", 2, "error"),
        (130, "a table", "true", 2, "error"),
        (1, "", "false", 2, "error"),
    ],
)
def test_only_an_inconclusive_gate_can_be_let_pass(
    tmp_path, ending, output, allowed, status, verdict
):
    inputs = SAVED | {"allow-inconclusive": allowed}
    done = action_step("execute", tmp_path, inputs, status, stand_in(tmp_path, ending, output))
    assert done.outputs == {"verdict": verdict}


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"mode": ""}, "choose from run, live, branch, saved, history"),
        (SAVED | {"base": ""}, "needs the input base"),
        (SAVED | {"mode": "live"}, "does not use the input base"),
        (SAVED | {"args": "--only 'a"}, "No closing quotation"),
        (SAVED | {"args": "--help"}, "measures nothing"),
        (SAVED | {"args": "-ho x"}, "measures nothing"),
        (SAVED | {"cache": "yes"}, "write true or false"),
        (SAVED | {"comment": "yes"}, "write true or false"),
        (SAVED | {"driver-version": "1"}, "does not use the input driver-version"),
    ],
)
def test_bad_inputs_are_refused_before_anything_is_installed(tmp_path, inputs, cause):
    done = action_step("prepare", tmp_path, inputs, status=2)
    assert cause in done.log and cause in done.summary


def test_the_summary_says_why_a_gate_was_refused(tmp_path):
    done = action_step("execute", tmp_path, SAVED, status=2)
    assert "status 2" in done.summary and "sycl-bench: base.json: " in done.summary
    assert re.search(r"^::error .*base\.json: ", done.log, re.M)


@pytest.mark.parametrize("ending", [1, 2])
def test_the_cause_is_the_end_of_standard_error_and_stays_text(tmp_path, ending):
    errors = b"first\n" + b"progress\n" * 100 + b"```\n\n# a\r</pre><img src=x>\n~~~\n\xff last"
    program = stand_in(tmp_path, ending, output="", errors=errors)
    done = action_step("execute", tmp_path, SAVED, 2, program)
    *opening, block = MarkdownIt().parse(done.summary)
    assert len(opening) == 3 and block.type == "code_block" and "first" not in block.content
    assert block.content.endswith("```\n\n# a\n</pre><img src=x>\n~~~\n\ufffd last\n")
    assert re.match(r"::stop-commands::(\w+)\nfirst\n.* last\n+::\1::\n", done.log, re.S)


def test_the_summary_says_why_the_install_failed(tmp_path):
    programs = tmp_path / ".runner/sycl-bench/small/venv/bin"
    programs.mkdir(parents=True)
    stand_in(tmp_path, status=1, errors=b"no such version").rename(programs / "uv")
    assert "no such version" in action_step("install", tmp_path, SAVED, 2, None).summary


def test_a_rows_name_is_no_command_to_the_runner(tmp_path):
    program = stand_in(tmp_path, output="::warning::a name")
    log = action_step("execute", tmp_path, SAVED, program=program).log
    assert re.fullmatch(r"::stop-commands::(\w+)\n::warning::a name\n::\1::\n", log)


def test_a_long_summary_is_cut_to_what_github_shows(tmp_path):
    program = stand_in(tmp_path, output="| a row |\n", repeat=200_000)
    summary = action_step("execute", tmp_path, SAVED, program=program).summary
    assert len(summary) < 2**20
    assert summary.endswith("| a row |\n\nThe rest is in the log.\n")


def test_jobs_share_their_packages_but_not_the_builds_of_other_options(tmp_path):
    first, second, reading, uncached = (
        action_step("prepare", tmp_path, inputs).outputs
        for inputs in (
            {"mode": "live"},
            {"mode": "live", "args": "--runtime 2026.0.0"},
            SAVED,
            {"mode": "live", "cache": "false"},
        )
    )
    assert first["packages-key"] == second["packages-key"] != reading["packages-key"]
    assert first["builds-key"] != second["builds-key"]
    assert "builds-key" not in reading and uncached.keys() == {"program"}
    used = re.findall(r"steps\.prepare\.outputs\.([\w-]+)", (ROOT / "action.yml").read_text())
    assert set(used) == first.keys()


def with_a_driver_to_fetch(folder, fetch_status=0):
    """A stand-in that asks for the driver as sycl-bench does, and lists its calls in `calls`."""
    program = folder / "stand-in"
    program.write_text(
        f"""#!/bin/sh
        echo "$*" >> calls
        if [ "$1" = cache ]; then
            mkdir -p "$SYCL_BENCH_CACHE/driver"
            printf '%s\\n' "sycl-bench: apt failed:" "a warning" "the mirror's answer" >&2
            exit {fetch_status}
        fi
        [ -d "$SYCL_BENCH_CACHE/driver" ] && exec echo the table
        echo 'sycl-bench: no driver; {HOW_TO_FETCH}' >&2
        exit 2
        """
    )
    program.chmod(0o755)
    return program


INTEL = {"mode": "live", "args": "--driver intel", "driver-mirror": "file:/mirror"}
GATE = "gate --driver intel --format=markdown"
SOURCE = f"--mirror=file:/mirror --keyring={ROOT}/tools/action_debian_keys.asc"


def test_the_driver_is_fetched_into_the_actions_cache_only_when_it_is_missing(tmp_path):
    for _ in range(2):
        done = action_step("execute", tmp_path, INTEL, program=with_a_driver_to_fetch(tmp_path))
        assert done.outputs == {"verdict": "passed"}
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls == [GATE, f"cache add intel-driver {SOURCE}", GATE, GATE]
    assert Path(action_step("prepare", tmp_path, INTEL).outputs["builds"], "driver").is_dir()


def test_a_named_driver_version_is_fetched_first_and_has_its_own_cache(tmp_path):
    inputs = INTEL | {"driver-version": "1.15.39122"}
    action_step("execute", tmp_path, inputs, program=with_a_driver_to_fetch(tmp_path))
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls == [f"cache add intel-driver=1.15.39122 {SOURCE}", GATE]
    named, unnamed = (action_step("prepare", tmp_path, each).outputs for each in (inputs, INTEL))
    assert named["builds-key"] != unnamed["builds-key"]


def test_a_failed_fetch_of_the_driver_is_the_headline(tmp_path):
    log = action_step("execute", tmp_path, INTEL, 2, with_a_driver_to_fetch(tmp_path, 2)).log
    assert re.search(r"^::error .*could not be fetched: the mirror's answer", log, re.M)


def test_no_expression_is_pasted_into_shell_text():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


@pytest.mark.skipif(sys.platform != "linux", reason="needs glibc's loader")
def test_branch_mode_fetches_a_pull_requests_base_into_a_shallow_checkout(tmp_path, monkeypatch):
    result = '[{"name": "work", "unit": "bytes", "value": %d}]'
    project = Project(tmp_path / "origin", {"result.json": result % 100, ".gitignore": ".runner"})
    old_base = project.git("rev-parse", "HEAD")
    project.git("switch", "--create", "slow")
    head = project.commit({"result.json": result % 200})
    project.git("switch", "main")
    base = project.commit({"unrelated": ""})
    project.git("switch", "--create", "merged")
    project.git("merge", "--no-edit", "slow")
    project.git("clone", "--depth=1", project.root.as_uri(), tmp_path / "checkout")
    event = {"pull_request": {"base": {"sha": old_base}, "head": {"sha": head}}}
    (tmp_path / "event.json").write_text(json.dumps(event))
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))

    inputs = {"mode": "branch", "args": "--min-pairs 5 -- cp result.json {output}"}
    done = action_step("execute", tmp_path / "checkout", inputs, status=1)
    assert done.outputs == {"verdict": "failed"}
    assert base[:7] in done.summary

    (tmp_path / "event.json").write_text(json.dumps({"before": "0" * 40}))
    done = action_step("execute", tmp_path / "checkout", inputs, status=2)
    assert "name one in the input base" in done.summary
