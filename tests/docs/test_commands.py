"""Every documented command parses, and the parts of `make check-docs` work."""

import fnmatch
import re
import sys
from unittest import mock

import pytest
import typer

from sycl_bench.cli.app import build_app
from tests.docs.commands import PAGES, mentioned, runnable
from tests.docs.reader import scratch_reader
from tests.support import ROOT
from tools.__main__ import NAMES

TARGETS = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.M)
TARGETS += [f"bench-{name}" for name in ("NAME", *NAMES)]


def parse(words):
    """Raise what the program would say of these words, without running it."""
    if words[:1] == ["make"]:
        for target in (word for word in words[1:] if "=" not in word):
            assert fnmatch.filter(TARGETS, target), f"No such target: {target}"
    elif words[:1] == ["sycl-bench"]:
        with mock.patch.object(sys, "argv", words):
            parser = typer.main.get_command(build_app())
        rest = words[1:]
        while rest and rest[0] in getattr(parser, "commands", ()):
            parser, rest = parser.commands[rest[0]], rest[1:]
        if not hasattr(parser, "commands"):
            parser.make_context(parser.name, rest)
        elif rest:  # parsing a group's option would act on it
            assert rest[0] in {name for each in parser.params for name in each.opts}, (
                f"No such command: {rest[0]}"
            )


def faults(markdown):
    whole = set(runnable(markdown))
    for command in whole | set(mentioned(markdown)):
        for words in command.calls():
            try:
                parse(words)
            except Exception as error:
                if command in whole or type(error).__name__ != "MissingParameter":
                    yield f"line {command.line}: {command.text}: {error}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_parse(page):
    assert not list(faults(page.read_text()))


def broken_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        if not file.exists() or (anchor and anchor not in anchors(file)):
            yield f"{target}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    assert not list(broken_links(page))


def test_a_link_to_a_missing_page_or_heading_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# It's `here`\n[1](#its-here) [2](a.md#gone) [3](b.md)")
    assert list(broken_links(page)) == ["a.md#gone", "b.md#"]


@pytest.mark.parametrize(
    ("markdown", "said"),
    [
        ("```sh\nA=1 sycl-bench run \\\n  --cofnig quick\n```", "line 2: .*No such option"),
        ("```console\n$ true && sycl-bench rnu | head\nit's output\n```", "No such command: rnu"),
        ("```sh\nsycl-bench trace > out\n```", "Missing parameter"),
        ("Try `sycl-bench run --driver fake`.", "fake"),
        ("Try `sycl-bench cache empty`.", "No such command: empty"),
        ("```yaml\n- run: sycl-bench gate --fast\n```", "line 2: .*No such option"),
        ("| a |\n| - |\n| `make nothing` |", "line 3: .*No such target"),
    ],
)
def test_a_wrong_command_is_found(markdown, said):
    (fault,) = faults(markdown)
    assert re.search(said, fault, re.S)


def test_a_block_that_bash_cannot_read_is_an_error():
    with pytest.raises(SyntaxError, match="line 3"):
        list(runnable("```sh\ntrue\necho 'open\n```"))


def test_a_reader_keeps_its_folder_and_variables_and_reports_what_fails():
    page = """```sh
mkdir new && cd new
name=made
cat > $name <<END
it's text
END
grep text ../new/made
test -s base.json
ls | grep base
false | cat
sycl-bench gate base.json absent.json
```"""
    with scratch_reader() as reader:
        failing = [each.line for each in runnable(page) if reader.follow(each)]
    assert failing == [9, 10, 11]
