"""`make check-docs`: each page's commands, in order, in a scratch copy of the checkout.

It installs packages and takes minutes, so its name keeps it out of `make test`.
"""

import re

import pytest

from tests.docs.commands import PAGES, runnable
from tests.docs.reader import scratch_reader
from tests.support import ROOT, cli


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_work(page):
    with scratch_reader() as reader:
        faults = [
            f"{page.name}:{command.line}: {command.text}\n{fault}"
            for command in runnable(page.read_text())
            if (fault := reader.follow(command))
        ]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


@pytest.mark.parametrize("page", ["routes.md"])
def test_the_table_of_routes_is_what_the_command_writes(page):
    text = (ROOT / "docs" / page).read_text()
    (table,) = re.findall(r"<!-- routes -->\n(.*)<!-- end -->", text, re.S)
    assert table == cli("routes", "--device=opencl:cpu", "--format=markdown").stdout
