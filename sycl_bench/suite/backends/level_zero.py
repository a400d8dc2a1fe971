"""Level Zero. Its stub takes the place of the loader and the driver, and so needs no GPU."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import MappingProxyType

from sycl_bench.results import Route
from sycl_bench.runtime.build.module import Module, shim
from sycl_bench.runtime.environment import SELECTOR, joined
from sycl_bench.runtime.file_facts import matches
from sycl_bench.runtime.find import Runtime
from sycl_bench.runtime.intel_driver import LOADER
from sycl_bench.runtime.libraries import stem_of
from sycl_bench.suite.backends.backend import Backend, Feature
from sycl_bench.suite.modules import counting_module
from sycl_bench.suite.protocol import Device

_SOURCES = Path(__file__).with_name("native") / "level_zero"
_CALL = re.compile(rb"ze(?<=\0ze)[lrst]?[A-Z][A-Za-z0-9]+(?=\0)")  # fast, by its literal start


class LevelZero(Backend):
    name = "level_zero"
    title = "Level Zero"
    stub_device = "level_zero:gpu"
    stub_needs_no_device = True
    sycl_enumerator = "ext_oneapi_level_zero"
    ur_enumerator = "UR_BACKEND_LEVEL_ZERO"
    stub_lacks = MappingProxyType(
        {Feature.COMPUTATION: "its kernels must really run, and the stub driver runs none"}
    )
    library_variables = MappingProxyType({"ZE_ENABLE_ALT_DRIVERS": ()})
    folder_variables = ("ZEL_LIBRARY_PATH",)
    setting_prefixes = ("SYCL_UR_USE_LEVEL_ZERO_V2", "UR_L0_", "SYCL_PI_LEVEL_ZERO_")
    # Here handler::fill launches a kernel, which bypasses the scheduler as any other does.
    routes = MappingProxyType({"fill": Route(handler=True, scheduler=False)})

    def floor(self, arguments: int) -> Module:
        return replace(counting_module(_SOURCES / "floor.cpp", arguments), link_flags=("-ldl",))

    def stub(self, runtime: Runtime) -> Module:
        # With the replaced libraries' calls too, so that both sides of a gate share one stub.
        names = _adapter_calls(runtime.prefix / "lib", runtime.replacements)
        tables = [name for name in names if name.endswith("ProcAddrTable")]
        # The loader's own optional services must be absent: an adapter stops at one that refuses.
        others = [name for name in names if name not in tables and not name.startswith("zel")]
        calls = (("TABLE_CALLS", _listed(tables)), ("OTHER_CALLS", _listed(others)))
        return replace(as_loader(*sorted(_SOURCES.glob("stub/*.cpp"))), defines=calls)

    def stub_variables(self, stub: Path, environment: Mapping[str, str]) -> dict[str, str]:
        return {
            "ZEL_LIBRARY_PATH": str(stub.parent),
            # The allocator library UMF looks the loader up by itself.
            "LD_LIBRARY_PATH": joined(stub.parent, environment.get("LD_LIBRARY_PATH")),
            # Or the runtime would start every other driver too, which takes most of its time.
            SELECTOR: environment.get(SELECTOR) or f"{self.name}:*",
        }

    def adapter(self, device: Device) -> str:
        """Both adapters are loaded, and the platform is named by the one that serves it."""
        return f"{self.name}_v2" if device.platform.endswith("V2") else self.name


def as_loader(first: Path, *further: Path) -> Module:
    """A library of these sources and the emulation, which the runtime takes for the loader."""
    return replace(
        shim(first),
        further_sources=(*further, *sorted(_SOURCES.glob("emulation/*.cpp"))),
        link_flags=(f"-Wl,-soname,{LOADER}",),
        file_name=LOADER,
    )


@cache
def _adapter_calls(lib: Path, replacements: tuple[Path, ...] = ()) -> list[str]:
    """Every function of the loader that this runtime's libraries hold the name of.

    An adapter may be a library of its own, or be linked into the Unified Runtime or into libsycl.
    """
    patterns = ("libsycl.so", "libur_loader.so*", "libur_adapter_*.so*", "libumf.so*")
    found = (path for pattern in patterns for path in lib.glob(pattern) if path.is_file())
    # A wheel holds a copy under each of a library's names. The loader takes the versioned one.
    by_stem = {stem_of(path): path for path in sorted(found, key=_has_major_version)}
    libraries = (*by_stem.values(), *replacements)
    return sorted({name for path in libraries for name in matches(_CALL.pattern, path)})


def _has_major_version(library: Path) -> bool:
    return library.stem.endswith(".so")


def _listed(names: Iterable[str]) -> str:
    return " ".join(f"CALL({name})" for name in names)
