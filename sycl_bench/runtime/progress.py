"""Progress on standard error. It draws only when told to, never while a worker measures."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sycl_bench.text import printable

T = TypeVar("T")


@dataclass(frozen=True)
class Progress:
    quiet: bool = False

    def tell(self, message: str) -> None:
        if not self.quiet:
            print(printable(message), file=sys.stderr, flush=True)

    def track(self, label: str, items: Sequence[T]) -> Iterator[T]:
        if self.quiet or not sys.stderr.isatty():
            self.tell(label)
            yield from items
            return
        from rich import console, progress  # slow to import

        columns = (label, progress.BarColumn(), progress.MofNCompleteColumn())
        with progress.Progress(
            *columns, console=console.Console(stderr=True), auto_refresh=False, transient=True
        ) as bar:
            task = bar.add_task(label, total=len(items))
            for done, item in enumerate(items):
                bar.update(task, completed=done, refresh=True)
                yield item
