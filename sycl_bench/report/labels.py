"""The names of rows, routes, settings and metrics that every output shares."""

from sycl_bench.judge.history.series import Change, Setting
from sycl_bench.model import Metric, Row, RowId, metrics, spell
from sycl_bench.model.run import Entry
from sycl_bench.report.sentences import UNVERIFIED

_METRICS = {
    metrics.TIME: "the time to submit",
    metrics.COMPLETION: "completion",
    metrics.MEAN: "the mean time to submit",
    metrics.MEAN_COMPLETION: "mean completion",
    metrics.LIBC: "instructions in libc",
    metrics.RUNTIME_LIBC: "the runtime's instructions in libc",
}


def variant(row: RowId) -> str:
    """The case, with the axes that left their default."""
    settings = (f"{axis}={spell(value)}" for axis, value in row.changed_axes.items())
    return " ".join([row.family, *settings])


def queue_order(row: Entry) -> str:
    return "out-of-order" if row.params.get("in_order") is False else "in-order"


def route(row: Row) -> str:
    if row.route:
        return str(row.route)
    return f"raw {row.raw_api}" if row.raw_api else "route not observed"


def fell_back(row: Row) -> bool:
    """Whether a call on the queue was seen to build a handler all the same."""
    return bool(row.params.get("no_handler") and row.route and row.route.handler)


def route_note(row: Row) -> str:
    if row.expected_route:
        return f"news: a better route than the expected {row.expected_route}"
    return "called on the queue, but the runtime builds a handler" if fell_back(row) else ""


def note(row: Row) -> str:
    return "; ".join(filter(None, (row.note, UNVERIFIED if row.unverified else "")))


def metric(of: Metric) -> str:
    return _METRICS.get(of, of.name)


def figure(of: Metric) -> str:
    """A case's own figure, without the unit that its name ends in."""
    name = of.name.rpartition("_")[0] if of.unit and not of.foreign else of.name
    return (name or of.name).replace("_", " ")


def setting(of: Setting) -> str:
    """What tells a series from others of the same name."""
    parts = [of.device, of.adapter, of.interpreter]
    if of.stubbed:
        parts.append("stub driver")
    if of.pinned is not None:
        parts.append("pinned" if of.pinned else "unpinned")
    return ", ".join(filter(None, parts))


def differences(change: Change) -> str:
    return "; ".join(f"{each.subject} {each.base} -> {each.head}" for each in change.differences)
