"""What a profile says in words."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from sycl_bench.profiler.advice import LEAST_SHARE, Advice, Advised, CodeChange
from sycl_bench.profiler.log import Place
from sycl_bench.profiler.profile import Activity, Gap, Origin, Problem, Profile
from sycl_bench.report import units
from sycl_bench.results.function_names import short_name
from sycl_bench.runtime.find import SUPPORTED
from sycl_bench.text import counted

_NAMED_PLACES = 3
_HOLDS_UP_SHARE = 1 / 3
_NOTABLE_CPU_WAIT_SHARE = 0.05
_COMMAND_NOT_FOUND = 127
NO_COUNT = "No count is given."
ACTIVITIES = {
    Activity.SUBMIT: "submitting",
    Activity.WAIT: "waiting",
    Activity.ALLOCATE: "allocating and freeing",
    Activity.COMPILE: "compiling",
    Activity.SET_UP: "setting up",
    Activity.OTHER: "the rest",
}
_GAPS = {
    Gap.UNKNOWN_ENTRY_POINTS: "The program uses ways to submit in {first} that sycl-bench does not "
    f"know: {{rest}}. Runtimes {SUPPORTED} are supported.",
    Gap.NO_ENTRY_POINTS: "{first} lacks the entry points that sycl-bench knows. "
    f"Runtimes {SUPPORTED} are supported.",
    Gap.STRIPPED: "{first} has no symbol for Scheduler::addCG, so the scheduler cannot be seen. "
    "Use a libsycl that is not stripped, such as Intel's releases.",
    Gap.UNREADABLE_RUNTIME: "{first} cannot be read any more, so its entry points are not known.",
    Gap.SEVERAL_RUNTIMES: "One process loaded both {first} and {rest}. Only one is watched.",
    Gap.LOST_CALLS: "Some calls could not be recorded. Check that TMPDIR names a folder with room, "
    "and that `ulimit -f` allows a file of a few megabytes.",
    Gap.OTHER_RUNTIME: "The program loaded {first} in place of the one that --runtime names. It "
    "is linked to another major version, or its RPATH wins.",
    Gap.NO_SUCH_REGION: "The program entered no region called '{first}'. Its regions: {rest}.",
    Gap.OUTLIVED: "{all} outlived the program, and later submissions are missing.",
    Gap.UNWATCHED: "{all} loaded libsycl, but was started without the profiler.",
    Gap.OUT_OF_REACH: "The program ran {all}, and what that starts cannot be seen. Put "
    "`sycl-bench profile` inside that command.",
    Gap.MISSING_RANKS: "Only {first} of {rest} ranks were seen to load libsycl here. For ranks on "
    "other hosts, put `sycl-bench profile` after the launcher.",
}


def share(part: float, whole: float) -> str:
    percent = 100 * part / whole if whole else 0
    return f"{percent:.{0 if percent >= 10 else 1}f}%"


def scope(profile: Profile) -> str:
    """What the figures cover."""
    region, skip = profile.part.region, profile.part.skip
    whole = "the run" if region is None else f"the region '{region}'"
    return f"{whole} after {counted(skip, 'submission')}" if skip else whole


def answer(profile: Profile) -> list[str]:
    """What holds the program up, and its counts. Or why there are none."""
    if profile.problems:
        return [NO_COUNT, *map(problem, profile.problems)]
    if not profile.sites:
        return [_nothing_submitted(profile)]
    counts, seconds = profile.counts, profile.host_seconds
    lines = [
        _bottleneck(profile),
        f"It made {counted(counts.submissions, 'submission')}, {counts.kernels:,} of them kernels, "
        f"{counted(counts.waits, 'wait')} and {counted(counts.allocations, 'allocation')}.",
    ]
    if (waited := profile.cpu_wait_seconds) > _NOTABLE_CPU_WAIT_SHARE * profile.whole_seconds:
        lines.append(
            f"It also waited {units.seconds(waited)} for a CPU, which other threads or processes "
            "held. The times, shares and advice leave that out."
        )
        if seconds[Activity.WAIT] >= _HOLDS_UP_SHARE * profile.whole_seconds:
            lines.append("Load still lengthens waits, so check their share on a quiet machine.")
    if profile.threads > 1:
        processes = f" in {counted(profile.processes, 'process')}" if profile.processes > 1 else ""
        lines.append(f"Times are summed over {profile.threads:,} threads{processes}.")
    if seconds[Activity.COMPILE] > 0.1 * profile.whole_seconds:
        cache = "" if profile.driver.stubbed else " SYCL_CACHE_PERSISTENT=1 keeps compiled kernels."
        options = "a larger --skip" if profile.part.skip else "--skip"
        options += " or --region" if profile.part.region is None else ""
        lines.append(f"To leave compiling out, give {options}.{cache}")
    return lines


def _bottleneck(profile: Profile) -> str:
    seconds, whole = profile.host_seconds, profile.whole_seconds
    largest = max(seconds, key=seconds.__getitem__)
    busiest = max((Activity.SUBMIT, Activity.WAIT), key=seconds.__getitem__)
    if seconds[busiest] >= _HOLDS_UP_SHARE * whole and largest in (busiest, Activity.OTHER):
        largest = busiest
    cause = {Activity.SUBMIT: "by submitting", Activity.WAIT: "by the device"}.get(largest)
    activity = "work outside SYCL" if largest is Activity.OTHER else ACTIVITIES[largest]
    return (
        f"The program is held up {cause or 'neither by submitting nor by the device'}: "
        f"{activity} takes {share(seconds[largest], whole)} of {scope(profile)}."
    )


def problem(found: Problem) -> str:
    first, *rest = found.detail or ("",)
    listed = {"rest": _listed(rest) or "none", "all": _listed(found.detail)}
    return _GAPS[found.gap].format(first=first, **listed)


def _nothing_submitted(profile: Profile) -> str:
    if profile.runtimes:
        return (
            f"The program submitted nothing in {scope(profile)}; it loaded {profile.runtimes[0]}."
        )
    unseen = "The program submitted nothing that was seen: no watched process loaded libsycl."
    if profile.status == _COMMAND_NOT_FOUND:
        return f"{unseen} If it is linked to another major version, name that with --runtime."
    return f"{unseen} A statically linked program cannot be seen."


def notes(profile: Profile) -> list[str]:
    """What a reader must know before trusting the count."""
    found = [f"The count may not be whole. {problem(each)}" for each in profile.omissions]
    if profile.signal and profile.sites:
        found.append(f"{profile.signal} ended the program. These are the calls that had returned.")
    elif profile.signal:
        found.append(f"{profile.signal} ended the program.")
    elif profile.status:
        found.append(f"The program ended with status {profile.status}.")
    if profile.stray_commands:
        found.append(
            f"The scheduler also took {counted(profile.stray_commands, 'command')} outside any "
            "submission, as it does when a graph is finalised."
        )
    if profile.driver.gpu:
        found += (note.text for note in profile.driver.notes)
    elif profile.driver.stubbed:
        found.append("STUB driver: no kernel ran, and the times are the runtime's alone.")
    return found


def advice(item: Advice) -> str:
    text = item.change.text
    if item.change is CodeChange.WAIT_LESS and not all(place.library for place in item.places):
        text += " In dpnp, a Python scalar as an operand waits too: make it an array once."
    return text.format(
        places=_listed(list(dict.fromkeys(map(brief, item.places)))),
        submissions=counted(item.count, "submission"),
        times=counted(item.count, "time"),
    )


def saving(item: Advice, profile: Profile) -> str:
    seconds = item.seconds if item.saving_seconds is None else item.saving_seconds
    worth = f"{units.seconds(seconds)}, or {share(seconds, profile.whole_seconds)}"
    if item.change is CodeChange.WAIT_LESS:
        return f"Time waited: {worth}."
    return (
        f"Saving: less than {worth}."
        if item.saving_seconds is None
        else f"Estimated saving: {worth}."
    )


def basis(advised: Advised) -> str:
    """Where the estimates come from, or that there is no advice."""
    profile, sentences = advised.profile, []
    if not advised.advice:
        sentences.append(
            f"No change that sycl-bench knows would save {LEAST_SHARE:.0%} of {scope(profile)}."
        )
    if any(item.saving_seconds for item in advised.advice):
        cases = f" and in sycl-bench's own cases on {advised.costs_device}"
        sentences.append(
            "Savings are estimates of submission time alone, from costs measured in this run"
            f"{cases if advised.costs_device else ''}. They may overlap."
        )
    if advised.costs_error:
        sentences.append(f"Timing the routes failed: {advised.costs_error}")
    return " ".join(sentences)


class Summary(NamedTuple):
    """All the sentences of a profile, which its JSON keeps."""

    answer: list[str]
    notes: list[str]
    advice: list[tuple[str, str]]
    """What each change would save, and the change."""
    basis: str

    @classmethod
    def of(cls, advised: Advised) -> "Summary":
        profile = advised.profile
        changes = [(saving(item, profile), advice(item)) for item in advised.advice]
        return cls(answer(profile), notes(profile), changes, basis(advised))


def place(found: Place) -> str:
    """Such as `solver: step (solver.cpp:12)`, with as much of that as is known."""
    library = PurePath(found.library).name.partition(".cpython-")[0] or "unknown library"
    function = short_name(found.function)
    if found.file:
        where = brief(found)
    else:
        where = f"line {found.line}" if found.line else f"{found.address:#x}"
    return f"{library}: {function} ({where})" if function else f"{library} ({where})"


def brief(found: Place) -> str:
    """What the program's author would look for."""
    return f"{PurePath(found.file).name}:{found.line}" if found.file else place(found)


def line(found: Place) -> str:
    """Such as `solver.py:12 in step`."""
    function = short_name(found.function) if found.library else found.function
    return f"{brief(found)} in {function}" if found.file and function else brief(found)


def whole_origin(origin: Origin) -> str:
    """From the outside in."""
    return " > ".join(map(line, filter(None, (origin.python, origin.caller, origin.place))))


def _listed(names: Sequence[str]) -> str:
    shown = list(names[:_NAMED_PLACES])
    if more := len(names) - len(shown):
        shown.append(f"{more} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
