PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt $(PIP_FLAGS)
DEMO_MODEL := cross-encoder/ms-marco-MiniLM-L6-v2,name=MiniLM-reranker

.PHONY: demo test lint packaging benchmark

demo: .venv/local.installed
	$(BIN)/rewardaudit audit $(DEMO_MODEL) length -o runs/demo

test: .venv/dev.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

packaging:
	PYTHON=$(PYTHON) scripts/check_packaging.sh

benchmark: .venv/benchmark.installed
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.peers

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# torch goes first, at its pinned version, so that pip takes a CPU build where one is on offer.
.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a few minutes."
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable ".[$*]"
	@touch $@
