"""OpenCL. Its stub is a layer of the loader, above the real driver."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

from sycl_bench.runtime.build.module import Module, shim
from sycl_bench.runtime.environment import joined
from sycl_bench.runtime.find import Runtime
from sycl_bench.suite.backends.backend import Backend, Feature
from sycl_bench.suite.modules import counting_module

_SOURCES = Path(__file__).with_name("native") / "opencl"
_LAYERS = "OPENCL_LAYERS"


class OpenCL(Backend):
    name = "opencl"
    title = "OpenCL"
    stub_device = "opencl:cpu"
    sycl_enumerator = "opencl"
    ur_enumerator = "UR_BACKEND_OPENCL"
    stub_lacks = MappingProxyType(
        {
            Feature.COMMANDS: "the stub driver serves kernel launches only",
            Feature.TIMESTAMPS: "the stub driver has no timestamps",
            Feature.GRAPHS: "the stub driver has no command buffers",
            Feature.COMPUTATION: "the stub driver computes nothing to verify",
            Feature.PYTHON: "the stub driver serves the native cases only",
        }
    )
    library_variables = MappingProxyType(
        {
            # Intel's loader silently skips a layer that lacks one of these.
            _LAYERS: ("clGetLayerInfo", "clInitLayerWithProperties"),
            "OCL_ICD_FILENAMES": (),
        }
    )

    def floor(self, arguments: int) -> Module:
        module = counting_module(_SOURCES / "floor.cpp", arguments)
        return replace(module, link_flags=("-l:libOpenCL.so.1",))

    def stub(self, runtime: Runtime) -> Module:
        return replace(shim(_SOURCES / "stub.cpp"), file_name="stub.so")

    def stub_variables(self, stub: Path, environment: Mapping[str, str]) -> dict[str, str]:
        # The first layer listed is the nearest to the driver.
        return {_LAYERS: joined(stub, environment.get(_LAYERS))}
