"""Under `--base-ref`, each side runs its own code, or the gate says why it cannot."""

import json
import sys
from pathlib import Path

import pytest

from tests.repositories import BENCH, QUICK, REPORT, ratio
from tests.support import comparisons, execute

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs glibc's loader")

IMPORTING = {
    "src/solver/__init__.py": "COST = 100\n",
    "bench.sh": REPORT % '$PYTHON -c "import solver; print(solver.COST)"',
}


def environment_in(project):
    """A virtual environment inside the checkout that git does not ignore, and its packages."""
    folder = project.root / "env"
    execute([sys.executable, "-m", "venv", "--without-pip", folder])
    project.variables["PYTHON"] = "python"
    project.variables["PATH"] = f"{folder}/bin:/usr/bin:/bin"
    return next(folder.glob("lib/*/site-packages"))


FINDER = """
import sys, importlib.util
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "solver":
            return importlib.util.spec_from_file_location(name, %r)
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("by", ["path file", "finder", "PYTHONPATH"])
def test_an_editable_install_gives_each_side_its_own_code(make, by):
    project = make(IMPORTING)
    packages, source = environment_in(project), project.root / "src"
    if by == "path file":
        (packages / "solver.pth").write_text(str(source))
    elif by == "finder":
        (packages / "sitecustomize.py").write_text(FINDER % str(source / "solver/__init__.py"))
    else:
        project.variables["PYTHONPATH"] = f"{source}:{Path(__file__).parents[2]}"
    project.write({"src/solver/__init__.py": "COST = 200\n"})
    assert ratio(project.gate(*QUICK, *BENCH, status=1)) == 2


def test_python_code_that_the_sides_would_share_is_refused(make):
    project = make(IMPORTING)
    packages = environment_in(project)
    (packages / "solver").mkdir()
    (packages / "solver/__init__.py").write_text("COST = 1")
    assert "the installed copy" in project.gate(*BENCH, status=2).stderr
    isolated = project.gate(*BENCH, status=2, variables={"PYTHON": "python -I"})
    assert "ran Python with -I" in isolated.stderr


def test_a_library_from_the_checkout_is_refused_until_each_side_builds_its_own(make, tmp_path):
    project = make({".gitignore": "*.so", "cost.c": "int cost(void) { return 100; }"})
    project.commit({"bench.sh": REPORT % (tmp_path / "main")})
    project.write({"cost.c": "int cost(void) { return 200; }"})
    build = "gcc -shared -o libcost.so cost.c"
    (tmp_path / "main.c").write_text('int cost(), printf(); int main() { printf("%d", cost()); }')
    execute(["sh", "-c", f"{build} && gcc -w -o ../main ../main.c -L. -lcost"], cwd=project.root)
    (project.root / "lib").mkdir()
    (project.root / "libcost.so").rename(project.root / "lib/libcost.so")
    project.variables["LD_LIBRARY_PATH"] = str(project.root / "lib")
    refused = project.gate(*BENCH, status=2).stderr
    assert f"base loaded {project.root}/lib/libcost.so" in refused
    prepare = f"--prepare={build} && mkdir -p lib && mv libcost.so lib"
    assert ratio(project.gate(*QUICK, prepare, *BENCH, status=1)) == 2


def importing(module):
    return {"bench.sh": REPORT % f'$PYTHON -c "import {module}; print({module}.COST)"'}


def install(packages, files, name=None, source=None):
    """As pip would leave them. Without a name, there is no record of them."""
    if name:
        info = f"{name}-1.dist-info"
        files = {**files, f"{info}/METADATA": f"Name: {name}\nVersion: 1\n"}
        if source:
            origin = {"url": source.as_uri(), "dir_info": {}}
            files[f"{info}/direct_url.json"] = json.dumps(origin)
        files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in files)
    for file, text in files.items():
        (packages / file).parent.mkdir(parents=True, exist_ok=True)
        (packages / file).write_text(text)


@pytest.mark.parametrize(
    ("module", "source", "installed"),
    [
        ("solver", "solver-py/src/solver/__init__.py", "solver/__init__.py"),
        ("solver", "tools/solver.py", "solver.py"),
        ("acme.solver", "code/acme/solver.py", "acme/solver.py"),
    ],
)
def test_an_installed_copy_is_refused_in_any_layout(make, module, source, installed):
    project = make({source: "COST = 100", **importing(module)})
    install(environment_in(project), {installed: "COST = 100"})
    project.write({source: "COST = 200"})
    refused = project.gate(*BENCH, status=2).stderr
    assert f"not its own {source}" in refused and "--install" in refused


@pytest.mark.parametrize("known_by", ["name", "folder"])
def test_a_file_that_only_the_installer_ties_to_the_project_is_refused(make, known_by):
    name = "My_Solver" if known_by == "name" else "other"
    project = make({"pyproject.toml": f'[project]\nname = "{name}"', **importing("generated")})
    source = project.root if known_by == "folder" else None
    install(environment_in(project), {"generated.py": "COST = 1"}, "my_solver", source)
    assert "its own build of my-solver" in project.gate(*BENCH, status=2).stderr


def test_another_project_is_shared_although_the_tree_has_a_package_of_its_name(make):
    project = make({"vendor/six/__init__.py": "COST = 1", **importing("six")})
    install(environment_in(project), {"six/__init__.py": "COST = 1"}, "six")
    project.write({"README": "new"})
    assert "Of 1 changed file, the sides ran none." in project.gate(*QUICK, *BENCH).stdout


@pytest.mark.parametrize("runner", ["sh", "$PYTHON", "$PYTHON -m runpy"])
def test_a_script_that_a_wrapper_reaches_in_the_checkout_is_refused(make, runner):
    script = "echo %d" if runner == "sh" else "print(%d)"
    project = make({"work": script % 100})
    environment_in(project)
    if "runpy" in runner:
        runner = "$PYTHON -c 'import runpy, sys; runpy.run_path(sys.argv[1])'"
    project.commit({".gitignore": "env", "bench.sh": REPORT % f"{runner} '{project.root}/work'"})
    project.write({"work": script % 200})
    assert f"{project.root}/work" in project.gate(*QUICK, *BENCH, status=2).stderr


def test_a_new_script_can_be_shared_by_its_absolute_path(make):
    project = make()
    project.write({"cost": "200", "new.sh": REPORT % "cat cost", "notes": ""})
    done = project.gate(*QUICK, "--", project.root / "new.sh", "{output}", status=1)
    assert ratio(done) == 2
    assert "Of 3 changed files, the sides ran cost, new.sh." in done.stdout


def test_a_program_on_path_is_refused_if_the_side_built_one_of_its_name(make, tmp_path):
    source = 'int printf(); int main() { printf("%d", COST); }'
    project = make({"main.c": source.replace("COST", "100"), "bench.sh": REPORT % "solver"})
    execute(["gcc", "-w", "-O1", "-o", tmp_path / "solver", project.root / "main.c"])
    project.write({"main.c": source.replace("COST", "200")})
    words = (*QUICK, "--prepare=gcc -w -o solver main.c", *BENCH)
    refused = project.gate(*words, status=2, variables={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert "not the solver that it built" in refused.stderr
    done = project.gate(*words, status=1, variables={"PATH": ".:/usr/bin:/bin"})
    assert "ran main.c, as far as their own builds hold it" in done.stdout


BACKEND = """
import os, subprocess, zipfile
def build_wheel(folder, *_):
    if not os.path.exists("core.so"):  # as stale as a build folder can be
        subprocess.check_call(["gcc", "-shared", "-o", "core.so", "solver/core.c"])
    with zipfile.ZipFile(f"{folder}/solver-1-py3-none-any.whl", "w") as wheel:
        wheel.write("solver/__init__.py")
        wheel.write("core.so", "solver/core.so")
        info = "solver-1.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: solver\\nVersion: 1")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")
    return "solver-1-py3-none-any.whl"
