"""Made-up profiles."""

from collections import Counter
from dataclasses import replace

from sycl_bench.profiler.causes import Cause, CommandKind
from sycl_bench.profiler.log import Place
from sycl_bench.profiler.profile import Activity, HostCall, Origin, Profile, Site, Tally
from sycl_bench.results import Route

DIRECT, HANDLER, SCHEDULED = Route(False, False), Route(True, False), Route(True, True)
DPNP = "/env/site-packages/dpnp/tensor/_impl.cpython-311-x86_64-linux-gnu.so"


def site(route, cause, count, each, kind=CommandKind.KERNEL, line=1, python=None, in_order=False):
    """`each` is in microseconds. With `python`, a line's number, the site is inside dpnp."""
    origin = Origin(Place("/bin/solver", "step", "/src/solver.cpp", line))
    if python:
        in_script = Place("", "solve", "/src/cg.py", python, source="x += y")
        origin = Origin(Place(DPNP, "add", line=line, installed=True), in_script)
    tally = Tally(
        count + 1,
        count * each / 1e6,
        first_count=1,
        first_seconds=0.5,
        durations=Counter({each / 1e6: count}),
    )
    return Site(origin, kind, route, {cause: tally}, in_order)


def host_tasks(count, each, **where):
    return site(SCHEDULED, Cause.HOST_TASK, count, each, CommandKind.HOST_TASK, **where)


def waits(origin, count, seconds):
    return HostCall(origin, Activity.WAIT, "queue", Tally(count, seconds))


def profile_of(*sites, seconds=2.0, **facts):
    usual = {"command": ("./solver",), "status": 0, "signal": None, "active_seconds": seconds / 2}
    profile = Profile(**{**usual, "sites": sites, "seconds": seconds, **facts})
    budget = dict.fromkeys(Activity, 0.0)
    budget[Activity.SUBMIT], budget[Activity.WAIT] = profile.tally.seconds, profile.wait_seconds
    budget[Activity.OTHER] = seconds - sum(budget.values())
    return replace(profile, host_seconds=budget)
