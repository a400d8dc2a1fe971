"""Whether the runtime does the same work on the Level Zero stub as on Intel's own driver.

FOLDER holds Debian's libze-intel-gpu1, libigc2, libigdfcl2 and libze1 with all that they depend on,
each unpacked by `dpkg -x`. The driver runs in its no-hardware mode, so no GPU is needed.
"""

import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from sycl_bench.backends.level_zero import LevelZero
from sycl_bench.cases.catalogue import CATALOGUE
from sycl_bench.cases.expand import Selection, expand
from sycl_bench.errors import UsageError
from sycl_bench.measure.options import Options
from sycl_bench.measure.passes import count_instructions, observe_routes
from sycl_bench.measure.progress import Progress
from sycl_bench.measure.recorder import Recorder
from sycl_bench.measure.workers import Profile, Starter
from sycl_bench.model import RowId, metrics
from sycl_bench.native.module import Module, shim
from sycl_bench.runtime.environment import joined
from sycl_bench.runtime.find import Runtime

MOST_PERCENT = 0.1
_NO_HARDWARE = {
    "NEOReadDebugKeys": "1",
    "SetCommandStreamReceiver": "5",  # Receivers 2 and 4 would open a socket.
    "UseAubStream": "0",
    "ProductFamilyOverride": "pvc",
    "HardwareInfoOverride": "1x4x8",
}


class IntelDriver(LevelZero):
    """Its "stub" is the real loader and driver, with stub.cpp in front."""

    def __init__(self, libraries: Path, scratch: Path) -> None:
        self._libraries = libraries
        self._loader = (libraries / "libze_loader.so.1").resolve()
        # The front has the loader's own name, so it must depend on the real one by its path.
        self._by_path = scratch / "loader.so"
        naming = ["g++", "-shared", "-xc++", "/dev/null", f"-Wl,-soname,{self._loader}"]
        subprocess.run([*naming, "-o", self._by_path], check=True)

    def stub(self, runtime: Runtime) -> Module:
        usual = super().stub(runtime)
        return replace(
            shim(Path(__file__).with_suffix(".cpp")),
            defines=(("REAL_LOADER", f'"{self._loader}"'),),
            link_flags=(*usual.link_flags, "-Wl,--no-as-needed", str(self._by_path)),
            file_name=usual.file_name,
        )

    def stub_variables(self, stub: Path, environment: Mapping[str, str]) -> dict[str, str]:
        driver = {"ZE_ENABLE_ALT_DRIVERS": str(self._libraries / "libze_intel_gpu.so.1")}
        return super().stub_variables(stub, environment) | _NO_HARDWARE | driver


@dataclass(frozen=True)
class UnderItsOwnLibc(Starter):
    """The driver may need a newer C library than the machine's."""

    libraries: Path

    def program(self, profile: Profile) -> tuple[list[str], dict[str, str]]:
        program, environment = super().program(profile)
        linker = self.libraries / "ld-linux-x86-64.so.2"
        search = joined(self.libraries, environment["LD_LIBRARY_PATH"])
        return [str(linker), "--library-path", search, *program], environment


def _counted(recorder: Recorder) -> dict[RowId, float]:
    count_instructions(recorder)
    if recorder.failures:
        raise UsageError(f"{recorder.failures[0].name}: {recorder.failures[0].message}")
    return {row: each.counts[metrics.RUNTIME].value for row, each in recorder.records.items()}


def largest_difference_percent(libraries: Path, use_v2: bool) -> float:
    variables = {"SYCL_UR_USE_LEVEL_ZERO_V2": str(int(use_v2))}
    options = Options(device=LevelZero.stub_device, stubbed=True, variables=variables)
    recorder = Recorder(options, expand([Selection(CATALOGUE["kernel"])]).rows, Progress(True))
    observe_routes(recorder)
    on_stub = _counted(recorder)

    testbed = recorder.testbed
    with tempfile.TemporaryDirectory() as scratch:
        starter = replace(testbed.starter, stubbed=IntelDriver(libraries, Path(scratch)))
        testbed.starter = UnderItsOwnLibc(**vars(starter), libraries=libraries)
        device = testbed.open_device()
        on_driver = _counted(recorder)
    print(f"{LevelZero().adapter(device)} on {device.name}, driver {device.driver}: stub, driver")
    for row, count in on_stub.items():
        print(f"  {row.name:70} {count:8,.1f} {on_driver[row]:8,.1f}", flush=True)
    return max(100 * abs(on_driver[row] / count - 1) for row, count in on_stub.items())


def main(folder: Path) -> int:
    driver = next(folder.resolve().rglob("libze_intel_gpu.so.1"), None)
    if driver is None:
        raise UsageError(f"{folder} holds no libze_intel_gpu.so.1")
    percent = max(largest_difference_percent(driver.parent, use_v2) for use_v2 in (True, False))
    print(f"The counts differ by {percent:.3f}% at most; {MOST_PERCENT:g}% is allowed.")
    return 0 if percent <= MOST_PERCENT else 1
