"""The words for each `Reason`, and what would settle it."""

from collections.abc import Mapping

from sycl_bench.judge.estimators.floor_ratios import MACHINE_DRIFT
from sycl_bench.model import Reason, Why, spell
from sycl_bench.text import plural

STUB_WARNING = (
    "Measured on a stub driver, so no kernel ran. A difference in nanoseconds carries over to a "
    "real device. A ratio is the runtime's alone, and not what a GPU would show."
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
    Why.ONLY_IN: "only in {subject}",
    Why.SKIPPED: "skipped in {subject}: {head}",
    Why.NOT_REACHED: "{subject} was interrupted",
    Why.RULED_OUT: "ruled out by head's setting of {subject}",
    Why.NOT_MEASURED: "{subject} was not measured on {head}",
    Why.LOST_ROUTE: "lost its {subject}: observed ({base}) in base, ({head}) in head",
    Why.GAINED_ROUTE: "took a better route: observed ({base}) in base, ({head}) in head",
    Why.DIFFERS: "the {subject} differs: {base} in base, {head} in head",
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
    Why.DIRECTION_ASSUMED: (
        "neither its name nor its unit says which way is better, so lower is taken to be"
    ),
    Why.ZERO: "one side measured zero, which is no figure to compare with",
    Why.NO_FLOOR: (
        "no floor with the same axes was measured beside it on both sides, and raw times drift by "
        f"{MACHINE_DRIFT:g}x"
    ),
    Why.ONE_PROCESS: "a side has one process, which gives no interval",
    Why.TOO_WIDE: "the interval neither shows a slowdown past the threshold nor rules one out",
    Why.DISTURBED: "the machine was slower throughout one run, which moves this ratio too",
    Why.TOO_FEW_PAIRS: "{base} pairs of processes are too few; it needs about {head}",
    Why.GUARD_UNSETTLED: "its {subject} is past the threshold, in too few pairs to be sure",
    Why.THRESHOLD_ALONE: "no spread is recorded, so the verdict rests on the size of the move",
    Why.MAY_BE_FASTER: "it is no slower, and more data might show that it is faster",
    Why.SHORT_HISTORY: "not yet gated: its history has too few runs to show how far runs vary",
    Why.NOISY_HISTORY: (
        "its runs vary too much to show a slowdown past the threshold, or to rule one out"
    ),
    Why.SEEN_BEFORE: "{amount:.0f} of its recent runs strayed as far and came back",
    Why.UNKNOWN_NOISE: (
        "too few runs to show the noise between them, so a move of up to {amount:.0f}% may be noise"
    ),
    Why.ALREADY_SLOWER: "already slower in the run of {base}, so head is not the cause",
    Why.ABSENT_BEFORE: "it was absent from the run of {base} too, and came back",
    Why.FIRST_RUN: "the history holds no earlier run, so nothing is gated yet. Save this run there",
    Why.ROWS_NOT_YET_GATED: "rows that are not yet gated, as their history is short: {amount:.0f}",
    Why.ROWS_ALREADY_SLOWER: "slower since before head, and so not held against it: {subject}",
    Why.AGAINST_RUNS: "against the runs of {base} to {head}",
    Why.OLDER_THAN_HEAD: (
        "the history's last run is off that level too, so the cause may be older than head"
    ),
    Why.ABSENT_SHARDS: "missing from {subject}: shard {head}",
    Why.ABSENT_JOB: "{subject} has no results on {head}",
    Why.MIXED_SPLITS: "the files of {subject} mix splits into {head} shards",
    Why.POOLED: "some rows of {subject} are in several files. These were pooled, a run at a time",
    Why.NOT_POOLED: (
        "older files of {subject} were left out where they measured other code than the newest, "
        "or in another way"
    ),
    Why.INTERRUPTED: "in {subject}, {head} was interrupted and holds only part of a run",
    Why.STUBBED: STUB_WARNING,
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
    Why.NEEDS_BUDGET: (
        "to decide it needs about {head} pairs: try --budget {amount:.0f}, fewer cases or a wider "
        "--threshold"
    ),
    Why.FLAG_ONE_WAY: "it needs a run that measured {subject} both on and off",
    Why.FLAG_WITHOUT_PARTNER: (
        "left out, since no row differs from them in {subject} alone: {amount:.0f} of its rows"
    ),
    Why.ACCEPTED: "accepted up to {amount:g}%: {subject}",
    Why.ACCEPTED_UNTIL: "accepted up to {amount:g}% until {head}: {subject}",
    Why.PAST_ACCEPTED: "worse than the {amount:g}% that was accepted: {subject}",
    Why.MAY_BE_PAST_ACCEPTED: "it may be worse than the {amount:g}% that was accepted: {subject}",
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
        "figures with no floor beside them include the machine's drift. Only reruns show the noise "
        "between runs, and without them a small move is not called slower or faster"
    ),
    Why.BY_HISTORY: (
        "base is the latest stable stretch of each series. An interval is where one more run would "
        "fall. A row is slower only past its own earlier outliers, with room for the number of rows"
    ),
    Why.BY_LATEST_COUNTS: "instruction counts repeat, so base is the latest run of each series",
    Why.BY_TURNS: (
        "the sides took turns in up to {amount:.0f} {pairs} of processes, with seed {head}. Rows "
        "are judged again as pairs are added, so each interval is wider than a 95% one"
    ),
    Why.LIVE: "live on {subject}: runtime {base} against {head}",
    Why.METRIC_LEFT_OUT: "{left_out} were not compared, since the {subject} differs",
    Why.BUDGET_CUT: "the budget cut short {subject}. Raise --budget",
    Why.INTERRUPTED_DURING: "interrupted during {subject}",
}
_LEFT_OUT = {"compiler": "instructions inlined from the headers", "libc": "instructions in libc"}

