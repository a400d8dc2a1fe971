"""The trees of `gate --base-ref`: what they hold, when they are rebuilt, and what they spare."""

import os
import random
import shutil
import sys
from pathlib import Path

import pytest

from sycl_bench.live.trees.tree import Build, Tree, made
from sycl_bench.runtime.git import Repository
from tests.repositories import BENCH, QUICK, REPORT, ratio
from tests.support import COMMAND, comparisons, execute

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs glibc's loader")


def test_a_folder_that_became_a_link_loses_no_file(make):
    project = make({"src/a": "old", "src/b": "old"})
    (project.root / "src").rename(project.root / "moved")
    (project.root / "src").symlink_to(project.root / "moved")
    project.write({"moved/a": "uncommitted work"})
    before = project.state()
    for _ in range(2):
        project.gate(*QUICK, *BENCH)
        assert project.state() == before


def test_a_link_that_a_build_made_is_never_written_through(make, tmp_path):
    project, shared = make({"data/input": "sample"}), tmp_path / "shared"
    shared.mkdir()
    (shared / "input").write_text("the real data")
    prepare = f"--prepare=rm -rf data .git; ln -s {shared} data; ln -s {shared} .git"
    project.gate(*QUICK, prepare, *BENCH)
    project.write({"data/input": "edited"})
    project.gate(*QUICK, prepare, *BENCH)
    project.git("rm", "--force", "data/input")
    project.gate(*QUICK, prepare, *BENCH)
    assert {path.name: path.read_text() for path in shared.iterdir()} == {"input": "the real data"}


