"""Made-up profiles."""

from sycl_bench.model import Route
from sycl_bench.model.profile import Cause, Kind, Origin, Place, Profile, Site, Tally

DIRECT, HANDLER, SCHEDULED = Route(False, False), Route(True, False), Route(True, True)
DPNP = "/env/site-packages/dpnp/tensor/_impl.cpython-311-x86_64-linux-gnu.so"


def site(route, cause, count, each, kind=Kind.KERNEL, line=1, python=None, in_order=False):
    """`each` is in microseconds. With `python`, a line's number, the site is inside dpnp."""
    own = Place("/bin/solver", "step", "/src/solver.cpp", line)
    origin = (
        Origin(Place(DPNP, "add", line=line), ("/src/cg.py", python)) if python else Origin(own)
    )
    tally = Tally(count + 1, count * each / 1e6, first_count=1, first_seconds=0.5)
    return Site(origin, kind, route, {cause: tally}, in_order)


def host_tasks(count, each, **where):
    return site(SCHEDULED, Cause.HOST_TASK, count, each, Kind.HOST_TASK, **where)


def profile_of(*sites, **facts):
    usual = {"command": ("./solver",), "status": 0, "signal": None, "seconds": 2.0}
    return Profile(**{**usual, "sites": sites, "active_seconds": 1.0, **facts})
