"""Which functions and lines of head carry on the work of differently named ones of base."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain, islice, product

from sycl_bench.results.function_names import is_standard
from sycl_bench.results.run import Call

_MOST_CANDIDATES = 200
_SIMILAR_SPELLING = 0.75
_SIMILAR_COST = 0.8
_FEWEST_INSTRUCTIONS = 10
"""Smaller functions have the same cost and the same caller by chance."""
_TOKEN = re.compile(r"\w+|[^\w\s(),;]")
_TEXTS_TRIED = 8
"""For each text, so that the time is linear in their number."""


@dataclass(frozen=True)
class Functions:
    """One side's instructions by function, and its calls if they were kept."""

    costs: Mapping[str, float]
    calls: Mapping[Call, float]

    @cached_property
    def callers(self) -> Mapping[str, set[str]]:
        found = defaultdict(set)
        for caller, callee in self.calls:
            found[callee].add(caller)
        return found

    def absent_from(self, other: "Functions") -> list[str]:
        """The most expensive first."""
        names = sorted(self.costs.keys() - other.costs.keys(), key=lambda n: (-self.costs[n], n))
        return [name for name in names if not is_standard(name)][:_MOST_CANDIDATES]


def successors(base: Functions, head: Functions) -> dict[str, str]:
    """For each function that was renamed or moved, the name under which head does its work.

    The surest sign is tried first: the same name in another scope, then a similar name in the same
    scope, then the same callers and about the same cost.
    """
    found: dict[str, str] = {}
    gone, new = base.absent_from(head), head.absent_from(base)

    def in_the_same_place(old: str, name: str) -> float:
        callers = {found.get(caller, caller) for caller in base.callers.get(old, ())}
        least, most = sorted((base.costs[old], head.costs[name]))
        if least < _FEWEST_INSTRUCTIONS or least < _SIMILAR_COST * most:
            return 0
        return least / most if callers and callers == head.callers.get(name) else 0

    def pair_up(likeness: Callable[[str, str], float]) -> None:
        scored = [(likeness(old, name), old, name) for old, name in product(gone, new)]
        for score, old, name in sorted(scored, key=lambda each: -each[0]):
            if score and old in gone and name in new:
                found[old] = name
                gone.remove(old)
                new.remove(name)

    pair_up(_in_another_scope)
    for old, name in list(_handed_over(new, base, head)):
        if old not in found and name in new:
            found[old] = name
            new.remove(name)
    for name, old in list(_handed_over(gone, head, base)):
        if old in gone and name not in found:
            found[old] = name
            gone.remove(old)
    pair_up(_spelt_alike)
    pair_up(in_the_same_place)
    return found


def _in_another_scope(old: str, name: str) -> float:
    if _own_name(old) != _own_name(name):
        return 0
    return SequenceMatcher(None, old, name).ratio()


def _spelt_alike(old: str, name: str) -> float:
    if old.rpartition("::")[0] != name.rpartition("::")[0]:
        return 0
    matcher = SequenceMatcher(None, _own_name(old), _own_name(name))
    is_alike = matcher.quick_ratio() >= _SIMILAR_SPELLING and matcher.ratio() >= _SIMILAR_SPELLING
    return matcher.ratio() if is_alike else 0


def _handed_over(
    names: list[str], before: Functions, after: Functions
) -> Iterator[tuple[str, str]]:
    """Where a function stayed as a thinner wrapper of one of `names`, as `f` does of `impl::f`."""
    for name in names:
        scopes = name.split("::")
        for wrapper in ("::".join(scopes[start:]) for start in range(1, len(scopes))):
            if wrapper in after.costs and after.costs[wrapper] < before.costs.get(wrapper, 0):
                yield wrapper, name


def _own_name(name: str) -> str:
    return name.rpartition("::")[2]


def similar_texts(old: Sequence[str], new: Sequence[str], least: float) -> dict[int, int]:
    """For indices of `old`, the index of a text of `new` that shares at least this part of its
    tokens (Dice's coefficient). Each is tried against those that have its rarest tokens."""
    before, after = ([set(_TOKEN.findall(text)) for text in side] for side in (old, new))
    holders: dict[str, list[int]] = defaultdict(list)
    for index, tokens in enumerate(after):
        for token in tokens:
            holders[token].append(index)

    def candidates(tokens: set[str]) -> set[int]:
        rarest_first = sorted((holders[token] for token in sorted(tokens)), key=len)
        return set(islice(chain.from_iterable(rarest_first), _TEXTS_TRIED))

    scored = [
        (2 * len(tokens & after[other]) / (len(tokens) + len(after[other])), index, other)
        for index, tokens in enumerate(before)
        for other in candidates(tokens)
    ]
    found: dict[int, int] = {}
    free = dict.fromkeys(range(len(new)))
    for score, index, other in sorted(scored, key=lambda each: -each[0]):
        if score >= least and index not in found and other in free:
            found[index] = other
            del free[other]
    if not least:
        found.update(zip([i for i in range(len(old)) if i not in found], free, strict=False))
    return found
