"""Default gates between separate builds, which differ in the layout of their code.

The adapter's parts need builds of the Level Zero v2 adapter. ADAPTER_BUILDS names a folder with the
subfolders `layout`, `work` and `stall`, each with a folder for every build of that kind, and
`commits`, with `base` and `head` in a folder for every commit.
"""

import json
import os
import statistics
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice, pairwise, permutations
from pathlib import Path

from tools.bench.calibrate.gates import gate, row_of, tally
from tools.command import ADAPTERS, DIRECT, LEVEL_ZERO_STUB, Finished

_PLANTED_IN = "appendKernelLaunchLocked"


def _builds(kind: str) -> list[Path]:
    folder = Path(os.environ.get("ADAPTER_BUILDS") or sys.exit(__doc__))
    return sorted((folder / kind).iterdir())


def _gate(base: Path, head: Path) -> Finished:
    os.environ.update(ADAPTERS["level_zero_v2"])
    old, new = (next(folder.glob("libur_adapter*")) for folder in (base, head))
    return gate(*LEVEL_ZERO_STUB, f"--base-library={old}", f"--head-library={new}")


def _describe_layout(label: str, finished: Sequence[Finished]) -> None:
    tally(label, finished)
    gates = [json.loads(each.output)["comparisons"] for each in finished]
    counted = sum(any("same_by_counts" in row["reason_codes"] for row in rows) for rows in gates)
    errors = [row["ratio"] - 1 for rows in gates for row in rows if "bypass=on" in row["name"]]
    print(
        f"  counts took part in {counted}; a bypass row is off by "
        f"{statistics.pstdev(errors, 0):.2%} rms, and {max(map(abs, errors)):.1%} at worst"
    )


def adapter_layouts() -> None:
    finished = [_gate(base, head) for base, head in pairwise(_builds("layout"))]
    _describe_layout("link order and unused code", finished)


def adapter_plants() -> None:
    for kind in ("work", "stall"):
        finished = [_gate(*sides) for sides in zip(_builds("layout"), _builds(kind), strict=False)]
        tally(kind, finished, DIRECT)
        print(f"  {_PLANTED_IN} is named first in {sum(map(_names_the_plant, finished))}")


def _names_the_plant(finished: Finished) -> bool:
    """In the first row that has a breakdown, which is the worst."""
    rows = sorted(json.loads(finished.output)["comparisons"], key=lambda row: -(row["ratio"] or 0))
    first = next((row["breakdown"][0] for row in rows if row["breakdown"]), "")
    return _PLANTED_IN in str(first)


def adapter_commits() -> None:
    for commit in _builds("commits"):
        finished = [_gate(commit / "base", commit / "head") for _ in range(10)]
        tally(commit.name, finished)
        for name in (row["name"] for row in json.loads(finished[0].output)["comparisons"]):
            rows = [row_of(each, name) for each in finished]
            if (verdicts := Counter(row["verdict"] for row in rows)).keys() != {"same"}:
                ratio = statistics.median(row["ratio"] for row in rows)
                print(f"  {name}: {dict(verdicts)}, median {ratio:.3f}")


def shuffled(seed: int) -> list[str]:
    """Flags that link the same functions in another order. They need lld."""
    return ["-ffunction-sections", "-fuse-ld=lld", f"-Wl,--shuffle-sections=.text*={seed}"]


def loop_layouts() -> None:
    def relinked(base: int, head: int) -> Finished:
        sides = (
            f"--{side}-cxxflags={' '.join(shuffled(seed))}"
            for side, seed in (("base", base), ("head", head))
        )
        return gate(*LEVEL_ZERO_STUB, "--case=kernel", *sides)

    pairs = list(permutations((1, 2, 3), 2))
    for pair in pairs[:2]:  # These two make every build.
        relinked(*pair)
    _describe_layout("relinked loops", [relinked(*pair) for pair in islice(cycle(pairs), 12)])
