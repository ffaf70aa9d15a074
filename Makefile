PYTHON ?= python3
BIN := .venv/bin

# uv installs in seconds. It does not read pip's configuration, so pip takes over where uv cannot.
install-with = $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt -e '$(1)' \
	|| $(BIN)/python -m pip install --quiet -c constraints.txt -e '$(1)'

.PHONY: run install test lint bench

run: install  ## Start the site, its workers and the demo. Options go in ARGS, as in ARGS="--port 9000".
	$(BIN)/pawl serve --demo $(ARGS)

install: .venv/.installed

test: .venv/.installed-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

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
