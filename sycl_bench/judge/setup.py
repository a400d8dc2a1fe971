"""The facts that runs record of their setup, and what it means when two runs differ in one.

The judge, the HTML pages and the JSON and CSV records all read `FACTS`, so a new field of `System`
needs one entry there. A fact that one side does not record is never a difference.
"""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from typing import Any

from sycl_bench.judge.tuning import ALLOWANCE_PERCENT
from sycl_bench.results import OUR_TOOL, Metric, Note, Row, Run, Scalar, metrics, spell

DIFFERS = "differs"


class Effect(IntEnum):
    """What follows when two runs differ in a fact. Each effect includes those before it."""

    NOTE = auto()
    OTHER_CODE = auto()
    """The runs are not attempts at the same thing, and are never pooled."""
    FORBIDS = auto()
    """Their rows are not comparable."""
    SPLITS_JOBS = auto()
    """In one folder, they are different jobs of a CI matrix."""
    SPLITS_SERIES = auto()
    """In a history, they belong to different series."""


@dataclass(frozen=True)
class Fact:
    name: str
    """Empty where it stands for several facts, which are read as (name, value) pairs."""
    effect: Effect
    of_run: Callable[[Run], Any] | None = None
    of_row: Callable[[Row], Any] | None = None
    ours: bool | None = None
    """True if it holds only for our own cases, and False if only for other tools' rows."""
    of_machine: bool = False
    """`--same-machine` waives it, and exact counts do not depend on it."""
    label: Callable[[Run], str] | None = None
    """Its text in the name of a job or a series, if that is not its value."""
    alike: Callable[[Any, Any], bool] = operator.eq
    silent: bool = False
    """Whether to leave a difference in it out of the notes."""
    heading: str = ""
    """If set, HTML pages list it under this heading."""
    column: str = ""
    """If set, a run's JSON and CSV records have it under this key."""
    shown: Callable[[Run], str] | None = None
    """What pages and records give, if that is not the value that is compared."""

    def reported(self, field: str, heading: str = "") -> "Fact":
        """This fact, with `field` of `System` given unchanged on pages and in records."""
        heading = heading or field.capitalize()
        return replace(self, heading=heading, column=field, shown=_system(field))

    def text(self, run: Run) -> str:
        read = self.shown or self.of_run
        return spell(value) if read and (value := read(run)) else ""


def _compiler(run: Run) -> str:
    name, fingerprint = run.system.compiler, run.system.compiler_fingerprint
    return f"{name} [{fingerprint}]" if name and fingerprint else name


def _same_compiler(old: str, new: str) -> bool:
    """Older files have no fingerprint, and go by the name alone."""
    return old == new or old.startswith(f"{new} [") or new.startswith(f"{old} [")


def _libraries(run: Run) -> str:
    return " ".join(sorted(library.sha256 for library in run.system.libraries))


def _host(run: Run) -> str:
    return "" if run.system.host == run.system.device else run.system.host


def _clock(run: Run) -> str:
    return f"{run.system.clock_mhz:.0f} MHz" if run.system.clock_mhz else ""


def _same_clock(old: str, new: str) -> bool:
    """Two readings of one clock frequency differ a little."""
    before, after = (float(reading.split()[0]) for reading in (old, new))
    return math.isclose(before, after, rel_tol=ALLOWANCE_PERCENT / 100)


def _driver_if(posing: bool) -> Callable[[Run], str]:
    return lambda run: run.system.driver_version if bool(run.system.driver.gpu) == posing else ""


def _driver_shown(run: Run) -> str:
    return run.system.driver_version + (" (stubbed)" if run.system.driver.is_stub else "")


def _system(field: str) -> Callable[[Run], Any]:
    return operator.attrgetter(f"system.{field}")


