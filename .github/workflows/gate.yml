name: Submission cost

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  instructions:
    # The baseline was counted with valgrind 3.19, which this image has.
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - name: Install
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends valgrind
          make setup
      - name: Count instructions
        env:
          SYCL_BENCH_COMMIT: ${{ github.sha }}
        # A case that fails exits 1 but is saved, and the gate reports it.
        run: .venv/bin/sycl-bench run --metric instructions -o head.json || test -s head.json
      - name: Gate against the baseline
        run: .venv/bin/sycl-bench gate configs/baseline.json head.json --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: instructions
          path: head.json
