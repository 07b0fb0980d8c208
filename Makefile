PYTHON ?= python3
# For torch without CUDA on Linux: make run TORCH_INDEX=https://download.pytorch.org/whl/cpu
TORCH_INDEX ?=
# Flags for the app: make run ARGS="--source sample"
ARGS ?=
# For `weights` and `benchmarks`: a folder with wikipedia.jsonl.xz, train/ and dev/.
DATA ?= $(error Name the data folder, as in: make $(MAKECMDGOALS) DATA=folder)
BIN := .venv/bin
INDEX := runs/index
TRAIN = $(BIN)/drkqg train --data "$(DATA)/train" --index $(INDEX)

.PHONY: run test weights benchmarks

run: .venv/installed
	$(BIN)/python app.py $(ARGS)

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

weights: runs/query-2.done runs/response-2.done
	rm -f drkqg/bundled/model/*.safetensors
	cp runs/stage-2/*.safetensors runs/stage-2/drkqg.json drkqg/bundled/model/

benchmarks: .venv/installed-dev $(INDEX).done
	$(BIN)/python -m benchmarks.speed "$(DATA)/dev/conversations.jsonl" --source $(INDEX)
	$(BIN)/python -m benchmarks.page "$(DATA)/dev/conversations.jsonl" --source $(INDEX)
	$(BIN)/drkqg evaluate "$(DATA)/dev/conversations.jsonl" --source $(INDEX)
	$(BIN)/drkqg evaluate "$(DATA)/dev/conversations.jsonl" --source $(INDEX) --plain

$(INDEX).done: | .venv/installed
	$(BIN)/drkqg index "$(DATA)/wikipedia.jsonl.xz" --out $(INDEX)
	touch $@

runs/query-1.done runs/response-1.done: runs/%-1.done: recipes/%-1.toml $(INDEX).done
	$(TRAIN) --recipe $< --out runs/stage-1
	touch $@

runs/query-2.done runs/response-2.done: runs/%-2.done: recipes/%-2.toml runs/%-1.done
	$(TRAIN) --recipe $< --start-from runs/stage-1 --out runs/stage-2
	touch $@

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install torch==2.13.0 $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX))
	$(BIN)/pip install -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -e ".[dev,mcp,zim,web]"
	touch $@