def everything_in(root, times=False):
    """Each file and link, without following any."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in (*folders, *files)):
            name, status = str(path.relative_to(root)), path.lstat()
            if path.is_symlink() or path.is_file():
                content = path.readlink() if path.is_symlink() else path.read_bytes()
                found[name] = (content, status.st_mode, times and status.st_mtime_ns)
    return found


def sources_in(root):
    """With links into the checkout and into a tree spelled alike."""
    return {
        name: (str(content).rpartition("my project")[2], mode)
        for name, (content, mode, _) in everything_in(root).items()
        if not name.startswith(".git/")
    }


def clear(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def edit_at_random(root, chance, link_targets):
    def place():
        path = root
        for part in chance.choices("abc", k=chance.randint(1, 3)):
            if path.is_symlink() or not path.is_dir():
                clear(path)
                path.mkdir()
            path /= part
        return path

    path, kind = place(), chance.choice(["write", "write", "link", "rename", "delete", "mode"])
    if kind == "mode":
        if path.is_file() and not path.is_symlink():
            path.chmod(path.stat().st_mode ^ 0o111)
    elif kind == "rename":
        if os.path.lexists(path):
            moved = path.rename(root / "moving")
            clear(target := place())
            moved.rename(target)
    else:
        clear(path)
        if kind == "write":
            path.write_text(str(chance.randrange(10)))
        elif kind == "link":
            path.symlink_to(chance.choice(link_targets))


@pytest.mark.parametrize("seed", range(6))
def test_random_edits_harm_nothing_and_reach_heads_tree(make, tmp_path, monkeypatch, seed):
    project, chance = make({"a/a": "1", "a/b/c": "2", "b": "3"}), random.Random(seed)
    outside = tmp_path / "outside"
    for name in ("a/a", "a/b", "b/c/a", "c", "index", "objects/info/alternates"):
        (outside / name).parent.mkdir(parents=True, exist_ok=True)
        (outside / name).write_text("shared")
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("SYCL_BENCH_CACHE", project.variables["SYCL_BENCH_CACHE"])
    repository, targets = (
        Repository(project.root),
        [outside, outside / "c", project.root / "a", "."],
    )
    prepare = f"rm -rf c; ln -s '{outside}' c" if seed % 2 else None
    build, commit, committed = Build(prepare, None, 60), "HEAD", sources_in(project.root)
    for _ in range(10):
        for _ in range(3):
            edit_at_random(project.root, chance, targets)
        if chance.random() < 0.25:
            project.commit({})
            committed = sources_in(project.root)
        before = everything_in(project.root, times=True), everything_in(outside, times=True)
        base = Tree("base", repository, repository.find(commit), build)
        with made(base, Tree("head", repository, None, build), print) as trees:
            for tree, wanted in zip(
                (trees.base, trees.head), (committed, sources_in(project.root)), strict=True
            ):
                found = sources_in(tree.root)
                if prepare:
                    assert found.pop("c")[0] == str(outside)
                    wanted = {name: v for name, v in wanted.items() if name.split("/")[0] != "c"}
                assert found == wanted
                for _ in range(3):  # what a command may leave
                    edit_at_random(tree.root, chance, targets)
                if chance.random() < 0.3:
                    clear(path := tree.root / chance.choice([".git", ".git/objects"]))
                    path.symlink_to(chance.choice([outside, project.root / ".git"]))
        assert (everything_in(project.root, True), everything_in(outside, True)) == before


def test_a_command_that_rewrites_a_tracked_file_does_not_reach_the_next_gate(make):
    project = make()
    project.write({"cost": "200"})
    project.gate(*QUICK, "--", "sh", "-c", "echo 1 > cost", status=None)
    assert ratio(project.gate(*QUICK, *BENCH, status=1)) == 2


@pytest.mark.parametrize("prepare", ["true", "test -e tuned || touch tuned"])
def test_neither_side_keeps_what_an_earlier_gates_command_left(make, tmp_path, prepare):
    log = tmp_path / "cold"
    project = make({"bench.sh": REPORT % f"test -s tuned || pwd | tee tuned >> {log}; cat cost"})
    for gates in (1, 2):
        project.gate(*QUICK, f"--prepare={prepare}", *BENCH)
        assert len(log.read_text().splitlines()) == 2 * gates


def test_a_deleted_source_leaves_no_product(make):
    project = make({"fast.in": "10", "bench.sh": REPORT % "cat fast || cat cost"})
    words = (*QUICK, "--prepare=test ! -e fast.in || cp fast.in fast", *BENCH)
    assert ratio(project.gate(*words)) == 1
    (project.root / "fast.in").unlink()
    assert ratio(project.gate(*words, status=1)) == 10


def test_a_committed_generated_file_is_remade_whenever_make_in_the_checkout_would(make):
    project = make({"Makefile": "cost: a.in\n\tcp a.in cost\n", "a.in": "100"})
    words = (*QUICK, "--prepare=make", *BENCH)
    assert ratio(project.gate(*words)) == 1
    project.write({"cost": "101", "a.in": "500"})
    os.utime(project.root / "cost", (1e9, 1e9))
    for _ in range(2):
        assert ratio(project.gate(*words, status=1)) == 5
    project.commit({})  # Both sides now have the stale file.
    assert ratio(project.gate(*words)) == 1


MAKEFILE = "built: part.c\n\techo $$(($(FACTOR) * $$(cat part.c part.h))) > built; pwd >> %s\n"


@pytest.fixture
def built(make, tmp_path):
    """A project whose Makefile does not know all that its product depends on, and its builds."""
    log = tmp_path / "builds"
    files = {
        "Makefile": "include flags\nFACTOR ?= $(USUAL)\n" + MAKEFILE % log,
        "flags": "USUAL = 1",
        "part.c": "100",
        "part.h": "+ 0",
    }
    project = make({**files, "bench.sh": REPORT % "cat built"})
    project.gate(*QUICK, "--prepare=make", *BENCH)
    return project, lambda: len(log.read_text().splitlines()) - 2


def test_what_the_build_does_not_need_costs_no_rebuild(built):
    project, builds = built
    project.write({"notes": "new"})
    project.gate(*QUICK, "--prepare=make", "--head-env=MODE=1", "--base-env=MODE=2", *BENCH)
    assert builds() == 0


def test_a_build_survives_a_compile_error_and_a_ci_cache(built, tmp_path):
    project, builds = built
    project.write({"part.c": "("})
    project.gate("--prepare=make", *BENCH, status=2)
    project.write({"part.c": "300"})
    os.utime(project.root / "part.c", (1e9, 1e9))  # as if it was moved into place
    assert ratio(project.gate(*QUICK, "--prepare=make", *BENCH, status=1)) == 3
    execute(["sh", "-c", "tar --posix -cf c.tar c && rm -r c && tar -xf c.tar"], cwd=tmp_path)
    assert ratio(project.gate(*QUICK, "--prepare=make", *BENCH, status=1)) == 3
    assert builds() == 1


@pytest.mark.parametrize("change", ["variable", "part.h", "flags", "Makefile"])
def test_a_change_that_make_would_miss_is_built_afresh(built, change):
    project, builds = built
    makefile = (project.root / "Makefile").read_text().replace("$(USUAL)", "2")
    edits = {"part.h": "+ 100", "flags": "USUAL = 2", "Makefile": makefile}
    project.write({name: text for name, text in edits.items() if name == change})
    option = ["--head-env=FACTOR=2"] * (change == "variable")
    assert ratio(project.gate(*QUICK, "--prepare=make", *option, *BENCH, status=1)) == 2
    assert builds() == 1


@pytest.mark.parametrize(("flags", "is_clean"), [("-MMD", False), ("", True)])
def test_an_included_file_is_built_upon_only_if_the_build_tracks_it(make, flags, is_clean):
    main = '#include "cost.any"\nint printf(); int main() { printf("%d", COST); }'
    rules = f"-include *.d\nmain: main.c\n\tgcc -w {flags} -o main main.c\n"
    files = {"main.c": main, "cost.any": "#define COST 100", "Makefile": rules, "other.d": ""}
    project = make({**files, "bench.sh": REPORT % "./main"})
    project.gate(*QUICK, "--prepare=make main", *BENCH)
    project.write({"cost.any": "#define COST 200"})
    done = project.gate(*QUICK, "--prepare=make main", *BENCH, status=1)
    assert ratio(done) == 2 and ("afresh" in done.stderr) == is_clean


def test_a_relative_link_out_of_the_checkout_leads_to_the_same_place(make, tmp_path):
    project = make({"bench.sh": REPORT % "cat data"})
    (tmp_path / "shared").write_text("7")
    (project.root / "data").symlink_to("../shared")
    project.commit({})
    assert comparisons(project.gate(*QUICK, *BENCH))["work"]["base"] == 7


def test_one_commit_with_two_settings_gets_two_builds(built):
    words = (*QUICK, "--prepare=make", "--head-ref=main", "--head-env=FACTOR=2", *BENCH)
    assert ratio(built[0].gate(*words, status=1)) == 2


def test_a_tracked_folder_is_on_both_sides_whatever_its_name(make):
    files = {"site-packages/a": "", "env/pyvenv.cfg": "", "__pycache__/b": ""}
    project = make({**files, "bench.sh": REPORT % "find . -type f -not -path './.git/*' | wc -l"})
    project.write({"new/pyvenv.cfg": "", "new/lib/c": "", "other/__pycache__/d": ""})
    row = comparisons(project.gate(*QUICK, *BENCH))["work"]
    assert row["base"] == row["head"] == 5


def test_a_sparse_partial_clone_stays_sparse_and_fetches_only_its_cone(make, tmp_path):
    project = make({"a/old": "1", "b/large": "2", "bench.sh": REPORT % "cat */* | wc -c"})
    large = project.git("rev-parse", "HEAD:b/large")
    project.git("rm", "a/old")
    project.commit({"a/new": "34"})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git(
        "clone", "--sparse", "--filter=blob:none", project.root.as_uri(), tmp_path / "clone"
    )
    project.root = tmp_path / "clone"
    project.git("sparse-checkout", "set", "a")
    before = project.state()
    is_clean = "--prepare=git diff --quiet HEAD"
    assert ratio(project.gate(*QUICK, is_clean, *BENCH, base="main~", status=1)) == 2
    assert project.state() == before
    (export,) = tmp_path.glob("c/trees/*/.commit")
    execute(["git", "cat-file", "-e", large], cwd=export, status=1)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
@pytest.mark.parametrize("pulled", ["", "a.bin", "*.bin"])
def test_an_lfs_file_is_a_pointer_on_both_sides_or_on_neither(make, tmp_path, pulled):
    project = make({"bench.sh": REPORT % "cat *.bin | wc -c"})
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.bin")
    project.commit({"a.bin": "a" * 10000, "b.bin": "b" * 20000})
    project.commit({"a.bin": "c" * 10000})
    project.git("clone", project.root, tmp_path / "clone")
    project.root = tmp_path / "clone"
    project.git("lfs", "install", "--local", *["--skip-smudge"] * bool(pulled))
    if pulled:
        project.git("lfs", "pull", f"--include={pulled}")
    size, before = sum(p.stat().st_size for p in project.root.glob("*.bin")), project.state()
    row = comparisons(project.gate(*QUICK, *BENCH, base="main~"))["work"]
    assert row["base"] == row["head"] == size
    assert project.state() == before


def test_data_that_is_mounted_inside_a_tree_is_not_cleared(make, tmp_path):
    project, shared = make(), tmp_path / "shared"
    shared.mkdir()
    (shared / "input").write_text("the real data")
    project.gate(*QUICK, *BENCH)
    (point := next(tmp_path.glob("c/trees/*-working-*/my project")) / "data").mkdir()
    mounted = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount --bind "$0" "$1" && shift && "$@"',
        shared,
        point,
    ]
    if execute([*mounted, "true"], status=None).returncode:
        pytest.skip("needs a mount namespace")
    for words in (("gate", "--base-ref=main", *BENCH), ("cache", "clear")):
        done = execute([*mounted, *COMMAND, *words], project.variables, 2, project.root)
        assert "unmount it" in done.stderr
    assert (shared / "input").exists()
