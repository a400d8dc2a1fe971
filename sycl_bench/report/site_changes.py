"""In words, how the counts of a profile's call site changed."""

from collections.abc import Iterator

from sycl_bench.judge.matching import Pair
from sycl_bench.judge.verdicts import Comparison
from sycl_bench.report import units
from sycl_bench.results import Metric, metrics
from sycl_bench.text import plural


def site_changes(row: Comparison, pair: Pair) -> Iterator[str]:
    """Such as "+1,600 submissions and +800 waits", or "kernel `Scale` now takes the scheduler"."""
    changes = {
        metric: round(pair.values(metric)[1] - pair.values(metric)[0]) for metric in metrics.BY_SITE
    }

    def listed(*counts: Metric) -> str:
        parts = [f"{n:+,} {plural(m.label, n)}" for m in counts if (n := changes[m])]
        return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))

    added = changes[metrics.SUBMISSIONS]
    if totals := listed(metrics.SUBMISSIONS, metrics.WAITS, metrics.USM_ALLOCATIONS):
        yield totals
    if kinds := listed(*metrics.KINDS):
        others = added - sum(changes[kind] for kind in metrics.KINDS)
        yield f"by kind, {kinds}" + f" ({others:+,} of other kinds)" * bool(others)

    kernel = pair.head.params.get("kernel")
    subject = f"kernel `{kernel}`" if kernel else "it"
    for route in metrics.ROUTES:
        # More of the same submissions are no change of route.
        rerouted = changes[route] - sorted((0, added, changes[route]))[1]
        if rerouted:
            verb = "now takes" if rerouted > 0 else "no longer takes"
            is_all = abs(rerouted) == min(pair.values(metrics.SUBMISSIONS))
            some = "" if is_all else f" in {abs(rerouted):,} {plural('submission', rerouted)}"
            yield f"{subject} {verb} {route.label}{some}"

    worst = max(row.failed_guards, key=lambda guard: guard.ratio or 0, default=None)
    if worst and row.finding and round(worst.ratio or 0, 3) > round(row.finding.ratio or 0, 3):
        yield f"its highest ratio is {units.ratio(worst.ratio)}, for {worst.metric.name}"
