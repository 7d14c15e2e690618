PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: fuzz test bench

fuzz: .venv/runtime
	$(BIN)/python run.py fuzz $(ARGS)

test: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 $(ARGS)

bench: .venv/development
	$(BIN)/python -m benchmarks $(ARGS)

# A checkout needs only the dependencies, so they are read from pyproject.toml and installed alone.
listed = $(BIN)/python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))$(1), sep='\n')"

.venv/runtime: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(call listed,['project']['dependencies']) > $@.txt
	$(PIP) --requirement $@.txt
	touch $@

.venv/development: .venv/runtime
	$(call listed,['dependency-groups']['dev']) > $@.txt
	$(PIP) --requirement $@.txt
	touch $@
