"""The page of a profile."""

import shlex

from sycl_bench.profiler.causes import Cause
from sycl_bench.profiler.output import tables, words
from sycl_bench.profiler.profile import Profile
from sycl_bench.report import units
from sycl_bench.report.html.charts import Mark, Panel, Rows, Style
from sycl_bench.report.html.page import Chart, Facts, Page, Section, Tile
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.html.words import ROUTE_COLOURS
from sycl_bench.report.layout import LONGEST
from sycl_bench.results.metrics import SECONDS
from sycl_bench.text import counted

_CHARTED_LINES = 15


def profile_page(profile: Profile, said: words.Summary) -> Page:
    headline, *findings = said.answer
    context = f"Profile of {shlex.join(profile.command)}"
    if not profile.sites:
        return Page(context, headline, findings, said.notes)
    tiles = [
        Tile(words.ACTIVITIES[part], words.share(time, profile.whole_seconds), units.seconds(time))
        for part, time in profile.host_seconds.items()
    ]
    advice = [
        Facts(f"{number}. {saving}", [("Change", change)])
        for number, (saving, change) in enumerate(said.advice, 1)
    ]
    causes = {cause for site in profile.sites for cause in site.by_cause}
    sections = [
        Section("What to change", facts=advice, notes=[said.basis] if said.basis else []),
        Section("Regions", table=tables.regions(profile)),
        Section("Lines", charts=_charts(profile), table=tables.lines(profile)),
        Section("The rest", table=tables.rest(profile)),
        Section("Routes", table=tables.routes(profile)),
        Section("Copies", table=tables.copies(profile)),
        Section(
            "Call sites",
            "Counts include each site's first launch, and times leave it out.",
            table=tables.sites(profile.sites, LONGEST),
            notes=[f"{c.capitalize()}: {c.text}." for c in Cause if c in causes],
        ),
        Section("Other calls", table=tables.other_calls(profile)),
    ]
    return Page(context, headline, findings, said.notes, tiles, sections)


def _charts(profile: Profile) -> list[Chart]:
    marks, totals = [], {}
    for place, line in list(profile.by_line().items())[:_CHARTED_LINES]:
        bars = [
            (Style(ROUTE_COLOURS[route], str(route)), t.seconds, counted(t.count, "submission"))
            for route, t in line.by_route().items()
        ]
        waits = counted(line.counts.waits, "wait")
        bars.append((Style(Colour.GREY, "waiting"), line.wait_seconds, waits))
        name = words.line(place)
        for style, seconds, detail in (bar for bar in bars if bar[1]):
            marks.append(Mark(name, seconds, style, text=units.seconds(seconds), details=[detail]))
            totals[name] = units.seconds(line.tally.seconds + line.wait_seconds)
    panel = Panel("host time", SECONDS, marks, bars=True, totals=totals)
    title = "The lines that spend most time submitting and waiting"
    return [Chart(title, Rows(list(totals), [panel]))] if marks else []
