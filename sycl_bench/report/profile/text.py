"""The summary of a profile, for a terminal."""

from collections.abc import Sequence

from sycl_bench.model.profile import Advised, Origin, Profile, Site
from sycl_bench.report import units
from sycl_bench.report.layout import aligned, paragraph
from sycl_bench.report.profile import words
from sycl_bench.text import printable

_FEW = 3


def render_text(advised: Advised, most_sites: int) -> str:
    profile = advised.profile
    opening = [
        paragraph(f"sycl-bench profile: {words.command_line(profile)}"),
        *map(paragraph, words.answer(profile) + words.notes(profile)),
    ]
    blocks = [opening]
    if profile.sites:
        few = max(_FEW, most_sites // _FEW)
        blocks += [
            _routes(profile),
            _advice(advised),
            _sites(profile, most_sites),
            _first_launches(profile, few),
            _waits(profile, few),
        ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _routes(profile: Profile) -> list[str]:
    rows = [["route", "count", "share", "time", "each"]]
    for route, tally in profile.by_route().items():
        figures = [f"{tally.count:,}", words.share(tally.count, profile.tally.count)]
        rows.append([str(route), *figures, words.time(tally), words.each(tally)])
    return aligned(rows, left=1)


def _advice(advised: Advised) -> list[str]:
    profile = advised.profile
    lines = [
        paragraph(f"{number}. {words.advice(item, profile)} {words.saving(item, profile)}")
        for number, item in enumerate(advised.advice, 1)
    ]
    return [*lines, paragraph(words.basis(advised))]


def _sites(profile: Profile, most: int) -> list[str]:
    def row(site: Site) -> list[str]:
        tally = site.tally
        figures = [f"{tally.count:,}", words.time(tally), words.each(tally)]
        return [site.kind, str(site.route), words.cause(site) or "-", *figures]

    repeated = [site for site in profile.sites if site.tally.later_count]
    head = ["call site and kind", "route", "cause", "count", "time", "each"]
    rows = [(site.origin, row(site), site.tally.seconds) for site in repeated]
    return _table(head, 3, rows, most)


def _first_launches(profile: Profile, most: int) -> list[str]:
    rows = []
    for site in profile.first_launches():
        count, seconds = site.tally.first_count, site.tally.first_seconds
        rows.append((site.origin, [site.kind, f"{count:,}", units.seconds(seconds)], seconds))
    table = _table(["first launches, which compile", "count", "time"], 1, rows, most)
    hint = words.first_launch_hint(profile)
    return [*table, hint] if hint else table


def _waits(profile: Profile, most: int) -> list[str]:
    rows = [
        (wait.origin, [wait.on, f"{wait.count:,}", units.seconds(wait.seconds)], wait.seconds)
        for wait in profile.waits
    ]
    return _table(["waiting", "count", "time"], 1, rows, most)


def _table(
    head: Sequence[str], left: int, rows: Sequence[tuple[Origin, list[str], float]], most: int
) -> list[str]:
    """Each row takes two lines, since a call site alone may fill one."""
    if not rows:
        return []
    shown, rest = rows[:most], rows[most:]
    cells = [[f"  {first}", *others] for _, (first, *others), _ in shown]
    heading, *figures = aligned([head, *cells], left)
    lines = [heading]
    for (origin, _, _), line in zip(shown, figures, strict=True):
        lines += [printable(words.whole_origin(origin)), line]
    if rest:
        seconds = units.seconds(sum(seconds for _, _, seconds in rest))
        lines.append(f"and {len(rest):,} more, which took {seconds}; --top or -o shows them")
    return lines
