"""A profile as JSON. docs/profile.md lists the keys, which may only grow."""

import json
from dataclasses import asdict

from sycl_bench.profiler.advice import Advised
from sycl_bench.profiler.log import Place
from sycl_bench.profiler.output import words
from sycl_bench.profiler.profile import Activity, HostCall, Origin, Site, Tally
from sycl_bench.results import Run


def render_json(advised: Advised, made: Run | None = None) -> str:
    """`made` says when and at which commit, which a history needs."""
    profile, made = advised.profile, made or Run(())

    def calls(*activities: Activity) -> list[dict[str, object]]:
        return [_call(call) for call in profile.calls if call.activity in activities]

    figures = {
        "submissions": profile.tally.count,
        "counts": profile.counts._asdict(),
        "host_seconds": profile.host_seconds,
        "cpu_wait_seconds": profile.cpu_wait_seconds,
        "copied_bytes": profile.tally.bytes,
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
        "date": made.date and made.date.isoformat(),
        "commit": made.commit,
        "commit_time": made.commit_time and made.commit_time.isoformat(),
        "branch": made.branch,
        "dirty": made.dirty,
        "exit_status": profile.status,
        "signal": profile.signal,
        "run_seconds": profile.seconds,
        "runtimes": profile.runtimes,
        "stub": profile.driver.stubbed,
        "gpu": profile.driver.gpu or None,
        "device": profile.device._asdict() if profile.device else None,
        **asdict(profile.part),
        "complete": profile.complete,
        "problems": [words.problem(each) for each in profile.problems],
        "notes": words.notes(profile),
        "answer": words.answer(profile),
        "basis": words.basis(advised) if profile.sites else "",
        **(dict.fromkeys(figures) if profile.problems else figures),
        "advice": [
            {
                "change": each.change.key,
                "text": words.advice(each),
                "saving": words.saving(each, profile),
                "count": each.count,
                "estimated_saving_seconds": each.saving_seconds,
            }
            for each in advised.advice
        ],
        "rest": [part._asdict() for part in profile.rest],
        "regions": [
            {**region._asdict(), "counts": region.counts._asdict()} for region in profile.regions
        ],
        "sites": [site_entry(site) for site in profile.sites],
        "waits": calls(Activity.WAIT),
        "allocations": calls(Activity.ALLOCATE),
        "set_up": calls(Activity.COMPILE, Activity.SET_UP),
    }
    return json.dumps(document, indent=2) + "\n"


def site_entry(site: Site) -> dict[str, object]:
    return {
        **_origin(site.origin),
        "kind": site.kind.value,
        "kernel": site.kernel,
        "bytes": site.tally.bytes,
        "direction": str(site.direction) or None,
        "route": asdict(site.route),
        **_tally(site.tally),
        "first_count": site.tally.first_count,
        "first_seconds": site.tally.first_seconds,
        "blocked_seconds": site.tally.blocked_seconds,
        "cause": site.cause.value if site.cause else None,
        "causes": {cause.value: tally.count for cause, tally in site.by_cause.items() if cause},
    }


def _call(call: HostCall) -> dict[str, object]:
    return {**_origin(call.origin), "activity": call.activity, "on": call.on, **_tally(call.tally)}


def _tally(tally: Tally) -> dict[str, object]:
    return {
        "count": tally.count,
        "seconds": tally.seconds,
        "median_seconds": tally.quantile_seconds(0.5),
        "p99_seconds": tally.quantile_seconds(0.99),
        "durations": dict(sorted(tally.durations.items())),
    }


def _origin(origin: Origin) -> dict[str, object]:
    place, python, caller = origin.place, origin.python, origin.caller
    return {
        "site": words.place(place),
        "python": words.brief(python) if python else None,
        "caller": words.place(caller) if caller else None,
        **_parts("", place),
        **_parts("python_", python),
        **_parts("caller_", caller),
    }


def _parts(prefix: str, place: Place | None) -> dict[str, object]:
    keys = ("library", "function", "file", "line", "source", "installed")
    return {prefix + key: getattr(place, key, None) or None for key in keys}
