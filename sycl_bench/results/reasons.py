"""Why a verdict is what it is, as data. `report.sentences` has the words for each."""

from dataclasses import dataclass
from enum import StrEnum, auto

from sycl_bench.results.identity import Scalar


class Why(StrEnum):
    # A row that has no figure on one side.
    FAILED_IN_HEAD = auto()
    FAILED_IN_BASE = auto()
    FAILED_IN_BOTH = auto()
    BEYOND_STUB = auto()
    UNCONFIRMED = auto()
    ONLY_IN = auto()
    SKIPPED = auto()
    NOT_REACHED = auto()
    RULED_OUT = auto()
    NOT_MEASURED = auto()
    NO_WORK = auto()

    # A pair of rows.
    LOST_ROUTE = auto()
    GAINED_ROUTE = auto()
    DIFFERS = auto()
    OTHER_DRIVER = auto()
    AGAINST_ROW = auto()
    ROW_NOTE = auto()
    UNVERIFIED = auto()
    FLOOR_IS_YARDSTICK = auto()
    FLOOR_HAS_NO_RUNTIME = auto()

    # What other tools' files record.
    FAILED_EARLIER = auto()
    OTHER_MACHINE = auto()
    SAME_COMMIT = auto()
    OTHER_NAMESAKES = auto()
    DIRECTION_UNKNOWN = auto()

    # The evidence on a pair.
    ZERO = auto()
    NO_FLOOR = auto()
    ONE_PROCESS = auto()
    TOO_WIDE = auto()
    DISTURBED = auto()
    TOO_FEW_PAIRS = auto()
    GUARD_UNSETTLED = auto()
    THRESHOLD_ALONE = auto()
    MAY_BE_FASTER = auto()
    COUNTED_NOTHING = auto()
    RUN_AGAIN = auto()
    RECOVERED = auto()
    ATTEMPTS_DISAGREE = auto()
    ALTERNATES = auto()
    NOISY_HISTORY = auto()
    UNKNOWN_NOISE = auto()
    STILL_UNKNOWN_NOISE = auto()
    ALREADY_SLOWER = auto()
    ABSENT_BEFORE = auto()

    # The call sites of profiles.
    SUM_OF_SITES = auto()
    WORK_MOVED = auto()
    COUNT_VARIES = auto()
    MAY_HAVE_GROWN = auto()
    PARTIAL_PROFILE = auto()
    SET_ASIDE = auto()
    BY_SITES = auto()

    # What stands under a slower row.
    AGAINST_RUNS = auto()
    OLDER_THAN_HEAD = auto()

    # A whole comparison.
    ABSENT_SHARDS = auto()
    ABSENT_JOB = auto()
    MIXED_SPLITS = auto()
    POOLED = auto()
    NOT_POOLED = auto()
    INTERRUPTED = auto()
    METRIC_LEFT_OUT = auto()
    STUBBED = auto()
    NO_HARDWARE = auto()
    DRIVER_CALLS_DIFFER = auto()
    SLOW_FLOOR = auto()
    IDENTICAL_SIDES = auto()
    SAME_LIBRARIES = auto()
    SAME_COMMAND = auto()
    GIT_REFS = auto()
    BASE_IS_AHEAD = auto()
    RAN_CHANGES = auto()
    RAN_NO_CHANGE = auto()
    NO_CHANGE = auto()
    IDENTICAL_FIGURES = auto()
    LEFT_RUNNING = auto()
    SHARED_CODE = auto()
    THREADS_PINNED = auto()
    LONG_RUNS = auto()
    MAY_MISS_RARE_FAULT = auto()
    NEEDS_BUDGET = auto()
    ALREADY_FAILED = auto()
    GATE_INTERRUPTED = auto()
    FLAG_ONE_WAY = auto()
    FLAG_WITHOUT_PARTNER = auto()

    # A comparison with a history.
    FIRST_RUN = auto()
    BRANCH = auto()
    OTHER_BRANCHES = auto()
    HOSTS_KEEP_CHANGING = auto()
    SERIES_ALTERNATES = auto()

    # The user's patterns and [[rows]] tables.
    ACCEPTED = auto()
    ACCEPTED_UNTIL = auto()
    PAST_ACCEPTED = auto()
    MAY_BE_PAST_ACCEPTED = auto()
    ACCEPTANCE_EXPIRED = auto()
    ACCEPTED_ANEW = auto()
    NOTHING_BEFORE = auto()
    RULE_EXPIRED = auto()
    RULE_MATCHES_NOTHING = auto()
    ONLY_MATCHES_NOTHING = auto()
    IGNORE_MATCHES_NOTHING = auto()
    FLOOR_NOT_CHOSEN = auto()

    # How the figures were compared.
    BY_FLOOR = auto()
    BY_RECORDED_FIGURES = auto()
    BY_HISTORY = auto()
    BY_LATEST_COUNTS = auto()
    BY_TURNS = auto()
    LIVE = auto()

    # The tuner.
    BUDGET_CUT = auto()
    INTERRUPTED_DURING = auto()


@dataclass(frozen=True)
class Reason:
    why: Why
    subject: str = ""
    """What it is about: a side, a fact, a status or a name."""
    base: Scalar = None
    head: Scalar = None
    """The subject's value on each side, where it has one."""
    amount: float = 0
