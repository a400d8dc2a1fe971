"""Progress on standard error. It draws only when told to, never while a worker measures."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sycl_bench.text import printable

T = TypeVar("T")
_LOG_LINE_SECONDS = 10
_ERASE_LINE = "\r\x1b[K"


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


class StatusLine:
    """A line that a terminal keeps up to date. A log gets it through `tell`, now and then."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell, self._told_at, self._is_drawn = tell, time.monotonic(), False

    def show(self, message: str) -> None:
        if sys.stderr.isatty():
            line = printable(message)[: shutil.get_terminal_size().columns - 1]
            # The cursor goes back, so that any other message takes the line's place.
            print(f"{_ERASE_LINE}{line}", end="\r", file=sys.stderr, flush=True)
            self._is_drawn = True
        elif time.monotonic() - self._told_at > _LOG_LINE_SECONDS:
            self._told_at = time.monotonic()
            self._tell(message)

    def clear(self) -> None:
        if self._is_drawn:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
            self._is_drawn = False
