"""Made-up runs that between them reach every section of the HTML report."""

import base64
import gzip
import html
import json
import re
from dataclasses import replace
from datetime import timedelta

from sycl_bench.results import Failure, Measurement, Skip, Status, metrics
from tests.saved_runs import DATE, counted, other, row, run, sampled, timed

HOSTILE = ("<script>alert(1)</script>", "$x$", '"><img src=x onerror=alert(2)>', "#0072b2 $\\no$")
GROWTH = metrics.figure("growth_exponent")


def tags(page, name):
    """The text of each such element."""
    found = re.findall(f"<{name}(?: [^>]*)?>(.*?)</{name}>", page, re.S)
    return [html.unescape(re.sub("<[^>]*>", "", each)) for each in found]


def plots(page):
    """The figures that the page's script hands to Plotly."""
    (packed,) = re.findall('id="packed-plots"[^>]*>([^<]*)', page)
    return json.loads(gzip.decompress(base64.b64decode(packed)))["plots"]


def costing(seconds, case, fields=None, further=None, **axes):
    samples = tuple(tuple(seconds * (1 + p / 99 + r / 50) for r in range(5)) for p in range(12))
    further = {metrics.COMPLETION: sampled(samples)} | (further or {})
    return row(case, samples, fields, further, **axes)


def everything(seed=1, **fields):
    base = timed(seed, **fields)
    blocked = [
        costing(depth * 1e-7, "blocked", further={GROWTH: Measurement(1.9)}, depth=depth)
        for depth in (10, 100, 1000)
    ]
    hostile = [costing(3e-6, name, no_handler=on) for name in HOSTILE for on in (True, False)]
    python = costing(9e-6, "dpctl", {"runtime": "2024.2"}, no_handler=False)
    return replace(
        base,
        rows=(*base.rows, *blocked, python, *hostile),
        system=replace(base.system, device=HOSTILE[0]),
        command=HOSTILE[2],
        skipped=(Skip(row("graph").id, HOSTILE[0]),),
        failures=(Failure(row("soak").id, "grew by 64 bytes", Status.LEAK),),
    )


def instructions():
    direct = counted(1353, functions={"enqueue": 1000, HOSTILE[0]: 353})
    handler = counted(1738, functions={"enqueue": 1000, "finalize": 738}, no_handler=False)
    return run(direct, handler, metric=metrics.INSTRUCTIONS)


def foreign(values, unit="s", **fields):
    return run(*(other(name, v, unit) for name, v in values.items()), tool="other", **fields)


def stepping(names, runs=30, unit="s"):
    """Each name gets 20% worse halfway through."""
    return [
        foreign(
            dict.fromkeys(names, (1.2 if day >= runs // 2 else 1) * (1 + day % 3 / 500) * 1e-6),
            unit,
            date=DATE + timedelta(days=day),
            commit=f"c{day}",
        )
        for day in range(runs)
    ]
