"""`profile` on programs that a SYCL compiler built."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from sycl_bench.profiler.advice import CodeChange, advise
from sycl_bench.profiler.causes import CommandKind
from sycl_bench.profiler.profile import Activity, RunPart
from sycl_bench.profiler.program import Program
from sycl_bench.profiler.watch import watch
from sycl_bench.runtime.build.module import PUBLIC_HEADERS
from sycl_bench.runtime.find import default_runtime
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.options import Options
from tests.profiler.support import line_in, profile
from tests.support import ICPX, ROOT, execute, needs_icpx

pytestmark = [pytest.mark.device, needs_icpx]
LIBRARY = Path(__file__).with_name("library.cpp")
EXAMPLE = ROOT / "examples/advice.cpp"


def icpx(*arguments, folder):
    path = f"{Path(ICPX).parent}{os.pathsep}{os.environ['PATH']}"
    execute([ICPX, "-fsycl", "-O1", "-g", "-w", *arguments], {"PATH": path}, cwd=folder)


@pytest.mark.slow
def test_kernels_are_named_with_their_callers_and_causes_also_when_stripped(tmp_path):
    icpx("-shared", "-fPIC", LIBRARY, "-o", "libown.so", folder=tmp_path)
    (tmp_path / "main.cpp").write_text("void compute();\nint main() { compute(); }\n")
    link = ("-L.", "-lown", "-Wl,-rpath,$ORIGIN,--allow-shlib-undefined")
    execute(["g++", "-g", "main.cpp", *link], cwd=tmp_path)
    runtime = f"--runtime={Path(ICPX).parents[1]}"
    found = profile(tmp_path, ["./a.out"], runtime, "--skip=4")

    sites = {site["kernel"]: site for site in found.sites}
    expected = {
        "clear<float>::lambda": ("rounded", "command group"),
        "Add": ("helper", "command group"),
        "Scale": ("helper", "command group"),
        "Tiled": ("tiled", "local accessor"),
        "Sum": ("sum", "reduction"),
        "Print": ("stream", "stream"),
    }
    assert {name: (site["line"], site["cause"]) for name, site in sites.items()} == {
        name: (line_in(LIBRARY, line), cause) for name, (line, cause) in expected.items()
    }
    assert sites["Scale"]["caller_line"] == line_in(LIBRARY, "scale")
    assert sites["Add"]["caller_source"].startswith("launch<class Add>")
    (advice,) = found.advice
    assert advice["change"] == "newer_runtime" and advice["count"] == 2997
    assert f"library.cpp:{line_in(LIBRARY, 'helper')}" in advice["text"]
    assert "main.cpp" not in advice["text"]

    execute(["strip", "libown.so", "a.out"], cwd=tmp_path)
    stripped = profile(tmp_path, ["./a.out"], runtime)
    assert {site["kernel"] for site in stripped.sites} == expected.keys()


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder, runtime = tmp_path_factory.mktemp("advice"), default_runtime()
    execute(["g++", "-fPIC", "-c", Path(__file__).with_name("newer_images.cpp")], cwd=folder)
    newer = [f"-I{runtime.include}", f"-L{runtime.lib}", "newer_images.o"]
    newer.append("-Wl,--wrap=__sycl_register_lib,--wrap=__sycl_unregister_lib")
    icpx(EXAMPLE, f"-I{PUBLIC_HEADERS}", *newer, folder=folder)
    variables = {**os.environ, "SYCL_CACHE_PERSISTENT": "1", "SYCL_CACHE_DIR": str(folder)}

    def profiled(change, region):
        with (folder / "output").open("wb") as output:
            program = Program(["./a.out", change], variables, folder, output)
            found = watch(
                program, Options(runtime=str(runtime.prefix)), Progress(), RunPart(region)
            )
        # On a busy machine, waiting would make any change worth less than 1%.
        return replace(found, host_seconds={Activity.SUBMIT: found.tally.seconds})

    return profiled


def slow_submissions(profile):
    return sum(tally.count for r, tally in profile.by_route().items() if r.handler or r.scheduler)


@pytest.mark.parametrize(
    "change",
    sorted(change for change in CodeChange if f"void {change}(" in EXAMPLE.read_text()),
)
def test_following_the_advice_changes_the_route(example, change):
    before, after = example(change, "before"), example(change, "after")
    (advice,) = (item for item in advise(before, {}) if item.change is change)
    assert {place.function.partition("(")[0] for place in advice.places} == {change}
    assert change not in (item.change for item in advise(after, {}))
    # Two of the changes are about what follows a host task, and keep the task.
    kept = 300 if change in (CodeChange.OUT_OF_ORDER_QUEUE, CodeChange.NO_HOST_TASK_AHEAD) else 0
    assert slow_submissions(after) == after.counts.host_tasks == kept and after.counts.waits == 2
    assert slow_submissions(before) > kept or before.counts.waits == 302
    if change is CodeChange.REPLACE_FILL:
        assert [site.kind for site in before.sites] == [CommandKind.FILL]
