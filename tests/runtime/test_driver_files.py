"""Finding and fetching Intel's GPU driver. Nothing here needs the driver or a network."""

import shutil
import subprocess

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.runtime import intel_driver
from sycl_bench.runtime.intel_driver import DRIVER, LOADER, DriverFiles, find_driver
from tests.support import cli

pytestmark = pytest.mark.device


def folder_with(folder, *names):
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).touch()
    return folder


def test_the_named_folder_wins_over_the_fetched_driver_and_that_over_the_systems(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("SYCL_BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(intel_driver, "_SYSTEM", [tmp_path / "root"])
    with pytest.raises(UsageError, match="cache add intel-driver"):
        find_driver(None)
    system = folder_with(tmp_path / "root/usr/lib64", DRIVER, LOADER)
    assert find_driver(None) == DriverFiles(system / DRIVER, system / LOADER)
    fetched = intel_driver.INTEL_DRIVER.ensure(lambda it: folder_with(it / "lib", DRIVER, LOADER))
    assert find_driver(None).driver == fetched / "lib" / DRIVER
    build = folder_with(tmp_path / "build/bin", DRIVER)
    assert find_driver(build.parent) == DriverFiles(build / DRIVER, fetched / "lib" / LOADER)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--driver=intel", "--gpu=battlemage"], "unknown family; choose from bmg, lnl"),
        (["--gpu=pvc"], "needs --driver intel"),
        (["--driver=stub", "--head-driver-dir=."], "needs --driver intel"),
        (["--driver=intel", "--device=opencl:cpu"], "leave out --device opencl:cpu"),
        (["--driver=intel", "--driver-dir=absent"], f"absent holds no {DRIVER}"),
    ],
)
def test_a_wrong_choice_is_named(arguments, said):
    assert said in cli("gate", *arguments, status=2).stderr


@pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")
@pytest.mark.optional
def test_a_mirror_that_debian_has_not_signed_is_refused_and_leaves_nothing(tmp_path):
    suite = folder_with(tmp_path / "mirror/dists/forky")
    (suite / "Release").write_text("Suite: forky\nComponents: main\nArchitectures: amd64\n")
    (tmp_path / "keys.gpg").touch()
    arguments = ("--mirror", f"file:{tmp_path}/mirror", "--keyring", tmp_path / "keys.gpg")
    cache = {"SYCL_BENCH_CACHE": str(tmp_path / "cache")}
    done = cli("cache", "add", "intel-driver", *arguments, variables=cache, status=2)
    assert "is not signed" in done.stderr
    assert not (tmp_path / "cache/drivers/intel-driver").exists()


@pytest.mark.parametrize(("symbol", "works"), [("__isoc23_strtol", True), ("brand_new", False)])
def test_a_library_from_a_newer_glibc_loads_unless_it_needs_a_new_function(tmp_path, symbol, works):
    import ctypes

    from sycl_bench.runtime.glibc import for_older_glibc

    def build(name, source, *flags):
        command = ["g++", "-xc", "-", "-xnone", "-shared", "-fPIC", "-nostdlib", "-fno-builtin"]
        command += ["-o", name, *flags]
        subprocess.run(command, input=source, text=True, cwd=tmp_path, check=True)

    (tmp_path / "versions").write_text(f"GLIBC_2.2.5 {{ labs; }}; GLIBC_2.99 {{ {symbol}; }};")
    glibc = f"void labs() {{}} void {symbol}() {{}}"
    build("newer.so", glibc, "-Wl,-soname,libc.so.6,--version-script=versions")
    user = f"long labs(long), {symbol}(char *, char **, int);"
    build("user.so", f'{user} long parse() {{ return labs({symbol}("-42", 0, 10)); }}', "newer.so")
    with pytest.raises(OSError, match=r"GLIBC_2\.99"):
        ctypes.CDLL(str(tmp_path / "user.so"))
    library = (tmp_path / "user.so").read_bytes()
    if works:
        (tmp_path / "older.so").write_bytes(for_older_glibc(library, "user.so"))
        assert ctypes.CDLL(str(tmp_path / "older.so")).parse() == 42
    else:
        with pytest.raises(UsageError, match="needs brand_new"):
            for_older_glibc(library, "user.so")
