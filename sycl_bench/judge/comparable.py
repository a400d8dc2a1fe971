"""What must be equal on both sides before a difference can be laid on the code."""

from sycl_bench.judge.matching import Pair
from sycl_bench.model import Metric, Scalar, spell


def obstacle(pair: Pair) -> str:
    """Why a pair of our rows is not comparable, or nothing. What is not recorded is let pass."""
    old, new = pair.base_run, pair.head_run
    facts: dict[str, tuple[Scalar, Scalar]] = {
        "metric": (old.metric, new.metric),
        "backend": (old.stack.backend, new.stack.backend),
        "driver version": (old.stack.driver, new.stack.driver),
        "driver stubbing": (old.stack.stubbed, new.stack.stubbed),
        "pinning": (pair.base.pinned, pair.head.pinned),
    }
    if Metric.TIME in (old.metric, new.metric):
        facts["device"] = (old.stack.device, new.stack.device)
    return "; ".join(
        f"the {name} differs: {spell(before)} in base, {spell(after)} in head"
        for name, (before, after) in facts.items()
        if before != after and not {before, after} & {None, ""}
    )
