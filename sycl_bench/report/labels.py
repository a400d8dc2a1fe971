"""The names of rows, routes, settings and metrics that every output shares."""

from dataclasses import dataclass

from sycl_bench.judge.history.series import Change
from sycl_bench.judge.verdicts import Comparison
from sycl_bench.report.table import Cell, joined
from sycl_bench.results import Metric, Row, RowId, Scalar, spell
from sycl_bench.results.run import UNVERIFIED, Entry

SHORT_HEADINGS = ("queue", "event", "observed route")
FLOOR_LEGEND = "The floor is the same launch made straight through the driver's API, without SYCL."
RESCALED_LEGEND = (
    "A figure marked * is rescaled to remove the machine's drift: it is base times the ratio."
)


@dataclass(frozen=True)
class ShortLabel:
    """A row as a table for the terminal names it."""

    section: str | None = None
    """The case and its changed axes. None for another tool's row, which keeps its name."""
    queue: str = ""
    event: str = ""
    route: str = ""
    """Empty unless it was observed."""
    asked_route: str = ""
    """The route that the row's flags ask for."""
    took_another_route: bool = False
    """Whether the observed route is not the one asked for. Two rows may then show the same."""
    is_floor: bool = False
    is_site: bool = False
    """Whether it is a profile's call site."""

    @property
    def cells(self) -> list[Cell]:
        """Under `SHORT_HEADINGS`."""
        unobserved = f"({self.asked_route})" if self.asked_route else "-"
        return [Cell(self.queue), Cell(self.event), Cell(self.route or unobserved)]


def short_label(comparison: Comparison) -> ShortLabel:
    if not comparison.id.is_case:
        return ShortLabel(is_site=bool(comparison.pair and comparison.pair.head.metric.by_site))
    params, route = comparison.id.params, comparison.route
    direct, bypass = params.get("no_handler"), params.get("scheduler_bypass")
    asked = (either(direct, "direct", "handler"), either(bypass, "bypass", "scheduler"))
    raw = f"raw {comparison.raw_api}" if comparison.raw_api else ""
    return ShortLabel(
        " on ".join(filter(None, (variant(comparison.id), comparison.job))),
        either(params.get("in_order"), "in-order", "out-of-order") or "-",
        either(params.get("events"), "yes", "no") or "-",
        str(route) if route else raw,
        ", ".join(filter(None, asked)),
        route is not None and (route.handler == direct or route.scheduler == bypass),
        comparison.id.is_floor,
    )


def either(flag: Scalar, on: str, off: str) -> str:
    """Words for a flag's value. Empty if the flag does not apply."""
    return "" if flag is None else (on if flag else off)


def variant(row: RowId) -> str:
    """The case, with the axes that left their default."""
    settings = (f"{axis}={spell(value)}" for axis, value in row.changed_axes.items())
    return " ".join([row.family, *settings])


def queue_order(row: Entry) -> str:
    return "out-of-order" if row.params.get("in_order") is False else "in-order"


def route(row: Row) -> str:
    if row.submits_nothing:
        return "no submission"
    if row.route:
        return str(row.route)
    return f"raw {row.raw_api}" if row.raw_api else "route not observed"


def fell_back(row: Row) -> bool:
    """Whether a call on the queue was observed to build a handler anyway."""
    return bool(row.params.get("no_handler") and row.route and row.route.handler)


def route_note(row: Row) -> str:
    if row.expected_route:
        return f"took a better route than the expected {row.expected_route}"
    return "called on the queue, but the runtime builds a handler" if fell_back(row) else ""


def note(row: Row) -> str:
    return joined(row.note, UNVERIFIED.text if row.unverified else "")


def figure(of: Metric) -> str:
    """A case's own figure, without the unit that its name ends in."""
    name = of.name.rpartition("_")[0] if of.unit and not of.foreign else of.name
    return (name or of.name).replace("_", " ")


def differences(change: Change) -> str:
    return "; ".join(f"{each.fact.name} {each.base} -> {each.head}" for each in change.differences)
