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
      - uses: actions/checkout@v7
      - name: Install valgrind
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends valgrind
      - name: Count instructions
        uses: ./
        env:
          SYCL_BENCH_COMMIT: ${{ github.sha }}
        with:
          mode: run
          args: --metric instructions
          head: head.json
      # A case that fails is saved too, and the gate reports it.
      - name: Gate against the baseline
        if: ${{ !cancelled() && hashFiles('head.json') }}
        uses: ./
        with:
          mode: saved
          base: configs/baseline.json
          head: head.json
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: instructions
          path: head.json
