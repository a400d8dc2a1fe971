"""Scratch git repositories, for gates on refs."""

import pytest

from tests.support import cli, comparisons, execute

QUICK = ("--min-pairs=5", "--format=json")
REPORT = """#!/bin/sh
echo "[{\\"name\\": \\"work\\", \\"unit\\": \\"bytes\\", \\"value\\": $(%s)}]" > "$1"
"""
"""A script that reports what a command prints as its cost."""
BENCH = ("--", "./bench.sh", "{output}")
GIT = {
    "GIT_CONFIG_GLOBAL": "/dev/null",
    **{f"GIT_{who}_NAME": "test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@localhost" for who in ("AUTHOR", "COMMITTER")},
}


class Project:
    def __init__(self, root, files, variables=None):
        self.root, self.variables = root, GIT | (variables or {})
        root.mkdir()
        self.git("init", "--initial-branch=main")
        self.commit(files)

    def git(self, *words, status=0):
        command = ["git", "-c", "protocol.file.allow=always", *words]
        return execute(command, self.variables, status, self.root).stdout.strip()

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
            if name.endswith(".sh"):
                (self.root / name).chmod(0o755)

    def commit(self, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=change")
        return self.git("rev-parse", "HEAD")

    def gate(self, *words, status=0, variables=None, folder="", base="main"):
        variables = self.variables | (variables or {})
        words = ("gate", f"--base-ref={base}", *words)
        return cli(*words, status=status, cwd=self.root / folder, variables=variables)

    def state(self):
        files = (path for path in self.root.rglob("*") if path.is_file())
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def ratio(done):
    return pytest.approx(comparisons(done)["work"]["ratio"])
