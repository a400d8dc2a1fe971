"""A saved profile as a run: a row of counts for each call site, and one for their sum."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from pydantic import BaseModel

from sycl_bench.results import (
    Driver,
    Failure,
    Measurement,
    Metric,
    Route,
    Row,
    RowId,
    Run,
    Status,
    System,
)
from sycl_bench.results import metrics as m
from sycl_bench.results.formats.fields import Count, Lenient, Rows, moment, tidy
from sycl_bench.results.identity import ALL_SITES
from sycl_bench.results.run import ARGUMENTS

TOOL = "sycl-bench profile"
_FIRST_TOOL = "sycl-bench profile, document 1"
"""It saw fewer kinds of wait, so its counts compare only with their like."""
_HOST_TASK = "host task"
_KINDS: dict[str, Metric] = {"kernel": m.KERNELS, "copy": m.COPIES, _HOST_TASK: m.HOST_TASKS}
_TIMING_CAUSES = ("pending host task", "unknown")
_FILE = re.compile(r"^\S*(/\S*|\.[A-Za-z]\w*)$")
_ONE_MKL = re.compile(r"/lib(mkl_|onemath)[^/]*$")


class _Call(BaseModel):
    count: Count
    site: str
    library: str | None = None
    kernel: str | None = None
    on: str = ""
    function: str | None = None
    file: str | None = None
    line: int | None = None
    source: str | None = None
    caller: str | None = None
    caller_function: str | None = None
    caller_file: str | None = None
    caller_line: int | None = None
    caller_source: str | None = None
    python: str | None = None
    python_function: str | None = None
    python_file: str | None = None
    python_source: str | None = None

    @property
    def is_in_one_mkl(self) -> bool:
        return bool(_ONE_MKL.search(self.library or ""))

    def identity(self) -> tuple[RowId, str]:
        """The row, which does not depend on line numbers, and where it is now."""
        kernel = self.kernel
        if self.python:
            function, source, place = self.python_function, self.python_source, self.python
            path = PurePosixPath(self.python_file or "")
            module = path.parent.name if path.stem == "__init__" else path.stem
            shown = f"{module}.{function}".removesuffix(".<module>") if function else place
            if self.is_in_one_mkl or "-packages/" in (self.library or ""):
                kernel = None  # The author knows an array operation by its line.
        else:
            own = self.caller_function, self.caller_source, self.caller_file, self.caller_line
            if not self.caller:
                own = self.function, self.source, self.file, self.line
            function, source, file, line = own
            shown = function or PurePosixPath(self.library or "?").name
            place = f"{PurePosixPath(file).name}:{line}" if file and line else ""
        source = tidy(source or "")
        name = f"{kernel} in " * bool(kernel) + shown + f": {source}" * bool(source)
        params = {"kernel": kernel, "function": shown, "source": source or None}
        return RowId((kernel, function or shown, source), name, params, shown), place


class _Site(_Call):
    kind: str
    route: Route
    causes: dict[str, Count]
    bytes: Count | None = None


class _Device(BaseModel):
    filter: str


class _Document(BaseModel):
    command: list[str]
    exit_status: int
    complete: bool
    problems: list[str]
    notes: list[str]
    stub: bool
    gpu: str | None = None
    sites: Rows[_Site]
    waits: Rows[_Call]
    allocations: Rows[_Call] | None = None
    copied_bytes: Count | None = None
    device: _Device | None = None
    region: str | None = None
    skip: Count = 0
    date: Lenient[str | None] = None
    commit: Lenient[str | None] = None
    commit_time: Lenient[str | None] = None
    branch: Lenient[str | None] = None
    dirty: Lenient[bool | None] = None


def parse(content: object) -> Run:
    document = _Document.model_validate(content)
    counts: dict[RowId, Counter[Metric]] = defaultdict(Counter, {ALL_SITES: Counter()})
    gaps = [*document.problems, *(note for note in document.notes if not document.complete)]
    if document.complete and not document.sites:  # It may have found no device.
        gaps.append("The program made no submission at all.")
    places = {ALL_SITES: " ".join(gaps)}
    for call, metric, count in _counts(document):
        row_id, place = call.identity()
        places.setdefault(row_id, place)
        counts[row_id][metric] += count
        counts[ALL_SITES][metric] += count
    held = [
        each for each in m.BY_SITE if each != m.COPIED_BYTES or document.copied_bytes is not None
    ]
    rows = [
        Row(
            row_id,
            m.SUBMISSIONS,
            {metric: Measurement(counted[metric]) for metric in held},
            note=places[row_id],
        )
        for row_id, counted in counts.items()
    ]
    status = document.exit_status
    crash = Failure(ALL_SITES, f"the program ended with status {status}", Status.CRASHED)
    scope = (
        document.device.filter if document.device else "",
        "no hardware" * document.stub,
        document.gpu,
        f"region {document.region}" * (document.region is not None),
        f"skipping {document.skip}" * bool(document.skip),
    )
    return Run(
        () if status else tuple(rows),
        _FIRST_TOOL if document.allocations is None else TOOL,
        metric=m.SUBMISSIONS,
        system=System(driver=Driver(document.stub, document.gpu or "")),
        command=shlex.join(document.command),
        date=moment(document.date),
        commit=document.commit,
        commit_time=moment(document.commit_time),
        branch=document.branch,
        dirty=document.dirty,
        interrupted=bool(gaps) or not document.complete,
        failures=(crash,) if status else (),
        scope=", ".join(filter(None, scope)),
        context=_what_ran(document.command),
    )


def _what_ran(command: list[str]) -> tuple[tuple[str, str], ...]:
    """Files go by their names alone, since each side may lie in a folder of its own."""
    files = [word for place, word in enumerate(command) if not place or _FILE.search(word)]
    names = " ".join(PurePosixPath(word).name for word in files)
    arguments = " ".join(word for word in command if word not in files)
    return ("command", names), (ARGUMENTS, arguments or "none")


def _counts(document: _Document) -> Iterator[tuple[_Call, Metric, int]]:
    """What depends on timing is counted apart: a route depends on whether a host task is still
    pending, and oneMKL adds a host task or a wait only where its inputs are not yet ready."""
    has_host_tasks = any(site.kind == _HOST_TASK for site in document.sites)
    by_timing = _TIMING_CAUSES if has_host_tasks else ()
    for site in document.sites:
        if site.kind == _HOST_TASK and site.is_in_one_mkl:
            yield site, m.IN_ONE_MKL, site.count
            continue
        yield site, m.SUBMISSIONS, site.count
        yield site, m.COPIED_BYTES, site.bytes or 0
        if site.kind in _KINDS:
            yield site, _KINDS[site.kind], site.count
        if site.kind != _HOST_TASK:
            behind = sum(site.causes.get(cause, 0) for cause in by_timing)
            yield site, m.HANDLED, site.count * site.route.handler
            yield site, m.SCHEDULED, (site.count - behind) * site.route.scheduler
            yield site, m.BEHIND_HOST_TASK, behind
    for wait in document.waits:
        yield wait, m.IN_ONE_MKL if wait.is_in_one_mkl else m.WAITS, wait.count
    for call in document.allocations or ():
        if call.on == "allocation":
            yield call, m.USM_ALLOCATIONS, call.count
