"""`export`, the example solver, and the code in docs/launcher.md."""

import os
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import sycl_bench
from tests.launcher.kernels import FROZEN, example, relaxed
from tests.recipes import COMPILER_FOLDERS, ICPX, blocks, shell
from tests.support import ROOT, cli, execute, needs_numba_dpex

pytestmark = pytest.mark.device
PAGE = "launcher.md"
needs_icpx = pytest.mark.skipif(not ICPX, reason="needs icpx on PATH, or its path in ICPX")


@pytest.fixture
def checkout(tmp_path, monkeypatch, dpnp):
    """The names that the page's first block defines, in a folder that has the examples."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(blocks(PAGE, "Launching from Python", "python")[0], names)
    return names


@pytest.mark.parametrize(
    "heading",
    [
        pytest.param("From numba-dpex", marks=needs_numba_dpex),
        pytest.param("From OpenCL C or SYCL", marks=needs_icpx),
    ],
)
def test_a_recipe_gives_a_kernel_that_computes(checkout, heading):
    folders = [Path(sys.executable).parent, *COMPILER_FOLDERS, os.environ["PATH"]]
    path = os.pathsep.join(map(str, folders))
    shell(*blocks(PAGE, heading), Path.cwd(), {"PATH": path, "OCL_ICD_FILENAMES": ""})
    (script,) = blocks(PAGE, heading, "python")
    assert "assert" in script
    exec(script, checkout)


def test_the_blocks_on_bind_and_on_pytest_run(checkout):
    for script in blocks(PAGE, "Fixed arguments", "python"):
        exec(script, checkout)
    (benchmark,) = blocks("pytest.md", "Your own benchmarks", "python")
    Path("test_mine.py").write_text(benchmark)
    options = ["test_mine.py", "--sycl-flag=in_order=on", "--benchmark-max-time=0.01"]
    assert "2 passed" in execute([sys.executable, "-m", "pytest", *options]).stdout


def test_the_solver_finds_numpys_answer_and_prints_what_the_page_says(dpnp, queue, capsys):
    solver = runpy.run_path(str(ROOT / "examples/jacobi.py"))
    u, sweeps = solver["solve"](example("relax").prepare(queue, (16, 16)), queue, 16)
    expected = np.zeros((18, 18))
    expected[0] = 1
    for _ in range(sweeps):
        expected = relaxed(expected, 0.25)
    np.testing.assert_allclose(u.asnumpy(), expected, atol=1e-12)
    solver["main"]()
    assert f"jacobi.py\n{capsys.readouterr().out}```" in (ROOT / "docs" / PAGE).read_text()


@needs_numba_dpex
def test_a_kernel_with_every_kind_of_argument_is_exported_as_the_frozen_one_was(
    tmp_path, dpnp, queue
):
    types = ["strided:float32[:, :]", "complex64[:,:]", "local:float32[:]", "complex64", "bool"]
    arguments = [f"--arg={each}" for each in (*types, "int8", "int64[:]")]
    export = ("export", FROZEN / "mixed.py", "-o", tmp_path / "mixed.spv")
    assert "over a 2-D range" in cli(*export, "mixed", *arguments).stdout

    source = dpnp.arange(8, dtype="float32", sycl_queue=queue).reshape(4, 2).T
    out = dpnp.zeros((2, 4), dtype="complex64", sycl_queue=queue)
    visits = dpnp.zeros(1, dtype="int64", sycl_queue=queue)
    launch = sycl_bench.Kernel.from_spirv(tmp_path / "mixed.spv", "mixed").prepare(
        queue, (4, 2), (4, 1)
    )
    launch(source, out, sycl_bench.Local(4, "float32"), 1j, False, 3, visits)
    assert (out.asnumpy() == source.asnumpy()[:, ::-1] * 1j + 3).all()


KERNELS = """
import numba_dpex, sys
print("a banner", file=sys.stderr)

@numba_dpex.device_func
def depth(item):
    return item.get_id(2)

@numba_dpex.kernel
def deep(item, a):
    a[item.get_id(0), 0] = depth(item)
"""


@needs_numba_dpex
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("deap --arg=int32", "deap: unknown @numba_dpex.kernel; did you mean deep?"),
        ("deep --arg=int32 --arg=int32", "deep takes 1 arguments"),
        ("deep --arg=int32[:,:] --dimensions=2", "deep reads dimension 2 of its range"),
        ("deep --arg=int32[:]", r"cannot index int32\[:\] with 2 indices.*\n  at k.py, line 11\n$"),
    ],
)
def test_an_error_of_export_begins_with_its_cause(tmp_path, arguments, cause):
    (tmp_path / "k.py").write_text(KERNELS)
    done = cli("export", "k.py", *arguments.split(), "-o", "k.spv", cwd=tmp_path, status=2)
    assert re.match(f"sycl-bench: {cause}", done.stderr)
    assert not (tmp_path / "k.spv").exists()


@needs_numba_dpex
def test_more_dimensions_than_a_kernel_reads_get_a_warning(tmp_path):
    arguments = (*["--arg=int32[:]"] * 3, "--dimensions=2", "-o", tmp_path / "add.spv")
    done = cli("export", ROOT / "examples/add.py", "add", *arguments)
    assert "repeats work" in done.stderr and "over a 2-D range" in done.stdout


@pytest.mark.parametrize(
    ("text", "said"), [("local:int32", "an array may have local:"), ("flaot32[:]", "float32")]
)
def test_an_argument_type_that_does_not_exist_is_refused(text, said):
    done = cli("export", FROZEN / "mixed.py", "mixed", "-o", "unused.spv", "--arg", text, status=2)
    assert re.search(f"--arg .*{said}", done.stderr, re.S)
