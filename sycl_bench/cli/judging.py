"""The options that say how to judge results, and the `Policy` that they make."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

import typer

from sycl_bench.cli.choosing import ConfigOption, IgnoreOption, OnlyOption, row_filter
from sycl_bench.cli.help import Topic, option
from sycl_bench.judge.policy import Policy
from sycl_bench.results import metrics


class Better(StrEnum):
    HIGHER = "higher"
    LOWER = "lower"


def _percent(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise typer.BadParameter(f"{text!r} is not a finite percentage of 0 or more, such as 2.5")
    return percent


ThresholdOption = Annotated[
    float | None,
    option(
        Topic.JUDGING,
        "PERCENT",
        "The smallest change that counts. Unless set: 3 for times, 0.5 for a case's instructions "
        "and 1 for a program's.",
        "--threshold",
        parser=_percent,
    ),
]


@dataclass(frozen=True, kw_only=True)
class JudgingOptions:
    """Shared by `gate`, `compare`, `history` and `report`."""

    config: ConfigOption = None
    only: OnlyOption = None
    ignore: IgnoreOption = None
    threshold: ThresholdOption = None
    metric: Annotated[
        str | None,
        option(
            Topic.JUDGING,
            "NAME",
            "What to judge first: time, completion, instructions, driver, route, a command's "
            "submissions, or any figure in files.",
            offered=lambda: [*metrics.TABLE, metrics.ROUTE],
        ),
    ] = None
    better: Annotated[
        Better | None,
        option(Topic.JUDGING, "higher|lower", "Which way is better, where a file does not say."),
    ] = None
    same_machine: Annotated[
        bool,
        option(
            Topic.JUDGING,
            None,
            "Treat the machines in the files as one, whatever they record.",
            "--same-machine",
        ),
    ] = False
    branch: Annotated[
        str | None,
        option(
            Topic.JUDGING,
            "NAME",
            "The branch to follow in a history.  [default: main, or the like]",
        ),
    ] = None

    def policy(self) -> Policy:
        given = Policy(
            self.threshold,
            metric_name=self.metric,
            higher_is_better=[("*", self.better is Better.HIGHER)] if self.better else [],
            same_machine=self.same_machine,
            branch=self.branch,
            rows=row_filter(self.only, self.ignore),
        )
        if self.config is None:
            return given
        # A config brings in the catalogue of cases, which judging files does not need otherwise.
        from sycl_bench.cli.options import Request

        return Request(config=self.config).policy(given)
