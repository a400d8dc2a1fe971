"""The keys of our own format, in their order in a file. `writer` and `own_json` both go by it.

A key that has the name of a record's field is copied to and from that field. So a new field of
`Row` or `Run` needs one line here, and only a key that has another shape needs code on both sides.
"""

from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    Field,
    FiniteFloat,
    StrictBool,
    StrictInt,
    create_model,
    model_validator,
)

from sycl_bench.results import OUR_TOOL, Route, Status, metrics
from sycl_bench.results.formats.fields import Amount, Count, Duration, Lenient, Name, Samples
from sycl_bench.results.run import MOST_SHARDS
from sycl_bench.results.unit_names import base_unit

FORMAT = 1

_T = TypeVar("_T")
_IF_SET = object()
_IfSet = Annotated[_T, _IF_SET]
"""A key that is left out where it is empty, false or None, and else comes after the others."""

StoredParams = dict[
    str, StrictBool | StrictInt | Annotated[FiniteFloat, Field(strict=True)] | str | None
]
_Samples = Samples[Samples[Duration]]
_ShardNumber = Annotated[int, Field(ge=1, le=MOST_SHARDS)]
_ByFunction = dict[str, Amount]


class _Section(BaseModel, defer_build=True):
    """One JSON object. Its validator is built on first use, since writing does not need it."""

    @classmethod
    def stored(cls, record: object, **converted: object) -> dict[str, Any]:
        """The object for `record`. `converted` gives the keys that are no plain copy of a field."""
        values = vars(record) | converted
        always: dict[str, Any] = {}
        optional: dict[str, Any] = {}
        for key, field in cls.model_fields.items():
            if _IF_SET not in field.metadata:
                always[key] = _as_json(values[key])
            elif (value := values.get(key)) or type(value) in (int, float):  # Zero is a figure.
                optional[key] = _as_json(value)
        return always | optional

    def restored(self, record: type[_T], **converted: object) -> _T:
        """The inverse of `stored`. `converted` gives the fields that are no plain copy of a key."""
        values = vars(self)
        keys = _copied_keys(type(self), record)  # type: ignore[arg-type]  # A class is hashable.
        return record(**{key: values[key] for key in keys} | converted)


@cache
def _copied_keys(section: type[_Section], record: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(record) if field.name in section.model_fields)


def _as_json(value: object) -> object:
    if isinstance(value, Route):
        return asdict(value)
    return dict(value) if isinstance(value, Mapping) else value


_COUNT_FIELDS: dict[str, Any] = {
    key: field
    for metric in metrics.COUNTS
    for key, field in (
        (metric.name, (Amount | None, None)),
        (metric.parts_key, (_ByFunction, {})),
        (metric.calls_key, (dict[str, _ByFunction], {})),
    )
    if key
}
if TYPE_CHECKING:
    _Counts = _Section
else:
    _Counts = create_model("_Counts", __base__=_Section, **_COUNT_FIELDS)


class CaseInfo(_Section):
    """The `extra_info` of a row of one of our cases."""

    route: Route | None = None
    submissions: Lenient[Count] = 0
    pinned: bool | None = None
    samples: _Samples = ()
    completion: _IfSet[Amount | None] = None
    instructions: _IfSet[Amount | None] = None
    counts: _IfSet[_Counts] = Field(default_factory=_Counts)
    completion_samples: _IfSet[_Samples] = ()
    reference_samples: _IfSet[_Samples] = ()
    means: _IfSet[Samples[Duration]] = ()
    completion_means: _IfSet[Samples[Duration]] = ()
    figures: _IfSet[dict[str, FiniteFloat]] = Field(default_factory=dict)
    expected_route: _IfSet[Route | None] = None
    runtime: _IfSet[str | None] = None
    note: _IfSet[Lenient[str]] = ""
    raw_api: _IfSet[str] = ""
    unverified: _IfSet[bool] = False
    driver_calls: _IfSet[dict[str, Amount]] = Field(default_factory=dict)


class StoredFigure(_Section):
    """A `Metric`, with its value and one sample for each process."""

    name: Name
    unit: str
    higher_is_better: bool
    direction_is_known: bool = True
    foreign: bool
    threshold_percent: Amount
    value: Amount
    samples: Annotated[Samples[Amount], Field(min_length=1)]
    batches: _IfSet[Count] = 0
    """Marks one of our counts, and says how many of its samples each process gave."""
    parts: _IfSet[_ByFunction] = Field(default_factory=dict)
    depends_on: _IfSet[tuple[str, ...]] = ()
    left_out: _IfSet[str] = ""

    @model_validator(mode="after")
    def _has_ratios(self) -> Self:
        if not self.batches and min(self.samples) < metrics.SMALLEST:
            raise ValueError("only a count may have a sample of zero")
        return self

    @model_validator(mode="after")
    def _in_base_unit(self) -> Self:
        """Earlier releases kept a main figure in a unit such as `MB/s` or `ns/op` as it was."""
        if self.name == "value" and not self.foreign:
            self.unit, scale = base_unit(self.unit)
            self.value *= scale
            self.samples = tuple(sample * scale for sample in self.samples)
            if self.unit == metrics.SECONDS:
                self.name = metrics.TIME.name
        return self


class CommandInfo(_Section):
    """The `extra_info` of another tool's row, as a gate on commands saves it."""

    by_process: Annotated[tuple[StoredFigure, ...], Field(min_length=1)]
    """The row's main metric comes first."""
    note: str = ""
    namesakes: Count = 1
    """`Row.name_count`."""
    conventions: _IfSet[tuple[tuple[str, str], ...]] = ()


class StoredSkip(_Section):
    name: str = ""
    fullname: _IfSet[str] = ""
    params: StoredParams
    message: str


class StoredFailure(StoredSkip):
    status: Status
    beyond_stub: bool = False


class RunInfo(_Section):
    """The `sycl_bench` key of a file. The keys of `System.record` follow `tool`."""

    format: Annotated[int, Field(ge=1, le=FORMAT)]
    tool: str = OUR_TOOL
    """Another, where a gate on commands saved its rows."""
    metric: Literal["time", "instructions"] = "time"
    completion_first: bool = False
    seed: Lenient[int | None] = None
    command: Lenient[str] = ""
    shard: tuple[_ShardNumber, _ShardNumber] | None = None
    interrupted: bool = False
    skipped: tuple[StoredSkip, ...] = ()
    failures: tuple[StoredFailure, ...] = ()
