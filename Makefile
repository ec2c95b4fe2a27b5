PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test benchmark

demo: $(VENV)/all.installed
	$(BIN)/quickwood fit examples/penguins.csv --target species --model penguins.qwf --report penguins.html
	$(BIN)/quickwood predict penguins.qwf examples/penguins.csv --output predictions.csv

test: $(VENV)/dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest -q -n 2 --dist worksteal

# For example: make benchmark ARGS="forests --data FOLDER"
benchmark: $(VENV)/benchmark.installed
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
