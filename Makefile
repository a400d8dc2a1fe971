PYTHON ?= python3
ICPX ?= icpx
BIN := .venv/bin
KERNELS := sycl_bench/native/kernels
CXX_SOURCES = $(shell find sycl_bench tests tools examples -name '*.cpp' -o -name '*.hpp')

.PHONY: bench setup test test-browser lint gate baseline kernels chart calibrate numba-dpex FORCE
.PHONY: bench-stability bench-full bench-python bench-tune bench-compare bench-history bench-rule
.PHONY: bench-noise bench-profile bench-commands bench-own bench-report check-stub check-docs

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
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal -m 'not lint' \
	  --ignore=tests/report/browser $(PYTEST_ARGS)

# Needs Chromium, and Firefox for some tests.
test-browser: setup
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal tests/report/browser

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(CXX_SOURCES)
	$(BIN)/pytest --quiet --numprocesses=auto -m lint tests/native

# PAGE=gate.md checks one page, and AS_WRITTEN=1 shortens no command.
check-docs: numba-dpex
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal -rP \
	  tests/docs/check_pages.py -k '$(PAGE)'

gate: setup
	$(BIN)/python -m tools.baselines gate

baseline: setup
	$(BIN)/python -m tools.baselines renew

chart: setup
	mkdir -p build
	$(BIN)/sycl-bench run -o build/chart.json
	$(BIN)/python -m tools.readme_chart build/chart.json docs/chart.svg

# Benchmarks of the product itself. Run nothing else beside them.
calibrate: setup
	$(BIN)/python -m tools.calibrate $(PARTS)

bench-stability: setup
	$(BIN)/python -m tools.stability
	$(BIN)/python -m tools.harness_overhead

bench-full: numba-dpex
	$(BIN)/python -m tools.full_runs

bench-python: numba-dpex
	$(BIN)/python -m tools.launcher_speed
	$(BIN)/python -m tools.prepared_speed
	$(BIN)/python -m tools.jacobi_speed

bench-profile: setup
	$(BIN)/python -m tools.profile_overhead
	$(BIN)/python -m tools.profile_gain

bench-rule: setup
	$(BIN)/python -m tools.simulated_gates

# docs/level-zero.md says how to fill the folder.
check-stub: setup
	$(BIN)/python -m tools.intel_driver $(DRIVER)

bench-tune: setup
	$(BIN)/python -m tools.tune_quality

bench-compare: setup
	$(BIN)/python -m tools.compare_speed

bench-history: setup
	$(BIN)/python -m tools.history_quality

# Needs libbenchmark-dev. It takes over half an hour; OPTIONS='--gates 4' is a sample.
bench-commands: setup
	$(BIN)/python -m tools.command_gates $(OPTIONS)

bench-own: setup
	$(BIN)/python -m tools.own_code $(PARTS)

# Needs Chromium. INPUTS are runs or folders of runs; `make bench-full` leaves the default.
INPUTS ?= build/full-0.json
bench-report: setup
	$(BIN)/python -m tools.report_speed $(INPUTS)

bench-noise: setup
	$(BIN)/python -m tools.real_noise $(FOLDER) $(if $(REVERSE),--reverse)

numba-dpex: setup
	$(BIN)/sycl-bench cache add numba-dpex

# Needs a SYCL compiler: docs/architecture.md says where to get one.
SPIRV = $(ICPX) -fsycl -fsycl-device-only -fsycl-device-obj=spirv -O2 \
  -fno-sycl-instrument-device-code -fno-sycl-dead-args-optimization -fno-sycl-unnamed-lambda \
  -fsycl-range-rounding=disable

kernels: $(KERNELS)/spirv/transform.spv $(KERNELS)/spirv/local.spv $(KERNELS)/spirv/fill.spv $(patsubst %,$(KERNELS)/spirv/count_%.spv,$(shell seq 32))

kernels: examples/axpy.spv

examples/axpy.spv: FORCE
	$(SPIRV) examples/axpy.cpp -o $@

$(KERNELS)/spirv/count_%.spv: FORCE
	$(SPIRV) -DARGUMENTS=$* $(KERNELS)/count.cpp -o $@

$(KERNELS)/spirv/%.spv: FORCE
	$(SPIRV) $(KERNELS)/$*.cpp -o $@
