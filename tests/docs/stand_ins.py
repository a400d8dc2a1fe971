"""Every way in which `make check-docs` differs from a reader who pastes the commands."""

FILES = {
    r"(run|base|head)\.json": 'cp "$SAVED" "$1"',
    r"(base|head)/": 'mkdir "$1" && cp "$SAVED" "$1"',
    r"(runs|results|nightly)/?": 'cp -r "$DATA/misleading/history" "$1"',
    r"(main|branch)/build": 'mkdir -p "${1%/*}" && ln -s "$RUNTIME" "$1"',
    r"build/lib/libur_\w+\.so": 'mkdir -p "${1%/*}" && cp "$RUNTIME/lib/${1##*/}" "$1"',
    r"origin": 'git init --bare "$1"',
}
"""The reader's own files. Where a command reads one that the page has not made, the script makes
it as `$1` for that command alone. `$DATA` is tests/data, and `$RUNTIME` the installed runtime."""

SAVED = {
    r"SubmitKernel": "compute_benchmarks.csv",
    r"cpu_time": "other_tools/google-twins/base.json",
    r"--history": "misleading/history/p.json",
    r"": "released/timed.json",
}
"""`$SAVED` is the first of these results whose pattern is in the command."""

_PROJECT = r"""
if [ ! -d .git ]; then
  cp tools/programs/branch/heat.py solve.py
  mkdir benchmarks && echo 'def test_sum(benchmark): benchmark(sum, [1])' > benchmarks/test_sum.py
  echo 'ln -sfn "$(sycl-bench cache add 2026.0.0)" install' > build.sh && chmod +x build.sh
  git init -qb main && git add . && git commit -qm good && git tag v1.0
  sed -i 's/range(200)/range(210)/' solve.py && git commit -qam slow
fi
"""

REPLACED = {
    r"^.*(--base-ref|solve\.py|git bisect).*": lambda line: _PROJECT + line[0],
    r"--config gpu": r"\g<0> --driver stub",
    r"sycl-bench cache clear": r"SYCL_BENCH_CACHE=$PWD/cache \g<0>",
}
"""For a project in git, for hardware that may be missing, and to spare the real cache."""

SHORTENED = {
    r"sycl-bench (run|sweep)(?!.*--metric instructions)": r"\g<0> --processes=2 --rounds=2",
    r"sycl-bench gate(?=.*--(base|head)-)": r"\g<0> --budget=1 --min-pairs=1",
    r"sycl-bench tune": r"\g<0> --budget=10",
}
"""Fewer repeats of the same work. AS_WRITTEN=1 leaves these out."""

NOT_RUN = {
    r"^make ": "a make target is a check of its own",
    r"^\. \.venv/bin/activate": "this environment is active already",
}
