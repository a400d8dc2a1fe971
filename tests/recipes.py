"""The manual's code blocks, and the action's script as a runner would start it."""

import json
import os
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import yaml

from tests.support import ROOT, execute

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PROGRAM = Path(sys.executable).with_name("sycl-bench")
ICPX = shutil.which(os.environ.get("ICPX", "icpx"))
COMPILER_FOLDERS = [Path(ICPX).parent, Path(ICPX).parent / "compiler"] if ICPX else []
GIT_IDENTITY = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
}
COUNTED = ROOT / "tests/data/recipe"
"""What the two `run` commands at the top of docs/ci.md wrote, less the libraries' folders."""


def blocks(page, heading, language="sh"):
    text = (ROOT / "docs" / page).read_text().partition(f"# {heading}\n")[2]
    section = re.split(r"^##+ ", text, flags=re.M)[0]
    found = re.findall(rf"^```{language}\n(.*?)^```", section, re.M | re.S)
    assert found, f"docs/{page} has no {language} block under {heading}"
    return found


def shell(script, folder, variables=None, status=0):
    return execute(["bash", "-ec", script], variables, status, folder)


def action_inputs(inputs):
    """As `toJSON(inputs)` gives them."""
    given = {key: each.get("default", "") for key, each in ACTION["inputs"].items()} | inputs
    assert given.keys() == ACTION["inputs"].keys()
    return json.dumps(given)


def stand_in(folder, status=0, output="the table", repeat=1, errors=b""):
    """A program in sycl-bench's place, which keeps its arguments in `arguments.json`."""
    program = folder / "stand-in"
    program.write_text(
        f"#!{sys.executable} -IS\nimport json, sys\n"
        f"json.dump(sys.argv[1:], open({str(folder / 'arguments.json')!r}, 'w'))\n"
        f"sys.stderr.buffer.write({errors!r})\n"
        f"print({output!r} * {repeat}, end='')\nsys.exit({status})\n"
    )
    program.chmod(0o755)
    return program


def action_step(name, folder, inputs, status=0, program=PROGRAM):
    """Run that step's own line of action.yml in `folder`, with `program` as what it installed."""
    temporary = folder / ".runner"
    temporary.mkdir(exist_ok=True)
    for kind in ("full", "small") if program else ():
        link = temporary / "sycl-bench" / kind / "venv/bin/sycl-bench"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(program)
    outputs, summary = temporary / "outputs", temporary / "summary"
    outputs.write_text("")
    summary.write_text("")
    variables = {
        "ACTION_INPUTS": action_inputs(inputs),
        "ACTION_PYTHON": sys.executable,
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_OUTPUT": str(outputs),
        "GITHUB_STEP_SUMMARY": str(summary),
        "RUNNER_TEMP": str(temporary),
    }
    (line,) = (s["run"] for s in ACTION["runs"]["steps"] if s.get("run", "").endswith(f" {name}"))
    log = shell(line, folder, variables, status).stdout
    found = re.findall(r"^([\w-]+)(?:=(.*)|<<(\w+)\n((?s:.*?))\n\3)$", outputs.read_text(), re.M)
    written = {name: line or lines for name, line, _, lines in found}
    return SimpleNamespace(log=log, outputs=written, summary=summary.read_text())
