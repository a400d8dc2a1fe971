"""The page of a profile."""

from collections import defaultdict

from sycl_bench.model import Route
from sycl_bench.model.metrics import SECONDS
from sycl_bench.model.profile import Advised, Origin, Profile, Site, Tally
from sycl_bench.report.html.charts import Mark, Panel, Rows, Style
from sycl_bench.report.html.page import Chart, Facts, Page, Section, Tile
from sycl_bench.report.html.words import ROUTE_COLOURS
from sycl_bench.report.profile import words
from sycl_bench.report.table import (
    Cell,
    Table,
    TableRow,
    Tone,
    count_cell,
    seconds_cell,
)
from sycl_bench.text import counted

_CHARTED_LINES = 15


def profile_page(advised: Advised) -> Page:
    profile = advised.profile
    headline, *findings = words.answer(profile)
    context = f"Profile of {words.command_line(profile)}"
    if not profile.sites:
        return Page(context, headline, findings, words.notes(profile))
    tally = profile.tally
    return Page(
        context,
        f"{counted(tally.count, 'submission')} took "
        f"{words.share(tally.seconds, profile.seconds)} of the run",
        [headline, *findings],
        words.notes(profile),
        [_tile(route, each, profile) for route, each in profile.by_route().items()],
        [_advice(advised), _sites(profile), _first_launches(profile), _waits(profile)],
    )


def _tile(route: Route, tally: Tally, profile: Profile) -> Tile:
    detail = f"of the time submitting: {counted(tally.count, 'submission')}"
    if tally.later_count:
        detail += f", {words.each(tally)} each"
    tone = Tone.UNSURE if route.scheduler else Tone.PLAIN if route.handler else Tone.GOOD
    return Tile(str(route), words.share(tally.seconds, profile.tally.seconds), detail, tone)


def _advice(advised: Advised) -> Section:
    profile = advised.profile
    facts = [
        Facts(f"{number}. {words.saving(each, profile)}", [("Change", words.advice(each, profile))])
        for number, each in enumerate(advised.advice, 1)
    ]
    return Section("What to change", facts=facts, notes=[words.basis(advised)])


def _sites(profile: Profile) -> Section:
    def row(site: Site) -> list[Cell]:
        tally = site.tally
        return [
            _origin(site.origin),
            Cell(site.kind),
            Cell(str(site.route)),
            Cell(words.cause(site)),
            count_cell(tally.count),
            Cell(words.time(tally), tally.seconds),
            Cell(words.each(tally), tally.seconds_each or 0),
        ]

    columns = ("Call site", "Kind", "Route", "Cause", "Count", "Time", "Each")
    seen = {cause for site in profile.sites for cause in site.by_cause}
    return Section(
        "Call sites",
        "Counts include each site's first launch, and times leave it out.",
        _charts(profile),
        Table(columns, [TableRow(row(site)) for site in profile.sites], kind_column=2),
        notes=[f"{c.capitalize()}: {text}." for c, text in words.CAUSES.items() if c in seen],
    )


def _charts(profile: Profile) -> list[Chart]:
    lines: dict[str, dict[Route, Tally]] = defaultdict(lambda: defaultdict(Tally))
    for site in (site for site in profile.sites if site.tally.later_count):
        lines[words.brief_origin(site.origin)][site.route] += site.tally
    totals = {name: sum(routes.values(), Tally()) for name, routes in lines.items()}
    names = sorted(totals, key=lambda name: -totals[name].seconds)[:_CHARTED_LINES]
    marks = [
        Mark(
            name,
            tally.seconds,
            Style(ROUTE_COLOURS[route], str(route)),
            text=words.time(tally),
            details=[counted(tally.count, "submission")],
        )
        for route in profile.by_route()
        for name in names
        if (tally := lines[name].get(route))
    ]
    times = {name: words.time(total) for name, total in totals.items()}
    drawing = Rows(names, [Panel("", "time submitting", SECONDS, marks, bars=True, totals=times)])
    return [Chart("The lines that spend most time submitting", drawing)] if marks else []


def _first_launches(profile: Profile) -> Section:
    rows = [
        TableRow(
            [
                _origin(s.origin),
                Cell(s.kind),
                count_cell(s.tally.first_count),
                seconds_cell(s.tally.first_seconds),
            ]
        )
        for s in profile.first_launches()
    ]
    return Section(
        "First launches",
        f"These compile kernels and start threads. {words.first_launch_hint(profile)}".strip(),
        table=Table(("Call site", "Kind", "Count", "Time"), rows),
    )


def _waits(profile: Profile) -> Section:
    rows = [
        TableRow(
            [
                _origin(wait.origin),
                Cell(wait.on),
                count_cell(wait.count),
                seconds_cell(wait.seconds),
            ]
        )
        for wait in profile.waits
    ]
    return Section("Waiting", table=Table(("Call site", "On", "Count", "Time"), rows))


def _origin(origin: Origin) -> Cell:
    return Cell(words.whole_origin(origin))
