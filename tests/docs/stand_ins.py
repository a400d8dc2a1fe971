"""Every way in which `make check-docs` differs from a reader who pastes the commands."""

FILES = {
    r"(run|base|head)\.json": 'cp "$SAVED" "$1"',
    r"(base|head)/": 'mkdir "$1" && cp "$SAVED" "$1"',
    r"(runs|results|nightly)/?": 'cp -r "$DATA/misleading/history" "$1"',
    r"(main|branch)/build": 'mkdir -p "${1%/*}" && ln -s "$RUNTIME" "$1"',
    r"origin": 'git init --bare "$1"',
}
"""The reader's own files. Where a command reads one that the page has not made, the script makes
it as `$1` for that command alone. `$DATA` is tests/data, and `$RUNTIME` the installed runtime."""

SAVED = {
    r"SubmitKernel": "compute_benchmarks.csv",
    r"cpu_time": "other_tools/google-twins/base.json",
    r"": "released/timed.json",
}
"""`$SAVED` is the first of these results whose pattern is in the command."""

_BISECTED = """
ln -s "$(sycl-bench cache add 2026.1.2)" good && git init -q runtime && cd runtime
for step in 2026.1.2 2026.1.2 unbuildable 2026.1.2 2026.2.0 2026.2.0; do
  echo "runtime=\\$(sycl-bench cache add $step) && ln -sfn \\$runtime install" > build-runtime.sh
  chmod +x build-runtime.sh && git add build-runtime.sh && git commit -q --allow-empty -m $step
done
first_bad=$(git rev-parse HEAD~1) && git bisect start HEAD HEAD~5
"""
_FOUND = """
test "$(git rev-parse bisect/bad)" = "$first_bad"
cd ..
"""

REPLACED = {
    r"^git bisect run.*": lambda line: _BISECTED + line[0] + _FOUND,
    r"--config gpu": r"\g<0> --driver stub",
    r"sycl-bench cache clear": r"SYCL_BENCH_CACHE=$PWD/cache \g<0>",
}
"""For a runtime's checkout, for hardware that may be missing, and to spare the real cache."""

SHORTENED = {
    r"sycl-bench (run|sweep)(?!.*--metric instructions)": r"\g<0> --processes=2 --rounds=2",
    r"sycl-bench gate(?=.*--(base|head)-)": r"\g<0> --budget=1",
    r"sycl-bench tune": r"\g<0> --budget=10",
}
"""Fewer repeats of the same work. AS_WRITTEN=1 leaves these out."""

NOT_RUN = {
    r"^make ": "a make target is a check of its own",
    r"^\. \.venv/bin/activate": "this environment is active already",
}
