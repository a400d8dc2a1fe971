"""Seeing which of some files are opened, by any program and in any language, through inotify."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


class OpenedFiles:
    """Where the system allows no more watches, or has no inotify, opens go unseen."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths: dict[int, Path] = {}
        self._inotify = None
        if sys.platform != "linux":
            return
        from inotify_simple import INotify, flags

        with suppress(OSError):
            self._inotify = INotify()
            for path in paths:
                if path.is_file():
                    self._paths[self._inotify.add_watch(path, flags.OPEN)] = path

    def take(self) -> set[Path]:
        """Those opened since the last call."""
        events = self._inotify.read(timeout=0) if self._inotify else ()
        return {self._paths[event.wd] for event in events if event.wd in self._paths}

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
