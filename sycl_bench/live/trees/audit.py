"""Proving that each side ran its own code, and saying which of the changed files ran."""

from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.live.trees.opened import OpenedFiles
from sycl_bench.live.trees.origins import CodeOrigins, ImportedModule
from sycl_bench.live.trees.rebuild import COMPILED
from sycl_bench.live.trees.tree import Trees
from sycl_bench.results import Note
from sycl_bench.runtime.file_facts import stamp
from sycl_bench.text import counted

_PAIRS_TO_BLAME = 3
"""An editor may open a file in the checkout during one pair, but hardly during each."""
_NAMED_FILES = 5


class Audit:
    """Its checks raise UsageError, with the file and the remedy."""

    def __init__(self, trees: Trees) -> None:
        base, head, self._changed = trees.base, trees.head, trees.changed
        self._sides = {tree.side: CodeOrigins(tree, trees) for tree in (base, head)}
        self._checkout = head.repository.root
        # A file that only one side has may be shared on purpose, as a new benchmark is.
        edited = [n for n in self._changed if n in base.mirror.copies and n in head.mirror.copies]
        # The loader's log lacks statically linked programs.
        programs = head.mirror.executable_products()
        originals = (self._checkout / name for name in (*edited, *programs))
        self._originals = {path: stamp(path) for path in originals}
        copies = (tree.root / name for name in (*self._changed, *programs) for tree in (head, base))
        self._opened = OpenedFiles([*self._originals, *copies])
        self._pairs = 0
        self._pairs_that_opened: Counter[Path] = Counter()

    def close(self) -> None:
        self._opened.close()

    def begin_runs(self) -> None:
        """What we ourselves have opened so far, such as a config, is not the commands' doing."""
        self._opened.take()

    def check_loads(
        self, side: str, binaries: Iterable[Path], modules: Iterable[ImportedModule]
    ) -> None:
        self._sides[side].check_loads(binaries, modules)

    def check_pair(self, measured_sides: Collection[str]) -> None:
        """After the loads of both sides."""
        self._take_opens()
        self._pairs += 1
        for side in measured_sides:
            self._sides[side].check_compiled_sources()
        if self._pairs >= _PAIRS_TO_BLAME:
            self._check_checkout_unread()

    def conclude(self) -> Note:
        """The note on which of the changed files ran."""
        self._take_opens()
        self._check_checkout_unread()
        ran = [name for name in self._changed if any(name in s.ran for s in self._sides.values())]
        # Our own cases keep no log, and are refused unless they are built from the tree.
        has_build = not self._pairs or any(side.ran_own_build for side in self._sides.values())
        compiled = [name for name in self._changed if name.endswith(COMPILED) and name not in ran]
        used = [_listed(ran)] * bool(ran)
        used += [f"{_listed(compiled)}, as far as their own builds hold it"] * bool(
            has_build and compiled
        )
        changed = counted(len(self._changed), "changed file")
        if has_build and self._changed and not used:
            used = ["none, apart from what their own builds made of them"]
        if used:
            return Note("ran_changes", f"of {changed}, the sides ran {', and '.join(used)}")
        if self._changed:
            return Note("ran_no_change", f"of {changed}, the sides ran none")
        return Note("no_change", "no file differs between the sides")

    def _take_opens(self) -> None:
        opened = self._opened.take()
        self._pairs_that_opened.update(opened & self._originals.keys())
        for side in self._sides.values():
            own = (path for path in opened if path.is_relative_to(side.tree.root))
            side.note_opened(str(path.relative_to(side.tree.root)) for path in own)

    def _check_checkout_unread(self) -> None:
        for path, pairs in sorted(self._pairs_that_opened.items()):
            if pairs >= self._pairs > 0 and stamp(path) == self._originals[path]:
                raise UsageError(
                    f"every run read {path} in the checkout, and not each side's own "
                    f"{path.relative_to(self._checkout)}, so both sides would run the same code; "
                    "reach it by a relative path"
                )


def _listed(names: list[str]) -> str:
    more = len(names) - _NAMED_FILES
    return ", ".join(names[:_NAMED_FILES]) + f" and {more:,} more" * (more > 0)
