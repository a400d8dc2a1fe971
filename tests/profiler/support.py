"""Profiling the test programs, and finding their lines."""

import json
import re
from types import SimpleNamespace

from tests.support import cli

STUB = "--driver=stub"
DIRECT, HANDLER, SCHEDULED = (False, False), (True, False), (True, True)


def profile(folder, command, *options, variables=None, status=0):
    options = ("--no-measure-costs", *options, "-o", "profile.json")
    done = cli("profile", *options, "--", *command, variables=variables, status=status, cwd=folder)
    return SimpleNamespace(
        **json.loads((folder / "profile.json").read_text()),
        out=done.stdout,
        summary=" ".join(done.stderr.split()),
        dumps=len(list(folder.rglob("*after_addCG.dot"))),
    )


def line_in(source, name):
    lines = enumerate(source.read_text().splitlines(), 1)
    (number,) = (n for n, line in lines if re.search(rf"(//|#) {name}$", line))
    return number


def route(site):
    return tuple(site["route"].values())
