"""What each page of the browser tests is made from, and the steps that they share."""

import json
import os
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import pytest

from sycl_bench.profiler.advice import Advised
from sycl_bench.profiler.causes import Cause
from sycl_bench.profiler.output.document import render_json
from sycl_bench.report.html.history_page import CHARTS_AT_FIRST
from sycl_bench.results import OUR_TOOL, Run, metrics
from sycl_bench.results.driver import STUB
from sycl_bench.results.formats.writer import write_run
from tests.report.html_runs import HOSTILE, costing, everything, foreign, stepping
from tests.saved_profiles import DIRECT, SCHEDULED, profile_of, site, waits
from tests.saved_runs import SYSTEM, counted, itemised, other, row, run, timed
from tests.support import ROOT, cli

RESULTS = os.environ.get("INTEL_CI_RESULTS")
"""A folder with Intel's own results, in `intel-ci` (two runs) and `intel-ci-history`."""
APRIL = datetime(2026, 4, 8, 2, 30, tzinfo=UTC)
SPIKY = "SubmitKernel out of order with measure completion not using events"
LONG_NAMES = [
    f"api_overhead_benchmark_sycl SubmitKernel {order}{completion}{events}"
    for order in ("out of order", "in order")
    for completion in (" with measure completion", "")
    for events in (" not using events", "")
]
HOSTILE_UNIT = '<a href="#x">u</a>'
NARROW, GROWTH = "detail::KernelData::validate", 30
COPIER = """import sys, dpctl, dpctl.memory
size, further, status = map(int, sys.argv[1:])
queue = dpctl.SyclQueue()
a, b = (dpctl.memory.MemoryUSMDevice(1 << 24, queue=queue) for _ in range(2))
for _ in range(20): queue.memcpy(a, b, size)
for _ in range(further): queue.memcpy(b, a, 1 << 20)
sys.exit(status)
"""
SCHEDULER_FUNCTIONS = {f"detail::Scheduler::step{n}": 40 + n for n in range(60)}


def flags(_folder):
    """Every setting of the flags. The out-of-order rows have two processes that disagree."""
    rows = [costing(1e-6, "floor", in_order=order) for order in (True, False)]
    routes = ((True, True, 2e-6), (False, True, 2.2e-6), (False, False, 5e-6))
    for (direct, bypass, seconds), order, events in product(routes, (True, False), (True, False)):
        axes = {"no_handler": direct, "scheduler_bypass": bypass, "in_order": order}
        wild = row(samples=((seconds,), (3 * seconds,)), events=events, **axes)
        rows.append(costing(seconds, "kernel", events=events, **axes) if order else wild)
    return [run(*rows)]


def counts(_folder):
    shared = {f"detail::part{n}::call": 10 + n for n in range(40)}
    routes = (
        (shared, {}),
        (shared | {"handler::finalize": 385}, {"no_handler": False}),
        (shared | SCHEDULER_FUNCTIONS, {"no_handler": False, "scheduler_bypass": False}),
    )
    rows = (counted(sum(parts.values()), parts, headers=0, **flags) for parts, flags in routes)
    return [run(*rows, metric=metrics.INSTRUCTIONS)]


def blocked(_folder):
    """Every route has the scheduler, and the times cross 1 us on a logarithmic axis."""
    rows = [
        costing(seconds * cost, "blocked", {"note": "also waits"}, depth=depth, **flags)
        for depth, seconds in ((10, 0.9e-6), (100, 2e-6), (1000, 1.4e-5))
        for cost, direct in ((1, True), (1.1, False))
        for flags in [{"no_handler": direct, "scheduler_bypass": False}]
    ]
    return [run(*rows)]


def one_noisy_order(_folder):
    """Direct is clearly cheaper in order. Out of order, its processes disagree."""
    remark = {"note": "never meets the scheduler"}
    rows = [costing(2e-6, "kernel", remark), costing(2.2e-6, "kernel", no_handler=False)]
    rows.append(costing(5e-6, "kernel", no_handler=False, scheduler_bypass=False))
    rows.append(row(samples=((1e-6,), (4e-6,)), in_order=False))
    rows.append(row(samples=((2e-6,), (2e-6,)), in_order=False, no_handler=False))
    return [run(*rows)]


def moved_functions(_folder):
    """`pack` only moves to another caller, `check` is new, and malloc's work doubles.

    The row that grew by most instructions is not the one that grew by the largest ratio.
    """

    def side(is_head, size, **flags):
        check, packer = (GROWTH, "finalize") if is_head else (0, "enqueue")
        own = {"submit": size, "enqueue": 200, "finalize": 300, "pack": 400, NARROW: check}
        own["detail::Scheduler::isAlive"] = 9
        own["submit"] += 2 * check * (size > 1000)
        calls = {("", "submit"): sum(own.values()), (packer, "pack"): 400}
        calls |= {("submit", name): own[name] for name in own.keys() - {"submit", "pack"}}
        libc = {("enqueue", "malloc"): 1000 if is_head else 500}
        return itemised({k: n for k, n in own.items() if n}, (), calls, libc, **flags)

    def rows(is_head):
        scheduled = {"no_handler": False, "scheduler_bypass": False}
        yield side(is_head, 9000, **scheduled)
        yield side(is_head, 1000, in_order=False)
        yield side(False, 900)
        yield side(is_head, 1000, no_handler=False, events=True)

    return [run(*rows(each), metric=metrics.INSTRUCTIONS) for each in (False, True)]


def no_scheduler_row(_folder):
    rows = (counted(n, {"submit_kernel_scheduler_bypass": n}, headers=0) for n in (1000, 1100))
    return [run(each, metric=metrics.INSTRUCTIONS) for each in rows]


def profile(_folder):
    """One line makes 1,000 launches of 100 us, and one wait of 900 ms, in a run of 2 s."""
    launches = site(DIRECT, None, 1000, 100)
    return [Advised(profile_of(launches, calls=(waits(launches.origin, 1, 0.9),)))]


def commit_of(day):
    """One has no letter."""
    return "5261637472" if day == 33 else f"{day:02}abcdef" * 5


def many_steps(_folder):
    def on(day):
        values = {"stairs": 1e-6 * 1.5 ** (day // 10) * (1 + day % 3 / 500), "flat": 1e-6}
        return foreign(values, date=APRIL + timedelta(day), commit=commit_of(day))

    return [list(map(on, range(70)))]


def pair(_folder):
    """The longer a name, the worse its row, so a name that begins others comes after them."""

    def side(slowdown, driver):
        times = (other(name, 1e-5 * (1 + slowdown * len(name))) for name in LONG_NAMES)
        mixed = (other("copy", 3, "GB/s"), other("fill", 900, "GB/s"), other("slow", 20.0))
        return run(*times, *mixed, tool="other", system=replace(SYSTEM, driver_version=driver))

    return [side(0, "25.4"), side(0.1, "25.8")]


def history(_folder):
    """Within April. The driver changes with a step, and the last run is far off."""
    runs = []
    for day in range(20):
        seconds = 119e-6 if day == 19 else (30e-6 if day >= 9 else 20e-6) * (1 + day % 3 / 500)
        steady = {f"steady {n}": 1e-6 for n in range(CHARTS_AT_FIRST + 2)}
        system = replace(SYSTEM, driver_version="25.8" if day >= 9 else "25.4")
        date = APRIL + timedelta(day)
        runs.append(foreign({SPIKY: seconds} | steady, date=date, commit=f"c{day}", system=system))
    return [runs]


def hostile_history(_folder):
    runs = [replace(each, commit=HOSTILE[2]) for each in stepping(HOSTILE, unit=HOSTILE_UNIT)]
    return [runs]


def wide_savings(_folder):
    """`kernel` saves clearly. `wild` costs 1.2 times its handler, give or take far more, though
    most of its batches are faster."""
    clear = [costing(2e-6, "kernel"), costing(2.2e-6, "kernel", no_handler=False)]
    wild = row("wild", ((1.8e-6,) * 3, (1.8e-6,) * 3, (4.3e-6,) * 3))
    return [run(*clear, wild, row("wild", ((2e-6,) * 3,) * 3, no_handler=False))]


def calls(_folder):
    remark = {"note": "carries a read-write accessor"}
    rows = [costing(9e-6, "dpctl", call=call) for call in ("submit", "submit_async")]
    return [run(*rows, costing(9e-6, "kernel", remark, no_handler=False, scheduler_bypass=False))]


def busy_difference(_folder):
    """One leaf grows most among many small changes, and libc moves by more, within its threshold.

    In the second row only the allocations grow.
    """

    def side(grown):
        own = {f"part{n}": 100 + grown * (n % 5) for n in range(60)}
        own |= {"submit": 100, "steady": 9000, "grower": 10 + 40 * grown}
        calls = {("submit", name): count for name, count in own.items() if name != "submit"}
        libc = {("steady", "0x00000000000a1b20"): 5000 + 600 * grown}
        allocating = itemised({"submit": 100}, allocations={"submit": 1 + grown}, events=True)
        return run(itemised(own, (), calls, libc), allocating, metric=metrics.INSTRUCTIONS)

    return [side(0), side(1)]


def guarded(_folder):
    """Head runs fewer instructions, and allocates once more."""
    sides = (itemised({"submit": 1000 - 60 * n}, allocations={"submit": 1 + n}) for n in (0, 1))
    return [run(each, metric=metrics.INSTRUCTIONS) for each in sides]


def undecided(_folder):
    """No interval excludes the threshold."""

    def side(sizes):
        rows = (row(f"case{n}", ((s * 1e-6,), (s * 2e-6,))) for n, s in enumerate(sizes))
        return run(row("floor"), *rows)

    return [side([1] * 4), side([1.05, 1.3, 1.1, 1.2])]


def profiles(*settings):
    """Each is a number of launches at cg.py:26, and further facts of the profile."""

    def made(launches, facts):
        lines = ((launches, 26), (6, 30))
        sites = [site(SCHEDULED, Cause.ACCESSOR, n, 100, python=line) for n, line in lines]
        moved = replace(sites[1].origin.python, source="z = x * y")
        sites[1] = replace(sites[1], origin=replace(sites[1].origin, python=moved))
        return Advised(profile_of(*sites, driver=STUB, **facts))

    return [made(*each) for each in settings]


def steady_profiles(_folder):
    """The same counts, a second apart."""
    dates = (APRIL + timedelta(seconds=n) for n in range(4))
    documents = (json.loads(render_json(each)) for each in profiles(*[(4, {})] * 4))
    return [[each | {"date": d.isoformat()} for each, d in zip(documents, dates, strict=True)]]


def profiled_solver(folder):
    """Its summary for the terminal is saved beside it."""
    program = [sys.executable, ROOT / "examples/cg.py"]
    done = cli("profile", "-o", folder / "p.json", "--", *program)
    (folder / "terminal.txt").write_text(done.stderr)
    return [folder / "p.json"]


def profiled_copier(folder, copy_bytes, further_copies=0, status=0):
    script, path = folder / "copier.py", folder / f"{copy_bytes}.json"
    script.write_text(COPIER)
    program = [sys.executable, script, *map(str, (copy_bytes, further_copies, status))]
    cli("profile", "--driver", "stub", "-o", path, "--", *program, status=status)
    return path


def intels(name):
    if not RESULTS:
        pytest.skip("INTEL_CI_RESULTS names no folder with the results of Intel's CI")
    return Path(RESULTS, name)


PAGES = {
    "everything": lambda _: [everything()],
    "flags": flags,
    "counts": counts,
    "blocked": blocked,
    "calls": calls,
    "one noisy order": one_noisy_order,
    "wide savings": wide_savings,
    "moved functions": moved_functions,
    "busy difference": busy_difference,
    "many steps": many_steps,
    "no scheduler row": no_scheduler_row,
    "profile": profile,
    "failed profile": lambda folder: [profiled_copier(folder, 64, status=3)],
    "grown copies": lambda f: [profiled_copier(f, 64), profiled_copier(f, 16_000_000, 5)],
    "two profiles": lambda _: profiles((99, {}), (199, {"command": ("./solver", "--new")})),
    "steady profiles": steady_profiles,
    "solver": profiled_solver,
    "pair": pair,
    "timed pair": lambda _: [timed(1), timed(2, runtime=1.2)],
    "undecided": undecided,
    "guarded": guarded,
    "history": history,
    "hostile pair": lambda _: [foreign(dict.fromkeys(HOSTILE, v)) for v in (1.0, 2.0)],
    "hostile history": hostile_history,
    "intel pair": lambda _: sorted(intels("intel-ci").iterdir()),
    "intel history": lambda _: [intels("intel-ci-history")],
}
"""Each takes a folder of its own, and gives what `sycl-bench report` is to read."""


def saved(content, stem):
    """As a file, or a list as a folder. Another tool's run gets the format of Intel's CI."""
    path = stem.with_suffix(".json")
    match content:
        case Path():
            return content
        case list():
            stem.mkdir()
            for number, each in enumerate(content):
                saved(each, stem / str(number))
            return stem
        case dict():
            path.write_text(json.dumps(content))
        case Advised():
            path.write_text(render_json(content))
        case Run(tool=tool) if tool == OUR_TOOL:
            write_run(content, path)
        case _:
            results = [
                {"label": r.name, "value": r.value, "unit": r.metric.unit} for r in content.rows
            ]
            facts = {"git_hash": content.commit, "compute_runtime": content.system.driver_version}
            path.write_text(json.dumps({"results": results, "date": str(content.date), **facts}))
    return path


def drawn(figure, part=".point"):
    """Brings a chart into view, and waits for its first plot."""
    figure.locator(".plot").first.scroll_into_view_if_needed()
    figure.locator(part).first.wait_for(state="attached")
    return figure


def tooltip_of(mark, screen):
    """The lines that show when the mark is pointed at, or tapped on a phone."""
    tab = mark.page
    if screen != "phone":  # Else scrolling may bring the mark under a pointer that then stays put.
        tab.mouse.move(0, 0)
    mark.evaluate("mark => mark.scrollIntoView({block: 'center'})")
    for _ in range(2):  # Scrolling hides the tooltip, and a frame later.
        tab.evaluate("new Promise(requestAnimationFrame)")
    (tab.touchscreen.tap if screen == "phone" else tab.mouse.move)(*centre(mark))
    tab.locator("#tooltip").wait_for()
    return tab.locator("#tooltip div").all_text_contents()


def box(element):
    return element.evaluate("element => element.getBoundingClientRect().toJSON()")


def centre(element):
    edges = box(element)
    return (edges["left"] + edges["right"]) / 2, (edges["top"] + edges["bottom"]) / 2


def kept(container, query):
    """The names of the rows, or the titles of the charts, that the filter leaves."""
    container.locator("input").first.fill(query)
    return titles(container) or names(container.locator(":scope > .scroll"))


def titles(section):
    return section.locator("figure:visible h3 a").all_text_contents()


def names(table):
    return table.locator("tbody td:first-child > span").all_text_contents()


def column(table, heading):
    return table.locator(f'td[data-label="{heading}"] > span').all_text_contents()
