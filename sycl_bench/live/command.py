"""A user's command, and running it once so that nothing which it started is left."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from sycl_bench.errors import UsageError, cause_of
from sycl_bench.live.standard_input import standard_input
from sycl_bench.results import Run
from sycl_bench.results.driver import REAL, Driver
from sycl_bench.runtime.processes import Finished, run_with_tail

OUTPUT = "{output}"
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_OPERATOR = re.compile(r"&&?|\|\||;|\$\(|`|\n(?!\s*-)|(?<!\S)\d?(\||>>?|<)|(\||>>?|<)(?=\{output})")
_OPTION = re.compile(r"\s-(\S*=|\S+\s+(?!-))\S*")
"""An option with its value."""
_PIPE_OR_REDIRECTION = re.compile(r"\||>>?|<")


@dataclass(frozen=True)
class Command:
    side: str
    words: tuple[str, ...]
    variables: Mapping[str, str] = field(default_factory=dict)
    """Added to our environment."""
    folder: Path | None = None
    """Where it runs, if not where we do."""
    driver: Driver = REAL
    """What its variables put in the place of hardware."""

    @classmethod
    def parse(cls, side: str, text: str, variables: Mapping[str, str]) -> "Command":
        text = text.replace("\\\n", "").strip()  # A backslash continues a line.
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise UsageError(f"--{side}-command: {str(error).lower()}") from None
        if not words:
            raise UsageError(f"--{side}-command is empty")
        # Taken as an argument, `&&` would leave the rest unrun, and the gate would pass.
        if operator := _shell_operator(text):
            raise UsageError(
                f"--{side}-command runs without a shell, so {operator} would not do its job; "
                "write sh -c '...', or quote it"
            )
        return cls(side, tuple(words), variables)

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, **self.variables}

    def with_variables(self, variables: Mapping[str, str]) -> "Command":
        environment = self.environment
        added = {name: v for name, v in variables.items() if v != environment.get(name)}
        return replace(self, variables={**self.variables, **added})

    def without_loader_log(self) -> "Command":
        kept = {name: v for name, v in self.variables.items() if not name.startswith("LD_DEBUG")}
        return replace(self, variables=kept)

    def marked(self, run: Run) -> Run:
        """What it measured, saying so if no hardware ran."""
        system = replace(run.system, driver=self.driver) if self.driver.stubbed else run.system
        return replace(run, system=system)

    def cannot_start(self, error: OSError) -> UsageError:
        program, remedy = self.words[0], ""
        if "=" in program:
            remedy = f"; it runs without a shell, so set a variable with --{self.side}-env"
        elif program == "cd":
            remedy = "; it runs without a shell, so write env -C FOLDER COMMAND"
        elif self.folder and "/" in program:
            remedy = f"; {self.side}'s tree lacks what git ignores, so build it with --prepare"
        subject = self.side if self.folder else f"--{self.side}-command"
        return UsageError(f"{subject}: cannot run {program}: {cause_of(error)}{remedy}")

    @property
    def writes_results(self) -> bool:
        return any(OUTPUT in word for word in self.words)


def run_command(command: Command, timeout_seconds: float) -> Finished:
    """A run that had to wait for its input is repeated, since that wait is not its own time."""

    def run_once() -> Finished:
        with standard_input().replayed() as stdin:
            try:
                return run_with_tail(
                    command.words,
                    command.environment,
                    folder=command.folder,
                    stdin=stdin,
                    timeout_seconds=timeout_seconds,
                )
            except OSError as error:
                raise command.cannot_start(error) from error

    waits = standard_input().waits
    finished = run_once()
    return finished if standard_input().waits == waits else run_once()


def _shell_operator(text: str) -> str | None:
    """The first one outside quotes. An option's value may hold `|`, `<` and `>`, as filters do."""
    bare = _QUOTED.sub("_", text)
    if found := _OPERATOR.search(bare) or _PIPE_OR_REDIRECTION.search(_OPTION.sub(" ", bare)):
        return "a line break" if found[0] == "\n" else found[0]
    return None
