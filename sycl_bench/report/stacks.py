"""From a call graph to the stacks of a flame graph.

Callgrind records who calls whom, and not whole stacks. So a function with several callers is shared
out among them, in proportion to the instructions under each one's calls. No instruction is lost.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sycl_bench.judge.difference import FunctionCount
from sycl_bench.report.table import grouped
from sycl_bench.results import Measurement
from sycl_bench.results.run import OUTSIDE, Call

Stack = tuple[str, ...]
"""Outermost first."""

_LEAST_SHARE = 1 / 4000
_DEEPEST = 48


def stacks(code: Measurement, libc_calls: Mapping[Call, float]) -> dict[Stack, float]:
    """The instructions that each stack's last function runs itself. Tiny ones join their caller."""
    shares = _shares(code)
    leaves: dict[str, dict[str, float]] = defaultdict(dict)
    for (caller, callee), instructions in libc_calls.items():
        leaves[caller][callee] = instructions
    under: dict[str, float] = {}
    for name, callees in reversed(shares.items()):
        below = sum(share * under[callee] for callee, share in callees.items())
        under[name] = code.parts.get(name, 0) + sum(leaves[name].values()) + below

    found: dict[Stack, float] = defaultdict(float)
    waiting: list[tuple[Stack, str, float]] = [((), OUTSIDE, 1.0)]
    while waiting:
        stack, name, share = waiting.pop()
        found[stack] += share * code.parts.get(name, 0)
        for callee, instructions in leaves[name].items():
            found[*stack, callee] += share * instructions
        for callee, part in shares[name].items():
            instructions = share * part * under[callee]
            if instructions > _LEAST_SHARE * under[OUTSIDE] and len(stack) < _DEEPEST:
                waiting.append(((*stack, callee), callee, share * part))
            else:
                found[stack] += instructions
    return dict(found)


def with_callees(own: Mapping[Stack, float]) -> dict[Stack, float]:
    under: dict[Stack, float] = defaultdict(float)
    for stack, instructions in own.items():
        for depth in range(len(stack) + 1):
            under[stack[:depth]] += instructions
    return under


def changed_stacks(
    parts: Iterable[FunctionCount], call_changes: Mapping[Call, float]
) -> dict[Stack, FunctionCount]:
    """Each function on the callers whose calls changed most.

    A function whose callers are not known stands on its library, if that is.
    """
    by_callee = grouped(call_changes, lambda call: call[1])
    found = {}
    for part in parts:
        stack: Stack = (part.name,)
        while stack[0] != OUTSIDE and len(stack) < _DEEPEST:
            calls = (call for call in by_callee.get(stack[0], ()) if call[0] not in stack)
            caller, _ = max(calls, key=lambda call: abs(call_changes[call]), default=(OUTSIDE, ""))
            stack = (caller, *stack)
        found[tuple(dict.fromkeys(filter(None, (part.library, *stack))))] = part
    return found


def _shares(code: Measurement) -> dict[str, dict[str, float]]:
    """By caller, its share of each callee. Callers come first, and recursion is left out."""
    callees: dict[str, dict[str, float]] = defaultdict(dict)
    for (caller, callee), instructions in code.calls.items():
        if instructions > 0 and callee != OUTSIDE:
            callees[caller][callee] = instructions
    places = {name: place for place, name in enumerate(_callers_first(callees, code.parts))}
    forward = {
        caller: {name: n for name, n in callees[caller].items() if places[name] > place}
        for caller, place in places.items()
    }
    incoming: dict[str, float] = defaultdict(float)
    for calls in forward.values():
        for name, instructions in calls.items():
            incoming[name] += instructions
    for name in places:
        if name != OUTSIDE and not incoming[name]:
            forward[OUTSIDE][name] = incoming[name] = 1
    return {
        caller: {name: n / incoming[name] for name, n in calls.items()}
        for caller, calls in forward.items()
    }


def _callers_first(
    callees: Mapping[str, Mapping[str, float]], others: Mapping[str, float]
) -> list[str]:
    """The reverse postorder of a depth-first search that takes the costliest calls first."""

    def costliest(name: str) -> list[str]:
        calls = callees.get(name, {})
        return sorted(calls, key=lambda callee: -calls[callee])

    finished, seen = [], {OUTSIDE}
    path = [(OUTSIDE, iter([*costliest(OUTSIDE), *callees, *others]))]
    while path:
        _, rest = path[-1]
        if (callee := next((each for each in rest if each not in seen), None)) is None:
            finished.append(path.pop()[0])
        else:
            seen.add(callee)
            path.append((callee, iter(costliest(callee))))
    return finished[::-1]
