"""What must be equal on both sides before a difference can be laid on the code."""

import math
from collections.abc import Iterator
from dataclasses import replace

from sycl_bench.judge.matching import Pair, Reading
from sycl_bench.judge.policy import Policy
from sycl_bench.model import Metric, Reason, Scalar, System, Why

_CLOCK_TOLERANCE = 0.1


def obstacles(
    pair: Pair, metric: Metric | None, policy: Policy, side_by_side: bool = False
) -> tuple[Reason, ...]:
    """Why a pair is not comparable on `metric`. What a side does not record is let pass."""
    if side_by_side:
        return tuple(_differing({"pinning": (pair.base.pinned, pair.head.pinned)}))
    old, new = pair.base_run.system, pair.head_run.system
    if tools := tuple(_differing({"tool": (pair.base_run.tool, pair.head_run.tool)})):
        return tools
    facts: dict[str, tuple[Scalar, Scalar]] = {}
    if policy.metric_name is None:
        facts |= _kinds(pair.base.metric, pair.head.metric, pair.head.id.is_case)
    if not pair.head.id.is_case:
        machine = () if policy.same_machine else _machine_differences(old, new)
        return (*_differing(facts), *machine)
    if not (policy.same_machine or (metric and metric.exact)):
        facts |= {"device": (old.device, new.device), "processor": (old.processor, new.processor)}
    facts |= {
        "backend": (old.backend, new.backend),
        "adapter": (old.adapter, new.adapter),
        "driver version": (old.driver, new.driver),
        "driver stubbing": (old.stubbed, new.stubbed),
        "pinning": (pair.base.pinned, pair.head.pinned),
    }
    return tuple(_differing(facts))


def dependency(pair: Pair, metric: Metric) -> tuple[Reason, ...]:
    """How the sides differ in what `metric` depends on, such as the compiler."""
    old, new = pair.base_run.system, pair.head_run.system
    match metric.depends_on:
        case "libc":
            return tuple(_differing({"libc": (old.libc, new.libc)}))
        case "compiler":
            return tuple(_differing({"compiler": _compilers(old, new)}))
        case "build":
            return tuple(build_differences(old, new))
    return ()


def build_differences(old: System, new: System) -> Iterator[Reason]:
    yield from _differing({"compiler": _compilers(old, new)})
    if old.cxxflags != new.cxxflags:
        flags = old.cxxflags or "none", new.cxxflags or "none"
        yield Reason(Why.DIFFERS, "choice of compiler flags", *flags)


def _compilers(old: System, new: System) -> tuple[str, str]:
    """Older files have no fingerprint, and go by the name alone."""
    if old.compiler == new.compiler and old.compiler_fingerprint and new.compiler_fingerprint:
        before, after = (f"{each.compiler} [{each.compiler_fingerprint}]" for each in (old, new))
        return before, after
    return old.compiler, new.compiler


def remarks(pair: Pair, side_by_side: bool) -> Iterator[Reason]:
    """What a reader should know of the two sides, though it leaves them comparable."""
    old, new = pair.base_run.system, pair.head_run.system
    if old.stubbed or new.stubbed:
        yield Reason(Why.STUBBED)
    facts: dict[str, tuple[Scalar, Scalar]] = {
        "runtime": (old.runtime, new.runtime),
        "build type": (old.build_type, new.build_type),
        "benchmark's source": (pair.base.source_version, pair.head.source_version),
    }
    if side_by_side:
        facts |= {"device": (old.device, new.device), "adapter": (old.adapter, new.adapter)}
    if side_by_side or not pair.head.id.is_case:
        facts["driver"] = old.driver, new.driver
    yield from _differing(facts)
    yield from build_differences(old, new)
    commit = pair.head_run.commit
    if commit and commit == pair.base_run.commit and not side_by_side:
        yield Reason(Why.SAME_COMMIT, commit[:12])


def is_rerun(older: Reading, newer: Reading, same_machine: bool = False) -> bool:
    """Whether two files measured the same code in the same way."""
    pair = Pair((older,), (newer,))
    old, new = older.run.system, newer.run.system
    hashes = [" ".join(sorted(each.sha256 for each in side.libraries)) for side in (old, new)]
    code: dict[str, tuple[Scalar, Scalar]] = {
        "commit": (older.run.commit, newer.run.commit),
        "runtime": (old.runtime, new.runtime),
        "driver": (old.driver, new.driver),
        "build type": (old.build_type, new.build_type),
        "benchmark's source": (older.row.source_version, newer.row.source_version),
        "libraries": (hashes[0], hashes[1]),
    }
    return (
        older.row.route == newer.row.route
        and not any(_differing(code))
        and not any(build_differences(old, new))
        and not obstacles(pair, newer.row.metric, Policy(same_machine=same_machine))
    )


def _machine_differences(old: System, new: System) -> Iterator[Reason]:
    """Figures with no floor beside them hold only on the machine that measured them."""
    before, after = dict(old.machine), dict(new.machine)
    facts: dict[str, tuple[Scalar, Scalar]] = {
        "machine": (old.device, new.device),
        "interpreter": (old.interpreter, new.interpreter),
        **{fact: (value, after.get(fact)) for fact, value in before.items()},
    }
    if (old.host, new.host) != (old.device, new.device):
        facts["host"] = old.host, new.host
    clocks = old.clock_mhz, new.clock_mhz
    if all(clocks) and not math.isclose(*clocks, rel_tol=_CLOCK_TOLERANCE):
        facts["clock"] = f"{old.clock_mhz:.0f} MHz", f"{new.clock_mhz:.0f} MHz"
    for difference in _differing(facts):
        if difference.subject == "machine":
            yield difference
        else:
            yield replace(difference, why=Why.OTHER_MACHINE)


def _kinds(old: Metric, new: Metric, is_case: bool) -> dict[str, tuple[Scalar, Scalar]]:
    if old.unit != new.unit:
        return {"metric": (old.name, new.name)} if is_case else {"unit": (old.unit, new.unit)}
    directions = ["higher" if each.higher_is_better else "lower" for each in (old, new)]
    return {"better direction": (directions[0], directions[1])}


def _differing(facts: dict[str, tuple[Scalar, Scalar]]) -> Iterator[Reason]:
    for name, (base, head) in facts.items():
        if base != head and not {base, head} & {None, ""}:
            yield Reason(Why.DIFFERS, name, base, head)
