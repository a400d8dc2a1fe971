"""What a config says, once it is checked. Apart from `config`, so that it needs no pydantic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from sycl_bench.suite.cases.case import Case
from sycl_bench.suite.cases.catalogue import CATALOGUE
from sycl_bench.suite.cases.flags import Flags

if TYPE_CHECKING:
    from sycl_bench.suite.cases.config import CaseTable, RowsTable
    from sycl_bench.suite.cases.selection import Selection
    from sycl_bench.suite.cases.user_kernels import KernelTable
    from sycl_bench.suite.cases.user_loops import LoopTable


class View(StrEnum):
    TABLE = "table"
    LADDER = "ladder"


@dataclass(frozen=True)
class Config:
    """The keys at the top of the file, then what its tables resolve to."""

    device: str | None = None
    gpu: str | None = None
    """The default of `--gpu`, which only `--driver intel` uses."""
    pin: bool = True
    processes: int | None = None
    rounds: int | None = None
    timeout: float | None = None
    threshold: float | None = None
    view: View = View.TABLE
    cases: Sequence["CaseTable"] = ()
    rows: Sequence["RowsTable"] = ()
    better: Mapping[str, str] = field(default_factory=dict)
    kernels: Mapping[str, "KernelTable"] = field(default_factory=dict)
    loops: Mapping[str, "LoopTable"] = field(default_factory=dict)
    flags: Flags = field(default_factory=dict)
    selections: tuple["Selection", ...] = ()
    catalogue: Mapping[str, Case] = field(default_factory=lambda: CATALOGUE)
    """With the user's own kernels and loops."""
    folder: Path = Path()