"""
WITH_FALLBACK = {
    "pyproject.toml": '[build-system]\nrequires=[]\nbuild-backend="backend"\nbackend-path=["."]',
    "backend.py": BACKEND,
    "solver/core.c": "int cost(void) { return 100; }",
    "solver/__init__.py": """
import ctypes, os
os.system("git describe --always --dirty > /dev/null")
try:
    COST = ctypes.CDLL(os.path.dirname(__file__) + "/core.so").cost()
except OSError:
    COST = 1000
""",
    **importing("solver"),
}


def test_a_change_to_an_extension_needs_a_build_and_install_makes_it(make):
    project = make(WITH_FALLBACK)
    install(environment_in(project), {"solver/__init__.py": "COST = 1"}, "solver", project.root)
    project.write({"solver/core.c": "int cost(void) { return 200; }"})
    before = project.state()
    refused = project.gate(*BENCH, status=2).stderr
    assert "solver/core.c changed" in refused and "add --install" in refused
    assert ratio(project.gate(*QUICK, "--install", *BENCH, status=1)) == 2
    again = project.gate(*QUICK, "--install", *BENCH, status=1)
    assert ratio(again) == 2 and "pip builds" not in again.stderr
    assert project.state() == before
    project.write({"solver/core.c": "int cost(void) { return 300; }"})
    assert ratio(project.gate(*QUICK, "--install", *BENCH, status=1)) == 3


def test_an_extensions_source_beside_its_package_needs_a_build_and_a_fixture_does_not(make):
    setup = "setup(ext_modules=[Extension('solver._core', ['csrc/core.c'])])"
    files = {"setup.py": setup, "csrc/core.c": "", "solver/tests/sample.c": ""}
    project = make({**files, "solver/__init__.py": "COST = 1", **importing("solver")})
    environment_in(project)
    project.write({"solver/tests/sample.c": "edited"})
    project.gate(*QUICK, *BENCH)
    project.write({"csrc/core.c": "edited"})
    assert "csrc/core.c changed" in project.gate(*BENCH, status=2).stderr


def test_a_changed_test_folder_may_have_the_name_of_another_project(make):
    project = make({"tests/six/__init__.py": "", **importing("six")})
    install(environment_in(project), {"six/__init__.py": "COST = 1"}, "six")
    project.write({"tests/six/test_new.py": ""})
    project.gate(*QUICK, *BENCH)


def test_install_builds_each_changed_project_whose_extension_then_serves_any_import(make):
    by_path = (
        "import importlib.util as u, sys; s = u.spec_from_file_location('solver', "
        "'lib/solver/__init__.py'); sys.modules['solver'] = u.module_from_spec(s); "
        "print(u.find_spec('solver.core').origin.count('.sycl-bench-install'))"
    )
    files = {f"lib/{name}": text for name, text in WITH_FALLBACK.items()}
    backend = BACKEND.replace("solver-1", "main-1").replace("Name: solver", "Name: main")
    root = {name.replace("solver/", "main/"): text for name, text in WITH_FALLBACK.items()}
    root["backend.py"] = backend.replace("solver/", "main/")
    project = make({**files, **root, "bench.sh": REPORT % f'$PYTHON -c "{by_path}"'})
    environment_in(project)
    project.write({"lib/README": "changed"})
    assert comparisons(project.gate(*QUICK, "--install", *BENCH))["work"]["head"] == 1


STATIC = "gcc -w -static -o main main.c"


@pytest.fixture
def compiled(make):
    source = 'int printf(); int main() { printf("%d", COST); }'
    project = make({".gitignore": "main", "main.c": source.replace("COST", "100")})
    project.write({"main.c": source.replace("COST", "200")})
    return project


def test_a_static_program_from_the_checkout_is_refused(compiled):
    execute(STATIC.split(), cwd=compiled.root)
    program = compiled.root / "main"
    assert "not its own main" in compiled.gate("--", program, status=2).stderr
    wrapper = compiled.root.parent / "wrapper.sh"
    wrapper.write_text(REPORT % f"'{program}'")
    done = compiled.gate(*QUICK, f"--prepare={STATIC}", "--", "sh", wrapper, "{output}", status=2)
    assert f"every run read {program}" in done.stderr


def test_a_program_that_both_builds_write_to_one_place_is_refused(compiled, tmp_path):
    prepare = f"--prepare=gcc -w -o {tmp_path}/shared main.c"
    refused = compiled.gate(prepare, "--", tmp_path / "shared", status=2).stderr
    assert "which head's --prepare wrote" in refused