FACTS = (
    Fact("tool", Effect.SPLITS_SERIES, lambda run: run.tool, label=lambda _: ""),
    Fact("device", Effect.SPLITS_SERIES, _system("device"), ours=True, of_machine=True).reported(
        "device"
    ),
    Fact("machine", Effect.SPLITS_SERIES, _system("device"), ours=False, of_machine=True),
    Fact("processor", Effect.FORBIDS, _system("processor"), ours=True, of_machine=True),
    Fact("host", Effect.SPLITS_JOBS, _host, ours=False, of_machine=True).reported("host"),
    Fact("clock", Effect.FORBIDS, _clock, ours=False, of_machine=True, alike=_same_clock),
    Fact("", Effect.FORBIDS, _system("machine"), ours=False, of_machine=True),
    Fact("backend", Effect.FORBIDS, _system("backend"), ours=True).reported("backend"),
    Fact(
        "adapter",
        Effect.SPLITS_SERIES,
        _system("adapter"),
        ours=True,
        label=lambda run: run.system.adapter or run.system.backend,
    ).reported("adapter"),
    Fact(
        "interpreter",
        Effect.SPLITS_SERIES,
        _system("interpreter"),
        ours=False,
        of_machine=True,
        label=_system("interpreter"),
    ).reported("interpreter"),
    Fact(
        "GPU family",
        Effect.SPLITS_SERIES,
        _system("driver.gpu"),
        ours=True,
        label=_system("driver.label"),
        heading="GPU family",
        shown=lambda run: run.system.driver.gpu and f"{run.system.driver.gpu}, with no hardware",
    ),
    # With no hardware the driver may be the code under test: see `other_driver`.
    Fact(
        "driver version",
        Effect.FORBIDS,
        _driver_if(posing=False),
        ours=True,
        heading="Driver",
        shown=_driver_shown,
    ),
    Fact("driver version", Effect.OTHER_CODE, _driver_if(posing=True), ours=True),
    Fact(
        "driver stubbing",
        Effect.SPLITS_SERIES,
        lambda run: "only of the hardware" if run.system.driver.gpu else run.system.driver.stubbed,
        ours=True,
        label=lambda _: "",  # The label of the GPU family names a stub too.
    ),
    Fact(
        "kind of command list", Effect.OTHER_CODE, _system("command_lists"), heading="Command lists"
    ),
    Fact("profile's scope", Effect.SPLITS_SERIES, lambda run: run.scope),
    Fact("pinning", Effect.FORBIDS, of_row=lambda row: row.pinned),
    Fact("runtime", Effect.OTHER_CODE, _system("runtime")).reported("runtime"),
    Fact("driver", Effect.OTHER_CODE, _system("driver_version"), ours=False, column="driver"),
    Fact("build type", Effect.OTHER_CODE, _system("build_type")),
    Fact("benchmark's source", Effect.OTHER_CODE, of_row=lambda row: row.source_version),
    Fact("", Effect.OTHER_CODE, of_row=lambda row: row.conventions, silent=True),
    Fact("compiler", Effect.OTHER_CODE, _compiler, alike=_same_compiler).reported("compiler"),
    Fact(
        "choice of compiler flags", Effect.OTHER_CODE, lambda run: run.system.cxxflags or "none"
    ).reported("cxxflags", "Compiler flags"),
    Fact("commit", Effect.OTHER_CODE, lambda run: run.commit, silent=True),
    Fact("working tree", Effect.OTHER_CODE, lambda run: run.dirty, silent=True),
    Fact("libraries", Effect.OTHER_CODE, _libraries, silent=True),
    Fact("route", Effect.OTHER_CODE, of_row=lambda row: str(row.route or ""), silent=True),
    Fact("libc", Effect.NOTE, _system("libc"), silent=True),
    Fact("", Effect.NOTE, lambda run: ((context_name(k), v) for k, v in run.context)),
)


def context_name(key: str) -> str:
    return f"context key '{key}'"


def differs(name: str, base: Scalar, head: Scalar) -> Note:
    return Note(
        DIFFERS,
        f"the {name} differs: {spell(base)} in base, {spell(head)} in head",
        "both sides measured alike: measure base again the way that head was",
        subject=name,
    )


@dataclass(frozen=True)
class Difference:
    fact: Fact
    base: Scalar
    head: Scalar

    @property
    def reason(self) -> Note:
        """For a row that this makes not comparable."""
        note = differs(self.fact.name, self.base, self.head)
        if not self.fact.of_machine:
            return note
        remedy = "both sides from one machine, or --same-machine if the two are alike"
        return Note("other_machine", note.text, remedy)

    @property
    def remark(self) -> Note:
        """For sides that are compared all the same."""
        return replace(differs(self.fact.name, self.base, self.head), remedy="")

    def has(self, effect: Effect, any_machine: bool) -> bool:
        return self.fact.effect >= effect and not (any_machine and self.fact.of_machine)


def differences(old: Run, new: Run, rows: tuple[Row, Row] | None = None) -> Iterator[Difference]:
    """Between two runs, and between a row of each if `rows` is given."""
    for fact in _facts_of(rows[1].id.is_case if rows else new.tool == OUR_TOOL):
        if fact.of_run:
            yield from _differing(fact, fact.of_run(old), fact.of_run(new))
        elif fact.of_row and rows:
            yield from _differing(fact, *map(fact.of_row, rows))


def differ(
    effect: Effect, old: Run, new: Run, same_machine: bool, rows: tuple[Row, Row] | None = None
) -> bool:
    """Whether two runs differ in a fact that has `effect`."""
    any_machine = same_machine or new.metric.exact
    return any(found.has(effect, any_machine) for found in differences(old, new, rows))


def other_driver(old: Run, new: Run) -> Note | None:
    """Whether two runs with no hardware had different versions of Intel's driver."""
    before, after = map(_driver_if(posing=True), (old, new))
    if not (before and after) or before == after:
        return None
    return Note(
        "other_driver",
        f"worse, but the driver changed from {before} to {after}, which may be the cause",
        "one driver on both sides: measure head after `sycl-bench cache add intel-driver=VERSION` "
        "with base's version, or measure base again. To judge the driver, use --metric driver",
    )


def includes_driver(metric: Metric) -> bool:
    """All times include the driver's work. Most counts cover only the runtime's own code."""
    return not metric.exact or metric in (metrics.DRIVER, metrics.LIBC)


def labels(effect: Effect, run: Run, any_machine: bool) -> tuple[str, ...]:
    """The values that the runs of one job, or of one series, have in common.

    A fact with a `label` of its own keeps runs apart on any machine.
    """
    return tuple(
        fact.label(run) if fact.label else "" if any_machine and fact.of_machine else read(run)
        for fact in _facts_of(run.tool == OUR_TOOL)
        if fact.effect >= effect and (read := fact.of_run)
    )


def _facts_of(ours: bool) -> Iterable[Fact]:
    return (fact for fact in FACTS if fact.ours in (None, ours))


def _differing(fact: Fact, old: Any, new: Any) -> Iterator[Difference]:
    if not fact.name:
        after = dict(new)
        for name, value in old:
            if after.get(name, value) != value:
                yield Difference(replace(fact, name=name), value, after[name])
    elif old != new and not {old, new} & {None, ""} and not fact.alike(old, new):
        yield Difference(fact, old, new)
