"""A shell that follows a page, and changes nothing outside its folder but caches."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from sysconfig import get_path

from tests.docs import stand_ins
from tests.recipes import COMPILER_FOLDERS, GIT_IDENTITY
from tests.support import ROOT, execute

_WRITES_NEXT_WORD = {"-o", "--output", "-p"}


@contextmanager
def scratch_reader():
    with tempfile.TemporaryDirectory(prefix="check-docs-") as folder:
        yield Reader(Path(folder))


class Reader:
    def __init__(self, folder):
        self._state = folder / "variables"
        self._variables = {
            **os.environ,
            **_private_installs(folder),
            **GIT_IDENTITY,
            "PWD": str(_copy_of_checkout(folder / "checkout")),
        }

    def follow(self, command):
        """Run it, and return what went wrong, if anything."""
        for pattern, reason in stand_ins.NOT_RUN.items():
            if re.search(pattern, command.text):
                print(f"    not run, since {reason}: {command.text}")
                return None
        text, began = _adapted(command.text), time.monotonic()
        with self._readers_files(command):
            done = self._run(text)
        print(f"{time.monotonic() - began:5.1f} s, exit {done.returncode}: {text}")
        if _worked(command, done):
            return None
        return f"exit status {done.returncode}\n{done.stdout}"

    def _run(self, text):
        """The working folder and the variables carry over to the next command."""
        script = f"trap 'env -0 > \"$0\"' EXIT\n{text}"
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-aec", script, self._state],
            cwd=self._variables["PWD"],
            env=self._variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        entries = self._state.read_text().split("\0")[:-1]
        self._variables = dict(entry.split("=", 1) for entry in entries)
        return done

    @contextmanager
    def _readers_files(self, command):
        folder, data, made = Path(self._variables["PWD"]), ROOT / "tests/data", []
        saved = next(file for key, file in stand_ins.SAVED.items() if re.search(key, command.text))
        variables = {"DATA": str(data), "SAVED": str(data / saved), "RUNTIME": sys.prefix}
        for word in _words_read(command):
            for pattern, script in stand_ins.FILES.items():
                if re.fullmatch(pattern, word) and not (folder / word).exists():
                    execute(["bash", "-ec", script, "stand-in", word], variables, cwd=folder)
                    made.append(folder / word)
        yield
        for path in made:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()


def _words_read(command):
    for words in command.calls():
        for before, word in pairwise(words):
            if before not in _WRITES_NEXT_WORD:
                yield word


def _adapted(text):
    shortened = {} if os.environ.get("AS_WRITTEN") else stand_ins.SHORTENED
    for pattern, replacement in (stand_ins.REPLACED | shortened).items():
        text = re.sub(pattern, replacement, text, flags=re.S)
    return text


def _worked(command, done):
    """A gate works whatever its verdict, provided that no row broke."""
    if re.search(r"^Traceback|\b[1-9]\d* (failed|missing)\b", done.stdout, re.M):
        return False
    is_gate = "--sycl-gate" in command.text or any(
        words[:2] == ["sycl-bench", "gate"] for words in command.calls()
    )
    return done.returncode in ((0, 1, 3) if is_gate else (0,))


def _copy_of_checkout(folder):
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in execute(listing, cwd=ROOT).stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def _private_installs(folder):
    """pip and uv install into an environment that sees our packages as the reader's own."""
    own = folder / "venv"
    venv.create(own, symlinks=True)
    packages = Path(get_path("purelib", vars={"base": own}))
    (packages / "installed.pth").write_text(get_path("purelib"))
    path = [folder / "bin", Path(sys.executable).parent, os.environ["PATH"], *COMPILER_FOLDERS]
    return {
        "PATH": os.pathsep.join(map(str, path)),
        "PIP_PYTHON": str(own / "bin/python"),
        "VIRTUAL_ENV": str(own),
        "UV_TOOL_DIR": str(folder / "tools"),
        "UV_TOOL_BIN_DIR": str(folder / "bin"),
    }