_REMEDIES: Mapping[Why, str] = {
    Why.DIFFERS: "both sides measured alike: measure base again the way that head was",
    Why.OTHER_MACHINE: "both sides from one machine, or --same-machine if the two are alike",
    Why.FAILED_IN_BASE: "a base in which no row fails",
    Why.FAILED_IN_BOTH: "a base in which no row fails",
    Why.BEYOND_STUB: "a real device, or a stub that implements those calls",
    Why.NOT_REACHED: "a run that was not interrupted",
    Why.INTERRUPTED: "a run that was not interrupted",
    Why.ABSENT_SHARDS: "every shard of both runs",
    Why.ABSENT_JOB: "the same devices and interpreters on both sides",
    Why.OTHER_NAMESAKES: "a name of its own for each benchmark, or a new base",
    Why.NOT_MEASURED: "that metric on both sides",
    Why.ONLY_MATCHES_NOTHING: "a row for each --only",
    Why.ZERO: "a figure above zero on both sides",
    Why.NO_FLOOR: "the floor case with the row's axes on both sides, or the live gate",
    Why.ONE_PROCESS: "runs with two or more processes on each side",
    Why.TOO_WIDE: "more or calmer measurements, a wider --threshold, or the live gate",
    Why.DISTURBED: "runs on a calmer machine, the live gate, or --metric instructions",
    Why.UNKNOWN_NOISE: "a folder of three reruns for each side, or --history",
    Why.ABSENT_BEFORE: "a run of head that has every row",
    Why.NOISY_HISTORY: "a longer or calmer history, or a wider --threshold",
    Why.SEEN_BEFORE: "another run of head",
}


def phrase(reason: Reason) -> str:
    """For a table's remarks."""
    return _WORDS[reason.why].format(
        subject=reason.subject,
        base=spell(reason.base),
        head=spell(reason.head),
        amount=reason.amount,
        pairs=plural("pair", reason.amount),
        left_out=_LEFT_OUT.get(reason.subject),
    )


def sentence(reason: Reason) -> str:
    text = phrase(reason)
    return f"{text[0].upper()}{text[1:].removesuffix('.')}."


def remedy(reason: Reason) -> str | None:
    """What a gate that this reason leaves undecided would need."""
    if reason.why is Why.DIFFERS and reason.subject in ("device", "machine", "processor"):
        return _REMEDIES[Why.OTHER_MACHINE]
    return _REMEDIES.get(reason.why)
