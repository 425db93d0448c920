PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# Two tests at a time on one thread each end sooner than one on two.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2

.PHONY: replicate lab test test-notebooks test-gpu test-newest test-lowest notebooks bench

replicate: .venv/installed  ## run the notebooks in order; ARGS="-p stream kdd" sets parameters
	$(BIN)/tilm replicate $(ARGS)

lab: .venv/installed
	$(BIN)/tilm lab notebooks

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(PYTEST) -m "not slow"
	$(MAKE) test-notebooks
	$(PYTEST) -m slow

# papermill fills the cache. On it, nbval compares the lessons' and the solutions' outputs.
test-notebooks: .venv/installed
	$(BIN)/tilm replicate --out outputs/test
	$(PYTEST) --dist loadscope --nbval notebooks

test-gpu: export TILM_DEVICE := cuda
test-gpu: .venv/installed  ## fails where there is no GPU
	$(BIN)/python -c "from tilm.support.devices import pick_device; pick_device()"
	$(BIN)/pytest -q tests/test_devices.py
	$(MAKE) test-notebooks
	$(BIN)/python -m benchmarks training own_network --input small

# The quick tests at either end of what pyproject.toml allows, each in an environment of its own.
ELSEWHERE = OMP_NUM_THREADS=1 $(BIN)/uv run --isolated --no-project --with-editable ".[dev]"

test-newest: .venv/installed
	$(ELSEWHERE) --python 3.13 python -m pytest -q -n 2 -m "not slow"

test-lowest: .venv/installed
	$(ELSEWHERE) --python 3.11 --resolution lowest-direct python -m pytest -q -n 2 -m "not slow"

notebooks: .venv/installed  ## store fresh outputs in the committed notebooks
	$(BIN)/python -m tests.refresh_notebooks

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) install.py
