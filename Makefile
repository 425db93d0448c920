PYTHON ?= python3
BIN := .venv/bin

.PHONY: replicate lab test notebooks bench

replicate: .venv/installed  ## run the notebooks in order; ARGS="-p stream kdd" sets parameters
	$(BIN)/tilm replicate $(ARGS)

lab: .venv/installed
	$(BIN)/tilm lab notebooks

# papermill fills the cache, and nbval then compares outputs on that cache.
test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -m "not slow"
	$(BIN)/tilm replicate --out outputs/test
	$(BIN)/pytest -q --nbval notebooks
	$(BIN)/pytest -q -m slow

notebooks: .venv/installed  ## store fresh outputs in the committed notebooks
	$(BIN)/python -m tests.refresh_notebooks

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
