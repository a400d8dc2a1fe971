"""`sycl-bench export`."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cli.output import output_option, warn
from sycl_bench.errors import UsageError, unknown
from sycl_bench.files import check_writable, write_atomically
from sycl_bench.launcher.layout import DTYPES, ArgumentLayout, Slot
from sycl_bench.launcher.spirv import read_kernel
from sycl_bench.runtime.install import NO_NUMBA_DPEX, NUMBA_DPEX, numba_dpex_python
from sycl_bench.suite.workers.process import BOOT

_ARGUMENT = re.compile(r"(?:(?P<mark>local|strided):)?(?P<type>\w+)(?P<axes>\[:(,:){0,7}\])?")


def command(
    source: Annotated[
        Path, typer.Argument(metavar="FILE.py", help="A Python file. It is imported.")
    ],
    kernel: Annotated[str, typer.Argument(metavar="KERNEL", help="A @numba_dpex.kernel in it.")],
    output: Annotated[Path, output_option("Where to write the SPIR-V.")],
    arg: Annotated[
        list[str],
        typer.Option(
            metavar="TYPE",
            help="Each argument after the item: int32, float32[:,:], strided:float32[:,:] or "
            "local:float32[:].",
        ),
    ],
    dimensions: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=3,
            help="The dimensions of the range.  [default: as many as the kernel reads]",
        ),
    ] = None,
) -> None:
    """Export a numba-dpex kernel as SPIR-V that sycl_bench.Kernel launches on dpnp arrays."""
    layout = ArgumentLayout(dimensions or 0, tuple(map(_parse, arg)))
    if not source.is_file():
        raise UsageError(f"{source}: no such file")
    if not NUMBA_DPEX.complete:
        raise UsageError(NO_NUMBA_DPEX)
    check_writable(output)
    spirv = _compile(source, kernel, layout)
    write_atomically(output, spirv)
    found = ArgumentLayout.parse(read_kernel(spirv, kernel).layout or "").range_dimensions
    print(f"{output}: kernel {kernel}({', '.join(arg)}) over a {found}-D range")


def _compile(source: Path, kernel: str, layout: ArgumentLayout) -> bytes:
    """Run launcher/export.py in numba-dpex's environment."""
    python, environment = numba_dpex_python(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        job = ["sycl_bench.launcher.export", str(source), kernel, folder, layout.dump()]
        done = subprocess.run(
            [*python, "-W", "ignore", "-P", BOOT, *job], env=environment, capture_output=True
        )
        spirv, message = Path(folder, "kernel.spv"), Path(folder, "message")
        if not message.exists():
            stderr = done.stderr.decode(errors="replace").strip()
            raise UsageError(f"numba-dpex's Python ended with status {done.returncode}\n{stderr}")
        text = message.read_text(errors="replace")
        if not spirv.exists():
            raise UsageError(text)
        if text:
            warn(text)
        return spirv.read_bytes()


def _parse(text: str) -> Slot:
    match = _ARGUMENT.fullmatch(text.replace(" ", ""))
    if match is None or (match["mark"] and not match["axes"]):
        raise UsageError(
            f"--arg {text}: write a type, and for an array [:] or [:,:] after it; "
            "an array may have local: or strided: before it"
        )
    if match["type"] not in DTYPES:
        raise UsageError(f"--arg {text}: {unknown('type', match['type'], DTYPES)}")
    dimensions, mark = (match["axes"] or "").count(":"), match["mark"]
    return Slot("", match["type"], dimensions, local=mark == "local", strided=mark == "strided")
