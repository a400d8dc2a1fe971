PYTHON ?= python3
ICPX ?= icpx
BIN := .venv/bin
KERNELS := sycl_bench/suite/native/kernels
CXX_SOURCES = $(shell find sycl_bench tests tools examples -name '*.cpp' -o -name '*.hpp')

.PHONY: bench setup test test-browser lint gate baseline kernels chart calibrate numba-dpex FORCE
.PHONY: test-slow test-driver intel-driver check-stub check-docs

bench: setup
	$(BIN)/sycl-bench run

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	  "sycl-bench needs Python 3.11 or newer: try make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode \
	  --constraint constraints.txt --editable '.[dev,dpnp]' \
	  || $(BIN)/pip install --constraint constraints.txt --editable '.[dev,dpnp]'
	touch $@

# The tests start hundreds of processes. Where Python may write no bytecode, each would compile anew.
test: setup
	$(BIN)/python -m compileall -q sycl_bench
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal \
	  -m 'not lint and not driver and not slow' --ignore=tests/report/browser $(PYTEST_ARGS)

test-slow: setup
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal -m slow --require-device \
	  --ignore=tests/report/browser

test-driver: intel-driver
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal -m driver --require-device \
	  tests/suite/backends

# Needs Chromium's headless shell, and Firefox for some tests.
test-browser: setup
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal \
	  -o faulthandler_timeout=120 tests/report/browser $(PYTEST_ARGS)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(CXX_SOURCES)
	$(BIN)/pytest --quiet --numprocesses=auto -m lint tests/suite/test_loops.py

# PAGE=gate.md checks one page, and AS_WRITTEN=1 shortens no command.
check-docs: numba-dpex
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal -rP \
	  -o faulthandler_timeout=0 tests/docs/check_pages.py -k '$(PAGE)'

gate: setup
	$(BIN)/python -m tools baselines

baseline: setup
	$(BIN)/python -m tools baselines --renew

chart: setup
	mkdir -p build
	$(BIN)/sycl-bench run -o build/chart.json
	$(BIN)/python -m tools chart build/chart.json docs/chart.svg

# Runs tools/bench/NAME; `python -m tools` lists them. Run nothing else beside one.
bench-%: setup
	$(BIN)/python -m tools $* $(ARGUMENTS) $(PARTS) $(OPTIONS)

bench-full bench-python: numba-dpex
bench-driver bench-routes bench-stub: intel-driver
bench-noise: ARGUMENTS = $(FOLDER)
bench-report: ARGUMENTS = $(INPUTS)
bench-stub: ARGUMENTS = $(DRIVER)
calibrate: bench-calibrate
check-stub: bench-stub

intel-driver: setup
	$(BIN)/sycl-bench cache add intel-driver

numba-dpex: setup
	$(BIN)/sycl-bench cache add numba-dpex

# Needs a SYCL compiler: docs/install.md says where to get one.
SPIRV = $(ICPX) -fsycl -fsycl-device-only -fsycl-device-obj=spirv -O2 \
  -fno-sycl-instrument-device-code -fno-sycl-dead-args-optimization -fno-sycl-unnamed-lambda \
  -fsycl-range-rounding=disable

kernels: $(KERNELS)/spirv/transform.spv $(KERNELS)/spirv/local.spv $(KERNELS)/spirv/fill.spv $(KERNELS)/spirv/api.spv $(patsubst %,$(KERNELS)/spirv/count_%.spv,$(shell seq 32) 80)

kernels: $(patsubst %,$(KERNELS)/spirv/large_%.spv,64 256 1024 2048 3840 4096)

kernels: examples/axpy.spv examples/axpy32.spv

examples/axpy.spv: FORCE
	$(SPIRV) examples/axpy.cpp -o $@

examples/axpy32.spv: FORCE
	$(SPIRV) -DREAL=float examples/axpy.cpp -o $@

$(KERNELS)/spirv/count_%.spv: FORCE
	$(SPIRV) -DARGUMENTS=$* $(KERNELS)/count.cpp -o $@

$(KERNELS)/spirv/large_%.spv: FORCE
	$(SPIRV) -DBYTES=$* $(KERNELS)/large.cpp -o $@

$(KERNELS)/spirv/%.spv: FORCE
	$(SPIRV) $(KERNELS)/$*.cpp -o $@
