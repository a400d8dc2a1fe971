"""What the trees of `gate --base-ref` cost, in a repository of many files."""

import resource
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path

from tools.command import sycl_bench

_FILES_PER_FOLDER = 100


def main(files: int = 50_000, gates: int = 6) -> None:
    """Each gate follows an edit of one file, and times `true`."""
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        for number in range(files):
            path = project / f"part{number // _FILES_PER_FOLDER}" / f"file{number}.c"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"int value{number} = {number};\n" * 40)
        author = ("-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0")
        for words in (("init", "-qb", "main"), ("add", "."), (*author, "commit", "-qm", "files")):
            subprocess.run(["git", *words], cwd=project, check=True)
        for gate in range(gates):
            (project / "part0/file0.c").write_text(f"int edit = {gate};\n")
            before = _cpu_seconds()
            with chdir(project):
                done = sycl_bench(
                    *("gate", "--base-ref=main", "--min-pairs=5", "--threshold=500", "--", "true"),
                    variables={"SYCL_BENCH_CACHE": f"{scratch}/cache"},
                )
            print(f"gate {gate + 1}: {_cpu_seconds() - before:.2f} CPU s, {done.seconds:.2f} s")


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
