PYTHON ?= python3
# For torch without CUDA on Linux: make run TORCH_INDEX=https://download.pytorch.org/whl/cpu
TORCH_INDEX ?=
# Flags for the app: make run ARGS="--source sample"
ARGS ?=
BIN := .venv/bin

.PHONY: run test

run: .venv/installed
	$(BIN)/python app.py $(ARGS)

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install torch==2.13.0 $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX))
	$(BIN)/pip install -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -e ".[dev,zim,web]"
	touch $@
