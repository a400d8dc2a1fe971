"""Finding and fetching Intel's GPU driver. Nothing here needs the driver or a network."""

import hashlib
import shutil
import subprocess
import sys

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


OLD, NEW = "26.1.100.3-1", "26.2.200.1-2"


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """A signed snapshot with two drivers, whose Release file has expired."""
    if not all(map(shutil.which, ("apt-get", "gpg"))):
        pytest.skip("needs apt and gpg")
    root = tmp_path_factory.mktemp("mirror")

    def call(*command):
        return subprocess.run(command, cwd=root, check=True, capture_output=True).stdout

    index = ""
    drivers = [("libze-intel-gpu1", version) for version in (OLD, NEW)]
    for name, version in [*drivers, *((name, "1") for name in intel_driver._DEPENDENCIES)]:
        tree = root / f"{name}_{version}"
        control = f"Package: {name}\nVersion: {version}\nArchitecture: amd64\nDescription: x\n"
        (folder_with(tree / "DEBIAN") / "control").write_text(control)
        if (name, version) in drivers:
            lib = folder_with(tree / "usr/lib/x86_64-linux-gnu")
            library = lib / f"{DRIVER}.15.{version.split('.')[2]}"
            call("g++", "-xc", "/dev/null", "-shared", "-nostdlib", "-o", library)
            for link in (DRIVER, LOADER):
                (lib / link).symlink_to(library.name)
        call("dpkg-deb", "--build", tree)
        package = (root / f"{tree.name}.deb").read_bytes()
        index += f"{control}Filename: {tree.name}.deb\nSize: {len(package)}\n"
        index += f"SHA256: {hashlib.sha256(package).hexdigest()}\n\n"
    (folder_with(root / "dists/forky/main/binary-amd64") / "Packages").write_text(index)
    (root / "dists/forky/Release").write_text(
        "Suite: forky\nComponents: main\nArchitectures: amd64\n"
        "Date: Wed, 01 Jan 2020 00:00:00 UTC\nValid-Until: Wed, 08 Jan 2020 00:00:00 UTC\n"
        f"SHA256:\n {hashlib.sha256(index.encode()).hexdigest()} {len(index)} "
        "main/binary-amd64/Packages\n"
    )
    (root / "gpg").mkdir(mode=0o700)
    gpg = ("gpg", "--homedir=gpg", "--batch", "--passphrase=")
    try:
        call(*gpg, "--quick-generate-key", "mirror", "ed25519", "sign")
        call(*gpg, "--output=dists/forky/InRelease", "--clearsign", "dists/forky/Release")
        call(*gpg, "--output=keys.gpg", "--export")
    finally:
        call("gpgconf", "--homedir=gpg", "--kill", "gpg-agent")
    (root / "apt.conf").write_text('Dir::Etc::parts "/dev/null";')  # Images may turn off expiry.
    return root


@pytest.fixture
def add(mirror, tmp_path, monkeypatch):
    variables = {"SYCL_BENCH_CACHE": str(tmp_path), "APT_CONFIG": str(mirror / "apt.conf")}
    monkeypatch.setenv("SYCL_BENCH_CACHE", str(tmp_path))

    def add(suffix, status=0, url=f"file:{mirror}"):
        arguments = (f"intel-driver{suffix}", "--mirror", url, "--keyring", mirror / "keys.gpg")
        return cli("cache", "add", *arguments, variables=variables, status=status).stderr

    return add


def build_in_use():
    """Asked in another process, since one that finds the driver holds it until it ends."""
    code = f"from {intel_driver.__name__} import *; print(find_driver(None).driver.resolve())"
    return int(subprocess.check_output([sys.executable, "-c", code]).rpartition(b".")[2])


@pytest.mark.optional
def test_a_named_version_replaces_the_cached_one_and_then_stays(add):
    assert f"1.15.200 (Debian's {NEW})" in add(f"={NEW}")
    assert build_in_use() == 200
    assert f"1.15.100 (Debian's {OLD})" in add("=1.15.100")
    for cached in ("", "=26.1.100.3", f"={OLD}", "=1.15.100"):
        assert OLD in add(cached, url="file:/absent")
    assert build_in_use() == 100


@pytest.mark.optional
def test_a_fetch_that_fails_keeps_the_cached_driver(add, tmp_path):
    add(f"={OLD}")
    before = set(tmp_path.rglob("*"))
    said = add("=26.2.20", status=2)
    assert f"it has {NEW}, {OLD}" in said and "Debian snapshot" in said
    add(f"={NEW}", status=2, url="file:/absent")
    assert "give a version" in add("=", status=2)
    find_driver(None)
    assert "another process is using" in add(f"={NEW}", status=2)
    assert build_in_use() == 100 and set(tmp_path.rglob("*")) == before


@pytest.mark.optional
def test_an_expired_mirror_is_refused_unless_a_version_is_named(add):
    assert "expired" in add("", status=2)


def test_too_old_a_glibc_is_refused_before_the_download(tmp_path, monkeypatch):
    monkeypatch.setenv("SYCL_BENCH_CACHE", str(tmp_path))
    monkeypatch.setattr("platform.libc_ver", lambda: ("glibc", "2.31"))
    with pytest.raises(UsageError, match=r"needs glibc 2\.34.*has 2\.31"):
        intel_driver.fetch_driver("file:/absent", tmp_path / "absent.gpg")


@pytest.mark.parametrize("symbol", ["__isoc23_strtol", "arc4random", "brand_new"])
def test_a_library_from_a_newer_glibc_loads_unless_it_needs_a_new_function(tmp_path, symbol):
    import ctypes
    from unittest import mock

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
    if symbol == "arc4random":
        with mock.patch("ctypes.CDLL", return_value=mock.Mock(spec=["random"])):  # glibc 2.35
            (tmp_path / "older.so").write_bytes(for_older_glibc(library, "user.so"))
        older, libc = ctypes.CDLL(str(tmp_path / "older.so")), ctypes.CDLL(None)
        libc.srandom(1)
        expected = libc.random()
        libc.srandom(1)
        assert older.parse() == expected
    elif symbol == "__isoc23_strtol":
        (tmp_path / "older.so").write_bytes(for_older_glibc(library, "user.so"))
        assert ctypes.CDLL(str(tmp_path / "older.so")).parse() == 42
    else:
        with pytest.raises(UsageError, match="needs brand_new"):
            for_older_glibc(library, "user.so")
