PYTHON ?= python3
BIN := .venv/bin

# Tests start many Python processes. With this set, as in many images, each compiles its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo check test test-unit test-with-servers system-for-tests soak manual chaos bench lint types style install system contracts vendor docs pin migration lock

demo: install system  ## Run rflow on a local chain until Ctrl-C
	$(BIN)/rflow demo

check:  ## Lint, types and the tests that need no server
	@$(MAKE) --no-print-directory --jobs 2 types test-unit style

test: install system-for-tests  ## Everything that CI runs
	@$(MAKE) --no-print-directory --jobs 2 types style test-unit test-with-servers

# Three workers fill two cores. With more, each test takes longer, and its services poll all that time.
test-with-servers: install
	$(BIN)/pytest -n 3 --dist load --maxschedchunk 1 --ignore tests/unit

test-unit: install
	$(BIN)/pytest -q tests/unit

system-for-tests:
	@scripts/install-system.sh tests

soak: install system  ## The slow tests, with more seeds and cases
	RFLOW_TEST_EFFORT=long $(BIN)/pytest -n 3 -m soak

manual: install system  ## Install from a wheel and from a git URL, and follow the tutorial and each guide
	RFLOW_TEST_EFFORT=long $(BIN)/pytest -n 2 tests/system/install

chaos: install system  ## Under faults: 100,000 payments in 20 seeds, smaller storms and the sabotages. SEEDS="7 8" runs only those
	RFLOW_TEST_EFFORT=long $(BIN)/pytest -q -rP --show-capture=stdout --tb=short -n 2 tests/system/chaos$(if $(SEEDS),/test_everything.py)

bench: install system  ## rflow beside its peers; ONLY="http set" picks some
	$(BIN)/uv pip install --quiet --python .venv --constraint requirements.lock --editable '.[dev,bench]'
	$(BIN)/python -m benchmarks $(ONLY)

lint: style types

types: install
	$(BIN)/mypy

style: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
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

vendor: install system  ## Copy the console's rendering libraries from npm
	$(BIN)/python scripts/vendor_console.py

docs: install  ## Write the diagrams of docs/states.md, docs/reference and the client's reply types
	$(BIN)/python scripts/write_reference.py
	$(BIN)/python scripts/draw_states.py
	$(BIN)/python scripts/write_replies.py

pin: install system  ## Record what a release offers and stores: make pin COMMIT=f246d2f
	$(BIN)/python -m scripts.pin_release $(COMMIT)

migration: install system  ## Draft a migration: make migration NAME="Add a column"
	$(BIN)/python scripts/new_migration.py "$(NAME)"
	$(BIN)/ruff format alembic

lock:  ## Pin names and versions, with no download addresses
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --extra bench --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml
