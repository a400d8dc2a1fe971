"""The pages that the browser tests open, and the steps that they share."""

import os
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import pytest

from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.profiler.advice import Advised
from sycl_bench.profiler.output.page import profile_page
from sycl_bench.report.html.history_page import CHARTS_AT_FIRST, history_page
from sycl_bench.report.html.pair_page import pair_page
from sycl_bench.report.html.run_page import run_page
from sycl_bench.results import metrics
from sycl_bench.results.formats.folder import read_folder
from sycl_bench.results.formats.reader import read_run
from tests.judge.history_runs import build_history
from tests.report.html_runs import HOSTILE, costing, everything, foreign, stepping
from tests.saved_profiles import DIRECT, profile_of, site, waits
from tests.saved_runs import SYSTEM, counted, itemised, other, row, run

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
SCHEDULER_FUNCTIONS = {f"detail::Scheduler::step{n}": 40 + n for n in range(60)}


def flags():
    """Every setting of the flags. The out-of-order rows have two processes that disagree."""
    rows = [costing(1e-6, "floor", in_order=order) for order in (True, False)]
    routes = ((True, True, 2e-6), (False, True, 2.2e-6), (False, False, 5e-6))
    for (direct, bypass, seconds), order, events in product(routes, (True, False), (True, False)):
        axes = {"no_handler": direct, "scheduler_bypass": bypass, "in_order": order}
        wild = row(samples=((seconds,), (3 * seconds,)), events=events, **axes)
        rows.append(costing(seconds, "kernel", events=events, **axes) if order else wild)
    return run_page([run(*rows)])


def counts():
    shared = {f"detail::part{n}::call": 10 + n for n in range(40)}
    routes = (
        (shared, {}),
        (shared | {"handler::finalize": 385}, {"no_handler": False}),
        (shared | SCHEDULER_FUNCTIONS, {"no_handler": False, "scheduler_bypass": False}),
    )
    rows = (counted(sum(parts.values()), parts, headers=0, **flags) for parts, flags in routes)
    return run_page([run(*rows, metric=metrics.INSTRUCTIONS)])


def blocked():
    """Every route has the scheduler, and the times cross 1 us on a logarithmic axis."""
    rows = [
        costing(seconds * cost, "blocked", {"note": "also waits"}, depth=depth, **flags)
        for depth, seconds in ((10, 0.9e-6), (100, 2e-6), (1000, 1.4e-5))
        for cost, direct in ((1, True), (1.1, False))
        for flags in [{"no_handler": direct, "scheduler_bypass": False}]
    ]
    return run_page([run(*rows)])


def one_noisy_order():
    """Direct is clearly cheaper in order. Out of order, its processes disagree."""
    remark = {"note": "never meets the scheduler"}
    rows = [costing(2e-6, "kernel", remark), costing(2.2e-6, "kernel", no_handler=False)]
    rows.append(costing(5e-6, "kernel", no_handler=False, scheduler_bypass=False))
    rows.append(row(samples=((1e-6,), (4e-6,)), in_order=False))
    rows.append(row(samples=((2e-6,), (2e-6,)), in_order=False, no_handler=False))
    return run_page([run(*rows)])


def moved_functions():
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

    return compared(*(run(*rows(each), metric=metrics.INSTRUCTIONS) for each in (False, True)))


def no_scheduler_row():
    rows = (counted(n, {"submit_kernel_scheduler_bypass": n}, headers=0) for n in (1000, 1100))
    return compared(*(run(each, metric=metrics.INSTRUCTIONS) for each in rows))


def profile():
    """One line makes 1,000 launches of 100 us, and one wait of 900 ms, in a run of 2 s."""
    launches = site(DIRECT, None, 1000, 100)
    return profile_page(Advised(profile_of(launches, calls=(waits(launches.origin, 1, 0.9),)), ()))


def many_steps():
    def on(day):
        values = {"stairs": 1e-6 * 1.5 ** (day // 10) * (1 + day % 3 / 500), "flat": 1e-6}
        return foreign(values, date=APRIL + timedelta(day), commit=f"{day:02}abcdef" * 5)

    return history_page(build_history(map(on, range(70))))


def compared(base, head):
    return pair_page([base], [head], compare_runs([base], [head], Policy()))


def pair():
    """The longer a name, the worse its row, so a name that begins others comes after them."""

    def side(slowdown, driver):
        times = (other(name, 1e-5 * (1 + slowdown * len(name))) for name in LONG_NAMES)
        mixed = (other("copy", 3, "GB/s"), other("fill", 900, "GB/s"), other("slow", 20.0))
        return run(*times, *mixed, tool="other", system=replace(SYSTEM, driver_version=driver))

    return compared(side(0, "25.4"), side(0.1, "25.8"))


def history():
    """Within April. The driver changes with a step, and the last run is far off."""
    runs = []
    for day in range(20):
        seconds = 119e-6 if day == 19 else (30e-6 if day >= 9 else 20e-6) * (1 + day % 3 / 500)
        steady = {f"steady {n}": 1e-6 for n in range(CHARTS_AT_FIRST + 2)}
        system = replace(SYSTEM, driver_version="25.8" if day >= 9 else "25.4")
        date = APRIL + timedelta(day)
        runs.append(foreign({SPIKY: seconds} | steady, date=date, commit=f"c{day}", system=system))
    return history_page(build_history(runs))


def hostile_history():
    runs = [replace(each, commit=HOSTILE[2]) for each in stepping(HOSTILE, unit=HOSTILE_UNIT)]
    return history_page(build_history(runs), skipped=HOSTILE)


def intels(name):
    if not RESULTS:
        pytest.skip("INTEL_CI_RESULTS names no folder with the results of Intel's CI")
    return Path(RESULTS, name)


PAGES = {
    "everything": lambda: run_page([everything()]),
    "flags": flags,
    "counts": counts,
    "blocked": blocked,
    "one noisy order": one_noisy_order,
    "moved functions": moved_functions,
    "many steps": many_steps,
    "no scheduler row": no_scheduler_row,
    "profile": profile,
    "pair": pair,
    "history": history,
    "hostile pair": lambda: compared(*(foreign(dict.fromkeys(HOSTILE, v)) for v in (1.0, 2.0))),
    "hostile history": hostile_history,
    "intel pair": lambda: compared(*map(read_run, sorted(intels("intel-ci").iterdir()))),
    "intel history": lambda: history_page(
        build_history(read_folder(intels("intel-ci-history"), pytest.fail))
    ),
}


def without_charts(page):
    """Loading the chart library is most of a visit's cost, and a table needs none of it."""
    return replace(page, sections=[replace(section, charts=()) for section in page.sections])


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
