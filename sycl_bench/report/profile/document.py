"""A profile as JSON. docs/profile.md lists the keys, which may only grow."""

import json
from dataclasses import asdict

from sycl_bench.model.profile import Advised, Origin, Site
from sycl_bench.report.profile import words


def render_json(advised: Advised) -> str:
    profile = advised.profile
    figures = {
        "submissions": profile.tally.count,
        "submit_seconds": profile.tally.seconds,
        "first_launch_seconds": profile.tally.first_seconds,
        "wait_seconds": profile.wait_seconds,
        "active_seconds": profile.active_seconds,
        "scheduled_commands": profile.scheduled_commands,
        "processes": profile.processes,
        "threads": profile.threads,
    }
    document = {
        "command": profile.command,
        "exit_status": profile.status,
        "signal": profile.signal,
        "run_seconds": profile.seconds,
        "runtimes": profile.runtimes,
        "stub": profile.stubbed,
        "complete": not (profile.problems or profile.still_running or profile.signal),
        "problems": [words.problem(each) for each in profile.problems],
        "notes": words.notes(profile),
        **(dict.fromkeys(figures) if profile.problems else figures),
        "advice": [
            {
                "change": each.change,
                "text": words.advice(each, profile),
                "count": each.count,
                "estimated_saving_seconds": each.saving_seconds,
            }
            for each in advised.advice
        ],
        "sites": [_site(site) for site in profile.sites],
        "waits": [
            {**_origin(wait.origin), "on": wait.on, "count": wait.count, "seconds": wait.seconds}
            for wait in profile.waits
        ],
    }
    return json.dumps(document, indent=2) + "\n"


def _site(site: Site) -> dict[str, object]:
    return {
        **_origin(site.origin),
        "kind": site.kind,
        "route": asdict(site.route),
        **asdict(site.tally),
        "cause": site.cause,
        "causes": {cause: tally.count for cause, tally in site.by_cause.items() if cause},
    }


def _origin(origin: Origin) -> dict[str, object]:
    place = origin.place
    return {
        "site": words.place(place),
        "python": words.python_line(origin),
        "python_file": origin.python[0] if origin.python else None,
        "caller": words.place(origin.caller) if origin.caller else None,
        "library": place.library or None,
        "function": place.function or None,
        "file": place.file or None,
        "line": place.line or None,
    }
