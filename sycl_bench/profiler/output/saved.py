"""A profile and its words, read back from the JSON of `document`.

A key that has the name of a field of the model fills that field. Older files lack some keys.
"""

import json
import re
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sycl_bench.errors import UsageError
from sycl_bench.profiler.log import Direction, Memory
from sycl_bench.profiler.output import words
from sycl_bench.profiler.profile import Activity, Profile
from sycl_bench.report import units
from sycl_bench.results import Driver
from sycl_bench.results.formats.fields import FormatError
from sycl_bench.text import printable

_Json = dict[str, Any]
_PLACE_KEYS = ("library", "function", "file", "line", "source", "installed")
_ADDRESS = re.compile(r"\((0x[0-9a-f]+)\)$")
_DIRECTIONS = {str(Direction(*ends)): ends for ends in product(Memory, Memory)}
_CALLS = {"waits": Activity.WAIT, "allocations": Activity.ALLOCATE, "set_up": Activity.SET_UP}


def read_profile(path: Path) -> tuple[Profile, words.Summary]:
    """For a file that the reader of results has accepted as a profile."""
    try:
        document = _known(json.loads(path.read_bytes()))
        profile = TypeAdapter(Profile).validate_python(_profile(document))
        return profile, TypeAdapter(words.Summary).validate_python(_summary(document, profile))
    except ValidationError as error:
        cause = str(FormatError.invalid(error))
    except KeyError as error:
        cause = f"{error} is missing"
    except (OSError, ValueError, TypeError, AttributeError) as error:
        cause = f"it is no regular file as `sycl-bench profile -o` writes it: {error}"
    raise UsageError(printable(f"{path}: {cause}"))


def _known(entry: _Json) -> _Json:
    return {key: value for key, value in entry.items() if value is not None}


def _profile(document: _Json) -> _Json:
    if (budget := document.get("host_seconds")) is None:
        budget = {part: document.get(f"{part}_seconds", 0) for part in Activity}
        budget[Activity.OTHER] = document["run_seconds"] - sum(budget.values())
    calls = [
        {"activity": activity, **call, "origin": _origin(call), "tally": _tally(call)}
        for key, activity in _CALLS.items()
        for call in map(_known, document.get(key, ()))
    ]
    return document | {
        "status": document["exit_status"],
        "signal": document.get("signal"),
        "seconds": document["run_seconds"],
        "part": {"region": document.get("region"), "skip": document.get("skip", 0)},
        "driver": Driver(document["stub"], document.get("gpu", "")),
        "host_seconds": dict.fromkeys(Activity, 0) | budget,
        "problems": (),  # The file has only their words.
        "sites": [_site(_known(site)) for site in document["sites"]],
        "calls": calls,
    }


def _site(site: _Json) -> _Json:
    """The file has only a count for each cause, so the commonest one gets all the times."""
    others = {cause: n for cause, n in site["causes"].items() if cause != site.get("cause")}
    by_cause = {site.get("cause"): _tally(site) | {"count": site["count"] - sum(others.values())}}
    by_cause |= {cause: {"count": count} for cause, count in others.items()}
    direction = _DIRECTIONS[site.get("direction", "")]
    return site | {"origin": _origin(site), "by_cause": by_cause, "direction": direction}


def _tally(entry: _Json) -> _Json:
    return entry | {"durations": Counter(entry.get("durations", {}))}


def _origin(entry: _Json) -> _Json:
    def place(text: str, prefix: str) -> _Json:
        address = _ADDRESS.search(entry[text])
        known = _known({key: entry.get(prefix + key) for key in _PLACE_KEYS})
        return known | {"address": int(address[1], 16) if address else 0}

    outer: _Json = {key: place(key, f"{key}_") for key in ("python", "caller") if key in entry}
    return {"place": place("site", ""), **outer}


def _summary(document: _Json, profile: Profile) -> _Json:
    def saving(item: _Json) -> str:
        seconds = item.get("estimated_saving_seconds")
        return "" if seconds is None else f"Estimated saving: {units.seconds(seconds)}."

    problems = [words.NO_COUNT, *document["problems"]] if document["problems"] else []
    return {
        "answer": document.get("answer") or problems or words.answer(profile),
        "notes": document["notes"],
        "advice": [
            (each.get("saving") or saving(each), each["text"]) for each in document["advice"]
        ],
        "basis": document.get("basis", ""),
    }
