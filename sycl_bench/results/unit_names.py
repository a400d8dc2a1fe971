"""Other tools' units: which ones convert into each other, and which way is better.

A unit is free text, such as `M keys/sec` or `ns/op`, so a library of physical units would refuse
most of them. Only the parts that are known convert, and the rest stays as it was written.
"""

import re
from functools import lru_cache

SECONDS = "s"

_TIMES = {
    1e-12: "ps",
    1e-9: "ns nsec nanosecond nanoseconds",
    1e-6: "us usec microsecond microseconds \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s",
    1e-3: "ms msec millisecond milliseconds",
    1.0: "s sec secs second seconds",
    60.0: "min minute minutes",
    3600.0: "h hr hour hours",
}
SECONDS_PER_UNIT = {unit: scale for scale, units in _TIMES.items() for unit in units.split()}
_PREFIXES = {
    "": 1.0,
    "k": 1e3,
    **{prefix: 1e3**power for power, prefix in enumerate("KMGTP", 1)},
    **{f"{prefix}i": 1024.0**power for power, prefix in enumerate("KMGTP", 1)},
}
_NOUNS = {
    "B": "B|[Bb]ytes?",
    "bit": "bits?",
    "FLOP": "(?i:flops?)",
    "ops": "(?i:ops?)",
    "iter": "it|iters?|iterations?",
    "items": "items?",
    "elements": "elems?|elements?",
    "Hz": "Hz",
}
"""What a prefix may touch. Any other word needs a space, or `keys` would be a thousand `eys`."""
_PREFIX = "|".join(_PREFIXES)
_USUAL_PREFIXES = {"B/s": "G", "bit/s": "G", "FLOP/s": "G"}
_PER = re.compile(r" ?/ ?|(?:^|[ _])per[ _]")
_CONTRACTED_RATE = re.compile(rf"({_PREFIX})(?:(?P<FLOP>(?i:flops))|(?P<bit>bps)|(?P<B>Bps))")
_ONE_REPETITION = re.compile(r"(op|operation|it|iter|iteration|call|loop|run)s?", re.I)

_RATE = re.compile(
    r"(/ ?|(?<![a-z])per[ _])([mun]?s|sec|second|min|minute|h|hour|cycle|clk)$"
    r"|(?<![a-z])[kmgtpe]?i?(flops?|ops|iops|ips|fps|qps|rps|bps|ups|teps|hz)$",
    re.I,
)
_COST = re.compile(
    r"([mun]?s|min(utes?)?|h(ours?)?|clk|cycles?|count|calls?|instr(uctions?)?|alloc(ation)?s?"
    r"|[kmgt]?i?B|bytes?|[mu]?J|W)"
    r"( ?/ ?(op|iter|iteration|call))?",
    re.I,
)
_UNWANTED = re.compile(
    r"(?<![a-z])(err(or)?|fail(ure|ed)?|fault|miss(es|ed)?|drop(ped)?|timeout|retr(y|ies)|lost"
    r"|loss(es)?|stall|collision|exception|crash(es)?|reject(ion|ed)?|abort|usd|eur)s?(?![a-z])"
    r"|[$€£]",
    re.I,
)


@lru_cache
def base_unit(unit: str) -> tuple[str, float]:
    """The unit to keep a figure in, and the factor that takes it there."""
    unit = " ".join(unit.split())
    amount, per = _split(unit)
    if amount in SECONDS_PER_UNIT and per not in SECONDS_PER_UNIT:
        if not per or _ONE_REPETITION.fullmatch(per):
            return SECONDS, SECONDS_PER_UNIT[amount]
        return f"ns/{per}", SECONDS_PER_UNIT[amount] * 1e9
    noun, scale = _without_prefix(amount)
    if per not in SECONDS_PER_UNIT:
        return f"{noun}/{per}" if per else noun, scale
    prefix = _USUAL_PREFIXES.get(f"{noun}/s", "")
    return f"{prefix}{noun}/s", scale / _PREFIXES[prefix] / SECONDS_PER_UNIT[per]


@lru_cache
def direction_of(unit: str) -> bool | None:
    """True for a rate such as `GB/s`, False for a cost such as `bytes` or `errors/s`, or None."""
    amount, _ = _split(unit)
    if amount in SECONDS_PER_UNIT or _UNWANTED.search(amount):
        return False
    if _RATE.search(unit):
        return True
    return False if _COST.fullmatch(unit) else None


def involves_time(unit: str) -> bool:
    """Whether it is a time or a rate."""
    return _split(unit)[0] in SECONDS_PER_UNIT or bool(_RATE.search(unit))


def _split(unit: str) -> tuple[str, str]:
    """What is counted, and per what. The latter may be empty."""
    if found := _CONTRACTED_RATE.fullmatch(unit):
        return f"{found[1]}{found.lastgroup}", SECONDS
    parts = _PER.split(unit)
    return (parts[0], parts[1]) if len(parts) == 2 and parts[1] else (unit, "")


def _without_prefix(amount: str) -> tuple[str, float]:
    if amount in SECONDS_PER_UNIT:
        return "ms", SECONDS_PER_UNIT[amount] * 1e3  # A share of the time, as in `ms/s`.
    for noun, spellings in _NOUNS.items():
        if found := re.fullmatch(rf"({_PREFIX}) ?(?:{spellings})", amount):
            return noun, _PREFIXES[found[1]]
    prefix, _, noun = amount.partition(" ")
    return (noun, _PREFIXES[prefix]) if noun and prefix in _PREFIXES else (amount, 1.0)
