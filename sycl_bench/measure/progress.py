"""Progress on standard error. It draws only when told to, never while a worker measures."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich import progress
from rich.console import Console

from sycl_bench.text import printable

T = TypeVar("T")


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False
        )

    def tell(self, message: str) -> None:
        self._console.print(printable(message), soft_wrap=True)

    def track(self, label: str, items: Sequence[T]) -> Iterator[T]:
        if not self._console.is_terminal:
            self.tell(label)
            yield from items
            return
        columns = (label, progress.BarColumn(), progress.MofNCompleteColumn())
        with progress.Progress(
            *columns, console=self._console, auto_refresh=False, transient=True
        ) as bar:
            task = bar.add_task(label, total=len(items))
            for done, item in enumerate(items):
                bar.update(task, completed=done, refresh=True)
                yield item
