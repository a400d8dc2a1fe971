"""The steps of action.yml: `prepare`, `install` and `execute`.

It runs before anything is installed, so it uses the standard library alone. The action's inputs
come as JSON in ACTION_INPUTS, and never pass through a shell.
"""

import hashlib
import json
import os
import platform
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
SYCL_PACKAGES = ("dpctl", "intel-opencl-rt", "intel-sycl-rt")
MOST_SUMMARY_BYTES = 1_000_000
"""GitHub drops a step's whole summary if it is over 1 MiB."""

DEBIAN_KEYS = SOURCE / "tools/action_debian_keys.asc"
"""The archive's signing keys for Debian 12 and 13, exported from debian-archive-keyring.

Ubuntu's runners may lack that package, and Ubuntu's build of it can be older than these keys.
"""

_ERROR = 2
_ASKS_FOR_DRIVER = "`sycl-bench cache add intel-driver"
_SYCL_OPTION = re.compile(
    r"--(base-|head-)?(device|driver|driver-dir|gpu|library|runtime)(=.*)?|(--metric=)?submissions"
)
_SYCL_IN_SOURCES = r"dpnp|dpctl|numba.dpex|-fsycl|sycl(::|\.hpp|_queue|-rt)"
_BUILD_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS")
_SUBMODULE = "160000"
_CAUSE_LINES, _CAUSE_LINE_LENGTH = 40, 2000
_VERDICTS = {0: "passed", 1: "failed", 3: "inconclusive"}
_PATHS = ("base", "head", "history", "junit")
_NEEDED = {
    "run": ["head"],
    "live": [],
    "branch": [],
    "saved": ["base", "head"],
    "history": ["history", "head"],
}
_OPTIONAL = {
    "run": [],
    "live": ["head", "junit"],
    "branch": ["base", "head", "junit"],
    "saved": ["junit"],
    "history": ["junit"],
}


class ActionError(Exception):
    """The message says what to change in the workflow, or else `cause` does."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


@dataclass(frozen=True)
class Finished:
    status: int
    output: str
    last_errors: str
    """The end of standard error."""


@dataclass(frozen=True)
class Inputs:
    mode: str
    args: tuple[str, ...]
    base: str
    head: str
    history: str
    junit: str
    allow_inconclusive: bool
    cache: bool
    driver_version: str
    driver_mirror: str

    @property
    def measures(self) -> bool:
        return self.mode in ("run", "live", "branch")

    @property
    def gates_pytest(self) -> bool:
        return self.measures and "--pytest" in self.options

    @cached_property
    def needs_sycl(self) -> bool:
        """A suite that uses SYCL gets its CPU device from our install, so any sign of it counts."""
        if not self.gates_pytest:
            return self.measures
        asked = self.driver_version or any(map(_SYCL_OPTION.fullmatch, self.options))
        return bool(asked) or _job_has_runtime(self.args) or _checkout_may_use_sycl()

    @property
    def folder(self) -> Path:
        return _own_folder() / ("full" if self.needs_sycl else "small")

    @property
    def program(self) -> Path:
        return self.folder / "venv/bin/sycl-bench"

    @property
    def builds(self) -> Path:
        """sycl-bench's cache. Other options get another, so that no restore overlays a tree."""
        return self.folder / "builds" / _digest([], self.args, self.driver_version)

    @property
    def options(self) -> tuple[str, ...]:
        """The words of `args` before the user's command."""
        return tuple(takewhile(lambda word: word != "--", self.args))


def _own_folder() -> Path:
    return Path(os.environ["RUNNER_TEMP"], "sycl-bench")


def _job_has_runtime(args: Sequence[str]) -> bool:
    """pip, conda and oneAPI put it in the `lib` beside the `bin` of the job's programs."""
    programs = [Path(word).parent for word in " ".join(args).split() if "bin/" in word]
    folders = [folder.parent / "lib" for folder in (*programs, *map(Path, os.get_exec_path()))]
    folders += map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    return any(any(folder.glob("libsycl.so*")) for folder in folders if os.access(folder, os.R_OK))


def _checkout_may_use_sycl() -> bool:
    """The suite's environment may not exist yet, as with tox. Without a checkout, nobody knows."""
    search = ("grep", "--quiet", "-I", "--recurse-submodules", "-E", _SYCL_IN_SOURCES)
    return not shutil.which("git") or _git_process(*search).returncode != 1


