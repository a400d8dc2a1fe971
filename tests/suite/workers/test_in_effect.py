"""A side that does not run what it was told to must not be compared with base."""

import json
import shutil
import subprocess

import pytest

from sycl_bench.runtime.find import default_runtime
from tests.support import ONE_PAIR, cli
from tools import plants

pytestmark = pytest.mark.device
ONE_LOOK = (*ONE_PAIR, "--rounds=1", "--budget=0.01")


def refusal(*variables, cwd=None):
    settings = (f"--head-env={each}" for each in variables)
    return cli("gate", *ONE_LOOK, *settings, status=2, cwd=cwd).stderr


def notes(*arguments, **options):
    done = cli("gate", *ONE_LOOK, "--format=json", *arguments, status=3, **options)
    return " ".join(json.loads(done.stdout)["notes"])


def library(path, code):
    command = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", path]
    subprocess.run(command, input=code, text=True, check=True)
    return path


@pytest.mark.parametrize(
    ("variable", "said"),
    [
        ("LD_PRELOAD=/absent/libfast.so", "in LD_PRELOAD did not load: there is no such file"),
        ("LD_PRELOAD=libabsent.so", "libabsent.so in LD_PRELOAD did not load"),
        ("OPENCL_LAYERS=/absent/layer.so", "in OPENCL_LAYERS did not load"),
        ("OCL_ICD_FILENAMES=/absent/libintelocl.so", "in OCL_ICD_FILENAMES did not load"),
        ("LD_LIBRARY_PATH=/absent", "there is no such folder"),
        ("LD_LIBRARY_PATH=.", "no library was loaded from it"),
        ("CXX=absent++", "cannot run absent++"),
        ("SYCL_BENCH_FLAGS=events=on", "cannot be set for one side"),
    ],
)
def test_what_a_side_names_and_does_not_get_is_refused(tmp_path, variable, said):
    assert said in refusal(variable, cwd=tmp_path)


def test_a_layer_that_the_loader_skips_is_refused(tmp_path):
    code = 'extern "C" { int clGetLayerInfo() { return 0; } int clInitLayer() { return 0; } }'
    assert "clInitLayerWithProperties" in refusal(
        f"OPENCL_LAYERS={library(tmp_path / 'l.so', code)}"
    )


@pytest.mark.parametrize(
    ("name", "said"),
    [("libur_loader.so.0", "does not load libur_loader"), ("libumf.so.1", "does not load libumf")],
)
def test_a_part_of_the_runtime_on_the_search_path_is_refused(tmp_path, name, said):
    shutil.copy(default_runtime().lib / name, tmp_path)
    assert said in refusal(f"LD_LIBRARY_PATH={tmp_path}")


def test_a_library_that_the_runtimes_own_copy_shadows_is_refused(tmp_path):
    library(tmp_path / "libOpenCL.so.1", "int mine;")
    assert "its libOpenCL is shadowed by" in refusal(f"LD_LIBRARY_PATH={tmp_path}")


def test_a_preload_that_loads_from_a_sides_folder_is_accepted_and_recorded(tmp_path):
    library(tmp_path / "libmine.so", "int mine;")
    side = ("--head-env=LD_PRELOAD=libmine.so", f"--head-env=LD_LIBRARY_PATH={tmp_path}")
    assert "identical" not in notes(*side, "-o", tmp_path / "head.json")
    libraries = json.loads((tmp_path / "head.json").read_text())["sycl_bench"]["libraries"]
    assert str(tmp_path / "libmine.so") in [each["path"] for each in libraries]


def test_identical_sides_are_called_so():
    assert "The sides are identical" in notes()
    assert "They differ only in UNREAD" in notes("--head-env=UNREAD=1")
    assert "identical" not in notes(*plants.as_head_env(plants.in_finalize(1)))


def test_cxx_builds_its_own_side(tmp_path):
    wrapper = tmp_path / "other++"
    wrapper.write_text('#!/bin/sh\n[ "$1" = --version ] && echo "other 1.0" || exit 9\n')
    wrapper.chmod(0o755)
    assert f"{wrapper} could not build" in refusal(f"CXX={wrapper}")
