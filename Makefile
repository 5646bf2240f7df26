PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint

.venv/installed: pyproject.toml uv.lock
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv sync --quiet --locked --all-extras --inexact --compile-bytecode
	touch $@

demo: .venv/installed
	$(BIN)/hlsgen compile examples/dot.py -o build
	$(BIN)/hlsgen sim examples/dot.py

test: .venv/installed
	$(BIN)/pytest -q -n auto -m "not slow"

test-slow: .venv/installed
	$(BIN)/pytest -q -n auto -m slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