def read_inputs(given: Mapping[str, str]) -> Inputs:
    """GitHub checks neither that a required input is there, nor any value."""
    mode = given["mode"]
    if mode not in _NEEDED:
        raise ActionError(f"mode is {mode!r}; choose from {', '.join(_NEEDED)}")
    for name in _PATHS:
        if name in _NEEDED[mode] and not given[name]:
            raise ActionError(f"mode {mode} needs the input {name}")
        if given[name] and name not in _NEEDED[mode] + _OPTIONAL[mode]:
            raise ActionError(f"mode {mode} does not use the input {name}; leave it out")
    try:
        args = tuple(shlex.split(given["args"]))
    except ValueError as error:
        raise ActionError(f"args cannot be split into words: {error}") from None
    options = takewhile(lambda word: word != "--", args)
    if asked := [word for word in options if word.startswith(("--help", "-h"))]:  # It exits 0.
        raise ActionError(f"args holds {asked[0]}, which measures nothing; take it out")
    _switch(given, "comment")  # action_comment.py acts on it.
    inputs = Inputs(
        mode,
        args,
        **{name: given[name] for name in _PATHS},
        allow_inconclusive=_switch(given, "allow-inconclusive"),
        cache=_switch(given, "cache"),
        driver_version=given["driver-version"],
        driver_mirror=given["driver-mirror"],
    )
    if inputs.driver_version and not inputs.measures:
        raise ActionError(f"mode {mode} does not use the input driver-version; leave it out")
    return inputs


def _switch(given: Mapping[str, str], name: str) -> bool:
    if given[name] not in ("true", "false"):
        raise ActionError(f"{name} is {given[name]!r}; write true or false")
    return given[name] == "true"


def prepare(inputs: Inputs) -> int:
    """Name what is cached. No key is written for what is not."""
    if sys.version_info < (3, 11):  # noqa: UP036 - This is the runner's Python.
        raise ActionError(f"{sys.executable} is older than 3.11; name another in the input python")
    _output("program", inputs.program)
    if not inputs.cache:
        return 0
    pins = [SOURCE / "pyproject.toml", SOURCE / "constraints.txt"]
    _output("packages", inputs.folder / "packages")
    _output("packages-key", _key(f"packages-{inputs.folder.name}", pins, sys.version))
    if inputs.measures:
        key, fallbacks = _builds_keys(inputs, pins)
        _output("builds", inputs.builds)
        _output("builds-key", key)
        _output("builds-fallbacks", "\n".join(fallbacks))
    return 0


def _builds_keys(inputs: Inputs, pins: list[Path]) -> tuple[str, list[str]]:
    """The key to save under, and the prefixes to restore from if nothing has it, best first.

    A branch gate's key names the newest commit whose tree it saves. So the key of a push starts
    with the first prefix of each later push or pull request that has this commit as its base.
    """
    native = [path for path in SOURCE.glob("sycl_bench/**/*.?pp") if path.is_file()]
    compiler = shutil.which((os.environ.get("CXX", "").split() or ["g++"])[0])
    changed = Path(compiler).stat().st_mtime if compiler else None
    # A saved key is never replaced, so the jobs of a matrix that build differently must differ.
    tools = (changed, shutil.which("python"), *map(os.environ.get, _BUILD_VARIABLES))
    family = _key("builds", [*pins, *sorted(native)], tools, inputs.builds.name)
    if inputs.mode != "branch":
        return family, []
    base, head = _base_commit(inputs), _head_to_keep(inputs)
    key = f"{family}-{head}-pushed" if head else f"{family}-{base}-working"
    return key, [f"{family}-{base}-", f"{family}-"]


def _key(name: str, files: list[Path], *facts: object) -> str:
    return f"sycl-bench-{name}-{platform.system()}-{platform.machine()}-{_digest(files, *facts)}"


def _digest(files: list[Path], *facts: object) -> str:
    digest = hashlib.sha256(repr(facts).encode())
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:20]


def install(inputs: Inputs) -> int:
    """Into an environment of its own, so that the job's Python and SYCL stack stay as they are."""
    programs = inputs.program.parent
    pinned = ("install", "--quiet", "--constraint", "constraints.txt")
    if not (programs / "uv").exists():
        _install_step(sys.executable, "-m", "venv", programs.parent)
        _install_step(programs / "pip", *pinned, "--disable-pip-version-check", "uv")
    options: list[str | Path] = ["--python", programs / "python", "--reinstall-package=sycl-bench"]
    if inputs.cache:
        options += ["--cache-dir", inputs.folder / "packages"]
    if not inputs.needs_sycl:
        excludes = inputs.folder / "excludes.txt"
        excludes.write_text("\n".join(SYCL_PACKAGES))
        options += ["--excludes", excludes.as_uri()]  # uv splits a plain path at its spaces.
    _install_step(programs / "uv", "pip", *pinned, *options, ".")
    if inputs.gates_pytest and not shutil.which("valgrind") and not _install_valgrind():
        print(
            "::warning title=sycl-bench::apt-get could not install valgrind, so tests that time "
            "leaves undecided stay so. Install it in an earlier step."
        )
    return 0


def _install_valgrind() -> bool:
    """A runner's package lists are often stale or missing, and some of their sources broken."""
    sudo = ["sudo", "--non-interactive"] if os.geteuid() else []
    if not all(map(shutil.which, [*sudo[:1], "apt-get"])):
        return False
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    _run([*apt, "update"])
    return not _run([*apt, "install", "--no-install-recommends", "valgrind"]).status


def _install_step(*command: str | Path) -> None:
    done = _run(command, folder=SOURCE)
    if done.status:
        raise ActionError("sycl-bench could not be installed", done.last_errors)


def execute(inputs: Inputs) -> int:
    for written in filter(None, (inputs.junit, inputs.head if inputs.measures else "")):
        Path(written).parent.mkdir(parents=True, exist_ok=True)
    if inputs.mode == "run":
        done = _with_driver(inputs, "run", *inputs.args, f"--output={inputs.head}")
    else:
        done = _with_driver(inputs, *_gate(inputs))
    status = done.status
    crashed = status == 1 and not done.output  # Python's own status for a broken install.
    if crashed or status not in _VERDICTS:
        raise _failure(f"sycl-bench ended with status {status}", done)
    report = _literal(done.output) if inputs.mode == "run" else done.output
    _summarise(report)
    _report().write_text(report, encoding="utf-8")
    verdict = _VERDICTS[status]
    _output("verdict", verdict)
    if verdict == "inconclusive" and inputs.allow_inconclusive:
        print("::warning title=sycl-bench::The gate is inconclusive; see the job summary.")
        return 0
    if status:
        print(f"::error title=sycl-bench::The verdict is '{verdict}'; see the job summary.")
    return status


def _with_driver(inputs: Inputs, *arguments: str) -> Finished:
    """Run sycl-bench, with Intel's driver fetched if a version is named or if it asks for one.

    Only sycl-bench knows whether the machine's driver, or the one in --driver-dir, will do.
    """
    if inputs.driver_version:
        _fetch_driver(inputs, f"intel-driver={inputs.driver_version}")
        return _sycl_bench(inputs, *arguments)
    done = _sycl_bench(inputs, *arguments)
    if inputs.measures and done.status == _ERROR and _ASKS_FOR_DRIVER in done.last_errors:
        _fetch_driver(inputs, "intel-driver")
        return _sycl_bench(inputs, *arguments)
    return done


def _fetch_driver(inputs: Inputs, name: str) -> None:
    mirror = [f"--mirror={inputs.driver_mirror}"] if inputs.driver_mirror else []
    source = (*mirror, f"--keyring={DEBIAN_KEYS}")
    done = _sycl_bench(inputs, "cache", "add", name, *source)
    if done.status:
        raise _failure("Intel's GPU driver could not be fetched", done)


def _failure(headline: str, done: Finished) -> ActionError:
    """The headline gains sycl-bench's last message, or the end of the output that it introduces."""
    messages = re.findall(r"^(?:sycl-bench|Error): (.*)", done.last_errors, re.MULTILINE)
    if messages and messages[-1].endswith(":"):
        messages.append(done.last_errors.rstrip().splitlines()[-1].strip())
    return ActionError(": ".join([headline, *messages[-1:]]), done.last_errors)


def _gate(inputs: Inputs) -> list[str]:
    end = inputs.args.index("--") if "--" in inputs.args else len(inputs.args)
    command, program = ["gate", *inputs.args[:end], "--format=markdown"], inputs.args[end:]
    if inputs.junit:
        command.append(f"--junit={inputs.junit}")
    if inputs.mode == "saved":
        return [*command, *program, "--", inputs.base, inputs.head]
    if inputs.mode == "history":
        return [*command, f"--history={inputs.history}", *program, "--", inputs.head]
    if inputs.mode == "branch":
        command.append(f"--base-ref={_base_commit(inputs)}")
        if head := _head_to_keep(inputs):
            command.append(f"--head-ref={head}")
    if program and (path := os.environ.get("PYTHONPATH")):  # sycl-bench itself runs without it.
        command[1:1] = [f"--{side}-env=PYTHONPATH={path}" for side in ("base", "head")]
    return [*command, *[f"--output={inputs.head}"] * bool(inputs.head), *program]


def _base_commit(inputs: Inputs) -> str:
    """Fetched if the checkout lacks it, as a shallow one does."""
    _check_checkout()
    base = inputs.base or _base_of_event()
    if commit := _git("rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}"):
        return commit
    depth = ["--depth=1"] * (_git("rev-parse", "--is-shallow-repository") == "true")
    fetched = _run(["git", "fetch", "--quiet", *depth, "--end-of-options", "origin", base])
    if fetched.status:
        reason = re.search(r"^fatal: (.*)", fetched.last_errors, re.MULTILINE)
        raise ActionError(
            f"the checkout lacks the base {base}, and git could not fetch it"
            + (f" ({reason[1]})" if reason else "")
            + "; check its name, or give actions/checkout fetch-depth: 0",
            fetched.last_errors,
        )
    return _git("rev-parse", "FETCH_HEAD^{commit}")


def _head_to_keep(inputs: Inputs) -> str:
    """A pushed commit, if the checkout is just that. Otherwise empty, for the working tree.

    Gated by its name, its build is cached as that commit's, which is the base of what follows.
    """
    named = any(word.partition("=")[0] == "--head-ref" for word in inputs.options)
    if named or not inputs.cache or os.environ.get("GITHUB_EVENT_NAME") != "push":
        return ""
    everything = ("--untracked-files=normal", "--ignore-submodules=none")
    status = _git_process("--no-optional-locks", "status", "--porcelain", *everything)
    return "" if status.returncode or status.stdout else _git("rev-parse", "HEAD")


def _base_of_event() -> str:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if request := event.get("pull_request"):
        # The usual checkout is GitHub's merge into the base branch, which may have moved on.
        header = _git("cat-file", "commit", "HEAD").partition("\n\n")[0].splitlines()
        parents = [line.split()[1] for line in header if line.startswith("parent ")]
        if parents[1:] == [request["head"]["sha"]]:
            return parents[0]
        if _git("rev-parse", "HEAD") == request["base"]["sha"]:
            raise ActionError("the checkout is the pull request's base; check out its head")
        return str(request["base"]["sha"])
    before = event.get("merge_group", {}).get("base_sha") or event.get("before", "")
    if not before.strip("0"):
        raise ActionError("this event has no base commit; name one in the input base")
    return str(before)


def _check_checkout() -> None:
    if not shutil.which("git"):
        raise ActionError("mode branch needs git; install it before actions/checkout runs")
    done = _git_process("rev-parse", "--git-dir")
    if _refuses_owner(done):
        raise ActionError(
            "git refuses the checkout, which another user owns; use git 2.32 or newer, or add the "
            "checkout to safe.directory in an earlier step",
            done.stderr,
        )
    if done.returncode:
        raise ActionError(
            "git finds no checkout in the workspace; run actions/checkout first, with git "
            "installed and without its input path",
            done.stderr,
        )


