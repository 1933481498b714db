PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install system contracts migration lock

demo: install system  ## Run rflow on a local chain until Ctrl-C
	$(BIN)/rflow demo

test: lint system  ## Everything that CI runs
	$(BIN)/pytest -n 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --constraint requirements.lock --editable '.[dev]'
	touch $@

system:  ## Install Postgres and Node.js if they are missing
	@scripts/install-system.sh

contracts: install system  ## Recompile the demo's contracts
	$(BIN)/python scripts/solidity.py

migration: install system  ## Draft a migration: make migration NAME="Add a column"
	$(BIN)/python scripts/new_migration.py "$(NAME)"
	$(BIN)/ruff format alembic

lock:  ## Pin names and versions, with no download addresses
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml
