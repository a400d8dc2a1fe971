"""`make check-docs`: each page's commands, in order, in a scratch copy of the checkout.

It installs packages and takes minutes, so its name keeps it out of `make test`.
"""

import pytest

from tests.docs.commands import PAGES, runnable
from tests.docs.reader import scratch_reader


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