def _trust_checkout(config: Path) -> None:
    """Let git read a workspace that another user owns, as the runner's does in a container job.

    Our children get a global config that includes the user's. git reads GIT_CONFIG_GLOBAL from
    2.32 on, but takes safe.directory from GIT_CONFIG_COUNT only from 2.38 on.
    """
    if not shutil.which("git") or not _refuses_owner(_git_process("rev-parse", "--git-dir")):
        return
    xdg = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    named = os.environ.get("GIT_CONFIG_GLOBAL")
    users = [f"{xdg}/git/config", "~/.gitconfig"] if named is None else [named]
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text("")
    os.environ["GIT_CONFIG_GLOBAL"] = str(config)

    def add(name: str, path: str | Path) -> None:
        _git("config", "--file", str(config), "--add", name, str(path))

    for file in filter(os.path.isfile, map(os.path.expanduser, users)):
        add("include.path", Path(file).absolute())
    repositories = [Path.cwd()]
    while repositories:
        folder = repositories.pop()
        add("safe.directory", folder)
        for entry in _git("-C", str(folder), "ls-files", "--stage", "-z").split("\0"):
            path = folder / entry.partition("\t")[2]
            if entry.startswith(_SUBMODULE) and (path / ".git").exists():
                repositories.append(path)


def _refuses_owner(done: subprocess.CompletedProcess[str]) -> bool:
    return done.returncode != 0 and "safe.directory" in done.stderr  # in every language


def _git(*words: str) -> str:
    """Empty if it fails."""
    done = _git_process(*words)
    return "" if done.returncode else done.stdout.strip()


def _git_process(*words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *words], capture_output=True, text=True, errors="replace")


def _sycl_bench(inputs: Inputs, *arguments: str) -> Finished:
    environment = {**os.environ, "PYTHONUTF8": "1"}
    environment.pop("PYTHONPATH", None)  # The job's own packages must not replace ours.
    if inputs.cache:
        environment["SYCL_BENCH_CACHE"] = str(inputs.builds)
    return _run([inputs.program, *arguments], environment)


def _run(
    command: Sequence[str | Path],
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
) -> Finished:
    """Standard error goes to the log as it comes, and standard output at the end."""
    last_errors: deque[str] = deque(maxlen=_CAUSE_LINES)
    # Names in a result file are anyone's text, which the runner must not take for its commands.
    token = secrets.token_hex()
    print(f"::stop-commands::{token}", flush=True)
    try:
        with tempfile.TemporaryFile() as stdout:
            with subprocess.Popen(
                command,
                env=environment,
                cwd=folder,
                stdout=stdout,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            ) as process:
                for line in process.stderr or ():
                    print(line.rstrip(), flush=True)
                    last_errors.append(line.rstrip()[:_CAUSE_LINE_LENGTH])
            stdout.seek(0)
            output = stdout.read().decode(errors="replace")
        print(output)
    finally:
        print(f"::{token}::", flush=True)
    return Finished(process.returncode, output, "\n".join(last_errors))


def _literal(text: str) -> str:
    """An indented block of Markdown, which has no closing mark for the text to imitate."""
    return textwrap.indent(text, " " * 4, lambda _line: True)


def _summarise(markdown: str) -> None:
    text = markdown.encode()
    if len(text) > MOST_SUMMARY_BYTES:
        text = text[:MOST_SUMMARY_BYTES].rpartition(b"\n")[0] + b"\n\nThe rest is in the log."
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("ab") as summary:
        summary.write(text + b"\n")


def _report() -> Path:
    """What action_comment.py posts. Never an error's log: GitHub masks no secret in a comment."""
    return _own_folder() / "report.md"


def _output(name: str, value: object) -> None:
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        if "\n" in str(value):
            end = secrets.token_hex()
            print(f"{name}<<{end}\n{value}\n{end}", file=outputs)
        else:
            print(f"{name}={value}", file=outputs)


def main(step: str) -> int:
    steps = {"prepare": prepare, "install": install, "execute": execute}
    try:
        _report().unlink(missing_ok=True)  # An earlier gate of this job may have left one.
        inputs = read_inputs(json.loads(os.environ["ACTION_INPUTS"]))
        if inputs.measures:
            _trust_checkout(_own_folder() / "gitconfig")
        return steps[step](inputs)
    except (ActionError, OSError) as error:
        message = " ".join(str(error).splitlines())
        cause = error.cause if isinstance(error, ActionError) else ""
        pointer = "; the job summary has the cause" if cause else ""
        print(f"::error title=sycl-bench::{message.replace('%', '%25')}{pointer}")
        _summarise("sycl-bench gave no verdict:\n\n" + _literal(f"{message}\n\n{cause}".rstrip()))
        _output("verdict", "error")
        return _ERROR


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
