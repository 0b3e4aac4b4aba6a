PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# The demo needs a new folder, and an earlier one may hold your own experiments.
DEMO ?= $(if $(wildcard demo),demo-$(shell date +%Y%m%d-%H%M%S),demo)

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/raven-katydid demo $(DEMO)

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed
