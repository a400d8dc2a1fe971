"""The words for each `Reason`, and what would settle it."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from sycl_bench.judge.tuning import MACHINE_DRIFT
from sycl_bench.results import Reason, Why, spell
from sycl_bench.text import plural

STUB_WARNING = (
    "Measured on a stub driver, so no kernel ran. A ratio is the runtime's alone, and not what a "
    "GPU would show. A difference in nanoseconds carries over only while the driver gets the same "
    "calls."
)
_NO_HARDWARE = (
    "Measured above Intel's real driver posing as {subject}, with no hardware. No kernel ran, and "
    "the figures leave out the kernel-mode driver, handing commands to the GPU and waiting for it."
)

FLOOR = "The floor is the same launch made straight through the driver's API, without SYCL."
RESCALED = (
    "A figure marked * is rescaled to remove the machine's drift: it is base times the ratio."
)

UNVERIFIED = "unverified: the loop has no check of its result"

_WORDS: Mapping[Why, str] = {
    Why.FAILED_IN_HEAD: "{subject}: {head}",
    Why.FAILED_IN_BASE: "failed in base ({subject}: {base})",
    Why.FAILED_IN_BOTH: "failed in base too, so head is not the cause ({subject}: {head})",
    Why.BEYOND_STUB: "head could not be measured: {head}",
    Why.UNCONFIRMED: "failed in head beside base, but not on its own ({subject}: {head})",
    Why.ONLY_IN: "only in {subject}",
    Why.SKIPPED: "skipped in {subject}: {head}",
    Why.NOT_REACHED: "{subject} was interrupted",
    Why.RULED_OUT: "ruled out by head's setting of {subject}",
    Why.NOT_MEASURED: "{subject} was not measured on {head}",
    Why.NO_WORK: "head's loop does no work, since the compiler has removed it",
    Why.LOST_ROUTE: "lost its {subject}: observed ({base}) in base, ({head}) in head",
    Why.GAINED_ROUTE: "took a better route: observed ({base}) in base, ({head}) in head",
    Why.DIFFERS: "the {subject} differs: {base} in base, {head} in head",
    Why.OTHER_DRIVER: "worse, but the driver changed from {base} to {head}, which may be the cause",
    Why.AGAINST_ROW: "against {subject}",
    Why.ROW_NOTE: "{subject}",
    Why.UNVERIFIED: UNVERIFIED,
    Why.FLOOR_IS_YARDSTICK: "the floor is the yardstick: its change is the machine's",
    Why.FLOOR_HAS_NO_RUNTIME: "the floor runs none of the runtime's code",
    Why.FAILED_EARLIER: "it failed in an earlier file of {subject}: {head}",
    Why.OTHER_MACHINE: "the {subject} differs: {base} in base, {head} in head",
    Why.SAME_COMMIT: (
        "both sides record commit {subject}, so a difference comes from noise, the setup or "
        "uncommitted changes"
    ),
    Why.OTHER_NAMESAKES: (
        "this name stands for {base} rows in base and {head} in head, so its partner is not known"
    ),
    Why.DIRECTION_UNKNOWN: "it moved, and the file does not say whether higher or lower is better",
    Why.COUNTED_NOTHING: "head counted no {subject} instructions at all, so it was not measured",
    Why.ZERO: "one side measured zero, which is no figure to compare with",
    Why.NO_FLOOR: (
        "no floor with the same axes was measured beside it on both sides, and raw times drift by "
        f"{MACHINE_DRIFT:g}x"
    ),
    Why.ONE_PROCESS: "a side has one process, which gives no interval",
    Why.TOO_WIDE: "the interval neither shows a slowdown past the threshold nor rules one out",
    Why.DISTURBED: "the machine was slower throughout one run, which moves this ratio too",
    Why.TOO_FEW_PAIRS: "it needs about {head} pairs of processes, and had {base}",
    Why.GUARD_UNSETTLED: "{subject} is past the threshold, in too few pairs to be sure",
    Why.THRESHOLD_ALONE: "no spread is recorded, so the verdict rests on the size of the move",
    Why.MAY_BE_FASTER: "it is no slower, and more data might show that it is faster",
    Why.RUN_AGAIN: "one run cannot tell a move of this size from noise",
    Why.RECOVERED: "slow in one attempt and normal in another",
    Why.ATTEMPTS_DISAGREE: "normal in the attempt before, and clearly slower in the last one",
    Why.ALTERNATES: "its runs alternate between two levels, as if two setups shared one name",
    Why.NOISY_HISTORY: (
        "its runs vary too much to show a slowdown past the threshold, or to rule one out"
    ),
    Why.UNKNOWN_NOISE: (
        "one run of head does not show the noise between runs, which may reach {amount:.0f}% here"
    ),
    Why.STILL_UNKNOWN_NOISE: (
        "so few runs do not show the noise between them, which may reach {amount:.0f}% here"
    ),
    Why.ALREADY_SLOWER: "held against the slower level that began on {base}, before head",
    Why.ABSENT_BEFORE: "rows were absent from the run of {base} too, and came back",
    Why.FIRST_RUN: "the history holds no earlier run, so nothing is gated yet. Save this run there",
    Why.BRANCH: "the base branch is {subject}",
    Why.OTHER_BRANCHES: (
        "the base branch is {subject}, which leaves out {amount:.0f} {runs} of other branches. "
        "--branch chooses another"
    ),
    Why.HOSTS_KEEP_CHANGING: (
        "the host name keeps changing, and each of {amount:.0f} hosts starts series of its own. If "
        "the machines are alike, add --same-machine"
    ),
    Why.SERIES_ALTERNATES: (
        "the runs of {subject} alternate between two levels. If two builds or machines share that "
        "name, keep their runs in separate folders"
    ),
    Why.SUM_OF_SITES: "each site is judged, and not their sum",
    Why.WORK_MOVED: "work moved between this site and others",
    Why.COUNT_VARIES: "a count varies from run to run here",
    Why.MAY_HAVE_GROWN: "every run of head counted more, in too few runs to be sure",
    Why.PARTIAL_PROFILE: "{subject}'s profile is incomplete. {head}",
    Why.SET_ASIDE: (
        "set aside, since they depend on timing: {subject} ({base} in base, {head} in head)"
    ),
    Why.BY_SITES: (
        "a ratio leaves out work that moved between sites. For a new site it is taken over the "
        "whole program's submissions"
    ),
    Why.AGAINST_RUNS: "against the runs of {base} to {head}",
    Why.OLDER_THAN_HEAD: (
        "the history's last run was slow too, so the cause may be older than head"
    ),
    Why.ABSENT_SHARDS: "missing from {subject}: shard {head}",
    Why.ABSENT_JOB: "{subject} has no results on {head}",
    Why.MIXED_SPLITS: "the files of {subject} mix splits into {head} shards",
    Why.POOLED: "some rows of {subject} are in several files. These were pooled as attempts",
    Why.NOT_POOLED: (
        "older files of {subject} were left out where they measured other code than the newest, "
        "or in another way"
    ),
    Why.INTERRUPTED: "in {subject}, {head} was interrupted and holds only part of a run",
    Why.STUBBED: STUB_WARNING,
    Why.NO_HARDWARE: _NO_HARDWARE,
    Why.DRIVER_CALLS_DIFFER: (
        "warning: in {amount:.0f} row(s) the sides make different driver calls ({subject}). The "
        "stub takes no time over them, so a GPU may even show the opposite. Use --driver intel"
    ),
    Why.SLOW_FLOOR: (
        "the floor took {amount:.1f} times as long, more than machines usually drift. Check the "
        "driver with the live gate"
    ),
    Why.IDENTICAL_SIDES: (
        "the sides are identical: the same libraries, headers, compiler, flags and variables"
    ),
    Why.SAME_LIBRARIES: (
        "both sides ran identical libraries and loops. They differ only in {subject}"
    ),
    Why.SAME_COMMAND: "both sides ran the same command with the same variables",
    Why.GIT_REFS: "base is {base}, and head is {head}",
    Why.RAN_CHANGES: "of {subject}, the sides ran {head}",
    Why.RAN_NO_CHANGE: "of {subject}, the sides ran none",
    Why.NO_CHANGE: "no file differs between the sides",
    Why.BASE_IS_AHEAD: (
        "base has {amount:.0f} {commits} that head lacks. To judge the branch alone, give "
        "--base-ref {subject}..."
    ),
    Why.IDENTICAL_FIGURES: (
        "warning: every run of the {subject} command wrote identical figures. It may be copying an "
        "old result instead of measuring"
    ),
    Why.LEFT_RUNNING: (
        "warning: the {subject} command left a child running ({head}), which was killed. Work that "
        "the command does not wait for is not measured"
    ),
    Why.SHARED_CODE: (
        "warning: this system forbids a process to copy its code, so two copies of one build may "
        "differ by several percent"
    ),
    Why.THREADS_PINNED: (
        "{amount:.0f} {tests} ran on one CPU in some or all pairs, to be steadier: {subject}. A "
        "slowdown that shows only on several CPUs may be missed if it is small or they are busy; "
        "--no-pin uses them all"
    ),
    Why.LONG_RUNS: (
        "a stall rarer than once in {amount:,.0f} operations, the shortest of the rows' long runs, "
        "could have been missed"
    ),
    Why.MAY_MISS_RARE_FAULT: (
        "each row had at least {head} pairs, so a fault in under {amount:.0f}% of head's processes "
        "could have been missed. --min-pairs looks for rarer ones"
    ),
    Why.ALREADY_FAILED: (
        "the gate had already failed, so it did not wait for the undecided rows. To settle one, "
        "choose it with --only"
    ),
    Why.GATE_INTERRUPTED: "the gate was interrupted, so it cannot pass",
    Why.NEEDS_BUDGET: (
        "to decide it needs about {head} pairs: try --budget {amount:.0f}, fewer rows or a wider "
        "--threshold"
    ),
    Why.FLAG_ONE_WAY: "it needs a run that measured {subject} both on and off",
    Why.FLAG_WITHOUT_PARTNER: (
        "left out, since no row differs from them in {subject} alone: {amount:.0f} of its rows"
    ),
    Why.ACCEPTED: "accepted up to {amount:,.10g}%: {subject}",
    Why.ACCEPTED_UNTIL: "accepted up to {amount:,.10g}% until {head}: {subject}",
    Why.PAST_ACCEPTED: "worse than the {amount:,.10g}% that was accepted: {subject}",
    Why.MAY_BE_PAST_ACCEPTED: (
        "it may be worse than the {amount:,.10g}% that was accepted: {subject}"
    ),
    Why.ACCEPTANCE_EXPIRED: "its acceptance expired after {head}: {subject}",
    Why.ACCEPTED_ANEW: (
        "once this run is in the history, the [[rows]] table for '{subject}' accepts as much "
        "again. Give it `since`, or remove it then"
    ),
    Why.NOTHING_BEFORE: (
        "`since` has no effect on {subject}, which has too few comparable runs before {head}"
    ),
    Why.RULE_EXPIRED: "the [[rows]] table for '{subject}' expired after {head}",
    Why.RULE_MATCHES_NOTHING: "the [[rows]] pattern '{subject}' matches no row",
    Why.ONLY_MATCHES_NOTHING: (
        "--only '{subject}' matches no row. A pattern covers the whole name, so it may need a * at "
        "either end"
    ),
    Why.IGNORE_MATCHES_NOTHING: "--ignore '{subject}' matches no row",
    Why.FLOOR_NOT_CHOSEN: "the floor was not chosen, and is kept as the yardstick of other rows",
    Why.BY_FLOOR: (
        "each ratio is taken against the floor that was measured beside the row. Head's time is "
        "scaled to the machine's speed in base, and raw is the change as measured. A slower "
        "enqueue in the driver does not show here: only the live gate sees it"
    ),
    Why.BY_RECORDED_FIGURES: (
        "these figures include the machine's drift. Without reruns to show its size, a small move "
        "is not called slower or faster"
    ),
    Why.BY_HISTORY: (
        "base is the median of each row's latest runs, and an interval is where one more run would "
        "fall. A row fails if it stays slow, or is slower than any outlier in the history"
    ),
    Why.BY_LATEST_COUNTS: "exact counts repeat, so base is the latest run of each series",
    Why.BY_TURNS: (
        "the sides took turns in up to {amount:.0f} {pairs} of processes, with seed {head}. Rows "
        "are judged again as pairs are added, so each interval is wider than a 95% one"
    ),
    Why.LIVE: "live on {subject}: runtime {base} against {head}",
    Why.METRIC_LEFT_OUT: "{base} were not compared, since the {subject} differs",
    Why.BUDGET_CUT: "the budget cut short {subject}. Raise --budget",
    Why.INTERRUPTED_DURING: "interrupted during {subject}",
}
_RUN_AGAIN = "another attempt: run the commit again, and gate a folder that holds both results"
_REMEDIES: Mapping[Why, str] = {
    Why.DIFFERS: "both sides measured alike: measure base again the way that head was",
    Why.OTHER_DRIVER: (
        "one driver on both sides: measure head after `sycl-bench cache add intel-driver=VERSION` "
        "with base's version, or measure base again. To judge the driver, use --metric driver"
    ),
    Why.OTHER_MACHINE: "both sides from one machine, or --same-machine if the two are alike",
    Why.FAILED_IN_BASE: "a base in which no row fails",
    Why.FAILED_IN_BOTH: "a base in which no row fails",
    Why.BEYOND_STUB: "a real device, or a stub that implements those calls",
    Why.UNCONFIRMED: "tests that always pass, and share no port, file or lock between processes",
    Why.NOT_REACHED: "a run that was not interrupted",
    Why.INTERRUPTED: "a run that was not interrupted",
    Why.ABSENT_SHARDS: "every shard of both runs",
    Why.ABSENT_JOB: "the same devices and interpreters on both sides",
    Why.OTHER_NAMESAKES: "a name of its own for each benchmark, or a new base",
    Why.NOT_MEASURED: "that metric on both sides",
    Why.ONLY_MATCHES_NOTHING: "a row for each --only",
    Why.MAY_HAVE_GROWN: "six runs of each side: a larger --budget, or more profiles in each folder",
    Why.PARTIAL_PROFILE: "a complete profile of each side",
    Why.ZERO: "a figure above zero on both sides",
    Why.NO_FLOOR: "the floor case with the row's axes on both sides, or the live gate",
    Why.ONE_PROCESS: "runs with two or more processes on each side",
    Why.TOO_WIDE: "more or calmer measurements, a wider --threshold, or the live gate",
    Why.DISTURBED: "runs on a calmer machine, the live gate, or --metric instructions",
    Why.COUNTED_NOTHING: "a head whose loop runs the runtime, under the names that are counted",
    Why.DIRECTION_UNKNOWN: "--better higher or --better lower, or a [better] table in a config",
    Why.UNKNOWN_NOISE: _RUN_AGAIN,
    Why.RUN_AGAIN: _RUN_AGAIN,
    Why.ATTEMPTS_DISAGREE: _RUN_AGAIN,
    Why.ABSENT_BEFORE: _RUN_AGAIN,
    Why.STILL_UNKNOWN_NOISE: "three runs of each side, a wider --threshold, or --history",
    Why.NOISY_HISTORY: "a longer or calmer history, or a wider --threshold",
    Why.ALTERNATES: "a history of one setup: keep the runs of each in a folder of their own",
}


class _Setup(Protocol):
    @property
    def stubbed(self) -> bool: ...
    @property
    def gpu(self) -> str | None: ...


def no_hardware(setups: Iterable[_Setup]) -> list[str]:
    """What ran in place of the hardware, if anything: a stub, or Intel's driver."""
    families = dict.fromkeys(setup.gpu or None for setup in setups if setup.stubbed)
    posed = " and ".join(filter(None, families))
    return [STUB_WARNING] * (None in families) + [_NO_HARDWARE.format(subject=posed)] * bool(posed)


def phrase(reason: Reason) -> str:
    """For a table's remarks."""
    return _WORDS[reason.why].format(
        subject=reason.subject,
        base=spell(reason.base),
        head=spell(reason.head),
        amount=reason.amount,
        pairs=plural("pair", reason.amount),
        commits=plural("commit", reason.amount),
        runs=plural("run", reason.amount),
        tests=plural("test", reason.amount),
    )


def sentence(reason: Reason) -> str:
    text = phrase(reason)
    return f"{text[0].upper()}{text[1:].removesuffix('.')}."


def remedy(reason: Reason) -> str | None:
    """What a gate that this reason leaves undecided would need."""
    return _REMEDIES.get(reason.why)
