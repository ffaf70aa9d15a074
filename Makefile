PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest
# Verdicts, runs and backups meet PostgreSQL in `make test` already, in the team installs that it starts.
ON_POSTGRESQL ?= tests/workspaces/test_members.py tests/workspaces/test_rates.py tests/runtime/test_dispatch.py \
	tests/runtime/test_jobs.py tests/runtime/test_models.py tests/runtime/test_postgresql.py \
	tests/runtime/test_throttles.py tests/skills/test_acting.py tests/traces/test_importing.py \
	tests/traces/capture/test_stitching.py tests/traces/test_search.py tests/traces/tools/test_sightings.py \
	tests/operations/test_attention.py tests/operations/test_exports.py tests/operations/test_retention.py \
	tests/pawl/test_schema.py

# uv installs in seconds. It does not read pip's configuration, so pip takes over where uv cannot.
install-with = $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt -e '$(1)' \
	|| $(BIN)/python -m pip install --quiet -c constraints.txt -e '$(1)'

.PHONY: run install test test-postgresql lint bench

run: install  ## Start the site, its workers and the demo. Options go in ARGS, as in ARGS="--port 9000".
	$(BIN)/pawl serve --demo $(ARGS)

install: .venv/.installed

test: .venv/.installed-test
	$(PYTEST) -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

test-postgresql: .venv/.installed-test  ## The tests of jobs and concurrent writes again, on a PostgreSQL started for them. ON_POSTGRESQL=tests runs all.
	$(BIN)/python -m tests.services $(PYTEST) -p tests.database_only $(ARGS) \
		$(ON_POSTGRESQL)

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PAWL_HOME=.venv/lint-home $(BIN)/mypy
	$(BIN)/lint-imports
	PAWL_HOME=.venv/lint-home $(BIN)/python manage.py makemigrations --check --dry-run

bench: install
	$(BIN)/python -m bench $(ARGS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Pawl needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt uv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(call install-with,.)
	@touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/uv
	$(call install-with,.[$*])
	@touch $@
