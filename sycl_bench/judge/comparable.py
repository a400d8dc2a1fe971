"""What must be equal on both sides before a difference can be laid on the code."""

from collections.abc import Iterator

from sycl_bench.judge.matching import Pair, Reading
from sycl_bench.judge.verdicts import Policy
from sycl_bench.model import Metric, Reason, Scalar, Why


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
    if not (policy.same_machine or (metric and metric.exact and pair.head.id.is_case)):
        facts["device" if pair.head.id.is_case else "machine"] = old.device, new.device
    if pair.head.id.is_case:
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
    if (fact := metric.depends_on) is None:
        return ()
    sides = getattr(pair.base_run.system, fact), getattr(pair.head_run.system, fact)
    return tuple(_differing({fact: sides}))


def remarks(pair: Pair, side_by_side: bool) -> Iterator[Reason]:
    """What a reader should know of the two sides, though it leaves them comparable."""
    old, new = pair.base_run.system, pair.head_run.system
    if old.stubbed or new.stubbed:
        yield Reason(Why.STUBBED)
    facts: dict[str, tuple[Scalar, Scalar]] = {
        "runtime": (old.runtime, new.runtime),
        "compiler": (old.compiler, new.compiler),
    }
    if side_by_side:
        facts |= {"device": (old.device, new.device), "adapter": (old.adapter, new.adapter)}
    if side_by_side or not pair.head.id.is_case:
        facts["driver"] = old.driver, new.driver
    yield from _differing(facts)


def is_rerun(older: Reading, newer: Reading) -> bool:
    """Whether two files measured the same code in the same way."""
    pair = Pair((older,), (newer,))
    old, new = older.run.system, newer.run.system
    hashes = [" ".join(sorted(each.sha256 for each in side.libraries)) for side in (old, new)]
    code: dict[str, tuple[Scalar, Scalar]] = {
        "commit": (older.run.commit, newer.run.commit),
        "runtime": (old.runtime, new.runtime),
        "compiler": (old.compiler, new.compiler),
        "libraries": (hashes[0], hashes[1]),
    }
    return (
        older.row.route == newer.row.route
        and not any(_differing(code))
        and not obstacles(pair, newer.row.metric, Policy())
    )


def _kinds(old: Metric, new: Metric, is_case: bool) -> dict[str, tuple[Scalar, Scalar]]:
    if old.unit != new.unit:
        return {"metric": (old.name, new.name)} if is_case else {"unit": (old.unit, new.unit)}
    directions = ["higher" if each.higher_is_better else "lower" for each in (old, new)]
    return {"better direction": (directions[0], directions[1])}


def _differing(facts: dict[str, tuple[Scalar, Scalar]]) -> Iterator[Reason]:
    for name, (base, head) in facts.items():
        if base != head and not {base, head} & {None, ""}:
            yield Reason(Why.DIFFERS, name, base, head)
