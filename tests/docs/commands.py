"""The commands in README.md and docs/*.md."""

import re
import shlex
import subprocess
from dataclasses import dataclass
from itertools import dropwhile, groupby

from markdown_it import MarkdownIt

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_SHELLS = {"sh", "bash", "shell"}
_PROGRAM = re.compile(r"(sycl-bench|make|pytest) ")


@dataclass(frozen=True)
class Command:
    line: int
    text: str

    def calls(self):
        """The words of each program that it starts, up to any here-document."""
        lexer = shlex.shlex(
            re.sub(r"\\\n|<<.*|\d?>\s*\S+", " ", self.text, flags=re.S),
            posix=True,
            punctuation_chars="|&;",
        )
        lexer.whitespace_split = True
        for is_operator, words in groupby(lexer, lambda word: word in ("|", "||", "&&", ";")):
            if not is_operator:
                yield [*dropwhile(re.compile(r"\w+=").match, words)]


def runnable(markdown):
    """What a reader would paste: shell blocks, the `$` lines of console blocks, and table cells
    that hold one of our commands and nothing else."""
    tokens = _tokens(markdown)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "fence" and token.info in _SHELLS:
            yield from _split(token, prompt="")
        elif token.type == "fence" and token.info == "console":
            yield from _split(token, prompt="$ ")
        elif before and before.type == "td_open" and len(token.children) == 1:
            yield from _in_code_spans(token)


def mentioned(markdown):
    """Our commands in sentences and in CI recipes, which may be only the start of one."""
    for token in _tokens(markdown):
        if token.type == "inline":
            yield from _in_code_spans(token)
        elif token.type == "fence" and token.info == "yaml":
            for found in re.finditer(r"(?:- |run: |^ +)(sycl-bench .*)", token.content, re.M):
                line = token.map[0] + 2 + token.content.count("\n", 0, found.start())
                yield Command(line, found[1].rstrip("\\"))


def _tokens(markdown):
    return MarkdownIt().enable("table").parse(markdown)


def _in_code_spans(token):
    for child in token.children:
        if child.type == "code_inline" and _PROGRAM.match(child.content):
            yield Command(token.map[0] + 1, child.content)


def _split(fence, prompt):
    text = ""
    for number, line in enumerate(fence.content.splitlines(keepends=True), fence.map[0] + 2):
        if not text:
            if not line.startswith(prompt) or not line.partition("#")[0].strip():
                continue
            first, line = number, line.removeprefix(prompt)
        text += line
        if not line.endswith("\\\n") and _is_whole(text):
            yield Command(first, text.rstrip())
            text = ""
    if text:
        raise SyntaxError(f"line {first}: bash cannot read {text}")


def _is_whole(text):
    done = subprocess.run(["bash", "-n"], input=text, capture_output=True, text=True)
    return not done.stderr  # an open here-document is only a warning
