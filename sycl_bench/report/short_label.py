"""A compared row as the run table would name it."""

from dataclasses import dataclass

from sycl_bench.judge.verdicts import Comparison
from sycl_bench.model import Scalar
from sycl_bench.report import labels


@dataclass(frozen=True)
class ShortLabel:
    section: str | None = None
    """The case and its changed axes. None for another tool's row, which keeps its name."""
    queue: str = ""
    event: str = ""
    route: str = ""
    """Empty unless it was observed."""
    asked_route: str = ""
    """What the flags name."""
    took_another_route: bool = False
    """If so, the observed route alone may not tell the row from its neighbour."""


def short_label(comparison: Comparison) -> ShortLabel:
    if not comparison.id.is_case:
        return ShortLabel()
    params, route = comparison.id.params, comparison.route
    direct, bypass = params.get("no_handler"), params.get("scheduler_bypass")
    asked = (_either(direct, "direct", "handler"), _either(bypass, "bypass", "scheduler"))
    raw = f"raw {comparison.raw_api}" if comparison.raw_api else ""
    return ShortLabel(
        " on ".join(filter(None, (labels.variant(comparison.id), comparison.job))),
        _either(params.get("in_order"), "in-order", "out-of-order") or "-",
        _either(params.get("events"), "yes", "no") or "-",
        str(route) if route else raw,
        ", ".join(filter(None, asked)),
        route is not None and (route.handler == direct or route.scheduler == bypass),
    )


def _either(flag: Scalar, on: str, off: str) -> str:
    if flag is None:
        return ""
    return on if flag else off
