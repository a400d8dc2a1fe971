"""The identity of a row. Pairing, history, shards and reports all go by `RowId`."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

Scalar = bool | int | float | str | None
Params = Mapping[str, Scalar]

FLAGS = ("no_handler", "scheduler_bypass", "in_order", "events")
ROUTE_FLAGS = FLAGS[:2]
PLAIN_HANDLER = {"no_handler": False, "scheduler_bypass": True, "in_order": True, "events": True}
"""The flags of `queue.submit` on an in-order queue, which every runtime can do."""
API = "api"
"""The case with a row for each way to submit, which its axis `call` names."""
FLOOR = "floor"
FLOOR_UR = "floor-ur"
"""Unlike the floor it runs code of the runtime, and so is judged as any other row."""


@dataclass(frozen=True)
class RowId:
    """Two are equal when their keys are. Make one with `of_case` or `of_benchmark`."""

    key: Hashable
    name: str = field(compare=False)
    params: Params = field(compare=False)
    family: str = field(compare=False)
    """Our case, or the test of another tool that the row is one point of."""
    is_case: bool = field(default=False, compare=False)
    default_axes: frozenset[str] = field(default=frozenset(), compare=False)
    """The axes that were at their default when the row was measured."""
    full_name: str = field(default="", compare=False)
    """To be shown where another row has the same `name`."""

    @classmethod
    def of_case(cls, params: Params, default_axes: Iterable[str] = (), name: str = "") -> Self:
        """A row of one of our cases is known by its params. Its name leaves the defaults out."""
        case, defaults = str(params["case"]), frozenset(default_axes)
        if not name:
            settings = (f"{k}={spell(v)}" for k, v in _settings(params, defaults).items())
            name = f"{case}[{','.join(settings)}]"
        return cls(_key(params), name, params, case, True, defaults)

    @classmethod
    def of_benchmark(
        cls, name: str, params: Params | None = None, family: str = "", full_name: str = ""
    ) -> Self:
        """Another tool's row is known by the fullest name that its tool gives it."""
        return cls(full_name or name, name, params or {}, family or name, full_name=full_name)

    @property
    def is_floor(self) -> bool:
        return self.is_case and self.family == FLOOR

    @cached_property
    def axes(self) -> Params:
        """The params that are neither the case nor a flag."""
        return {k: v for k, v in self.params.items() if k != "case" and k not in FLAGS}

    @cached_property
    def changed_axes(self) -> Params:
        """The axes that left their default."""
        return _settings(self.axes, self.default_axes)

    def is_yardstick_for(self, row: "RowId") -> bool:
        """Whether this floor has the row's queue order and axes, and its default in any other."""
        own, params = self.params, row.params
        return (
            row.is_case
            and (own.get("in_order") is False) == (params.get("in_order") is False)
            and self.changed_axes.keys() <= params.keys()
            and all(params.get(axis, value) == value for axis, value in self.axes.items())
            and row.family not in (FLOOR, self.family)
        )

    def without(self, names: Collection[str]) -> "RowId":
        """The identity that rows share if they differ only in the params `names`."""
        if not (names and self.is_case):
            return self
        kept = {name: value for name, value in self.params.items() if name not in names}
        return RowId.of_case(kept, self.default_axes)


ALL_SITES = RowId(("all sites",), "all sites", {}, "all sites")
"""The first row of a profile, with the sums of the others."""


def aligner(ids: Iterable[RowId]) -> Callable[[RowId], RowId]:
    """Makes `ids` comparable across releases that gave a case a new axis.

    A row that lacks an axis ran at what became its default, so its key gets the first default that
    `ids` record. List the oldest first.
    """
    defaults: dict[str, dict[str, Scalar]] = {}
    for each in ids:
        for axis in each.default_axes:
            defaults.setdefault(each.family, {}).setdefault(axis, each.params[axis])

    def align(row_id: RowId) -> RowId:
        known = defaults.get(row_id.family, {})
        if not row_id.is_case or known.keys() <= row_id.params.keys():
            return row_id
        return replace(row_id, key=_key({**known, **row_id.params}))

    return align


def namer(ids: Iterable[RowId]) -> Callable[[RowId], RowId]:
    """Gives its full name to each of `ids` that shares its short one with a different row."""
    uses = Counter(name for _, name in {(each.key, each.name) for each in ids})

    def rename(row_id: RowId) -> RowId:
        if row_id.full_name and uses[row_id.name] > 1:
            return replace(row_id, name=row_id.full_name)
        return row_id

    return rename


def spell(value: Scalar) -> str:
    """A flag or axis value as users write it."""
    return ("on" if value else "off") if isinstance(value, bool) else str(value)


def _key(params: Params) -> Hashable:
    return frozenset(item for item in params.items() if item[1] is not None)


def _settings(params: Params, default_axes: Collection[str]) -> Params:
    return {
        name: value
        for name, value in params.items()
        if name != "case" and value is not None and name not in default_axes
    }
