PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: check demo docs review test

demo: .venv/installed
	$(BIN)/firth demo

review: .venv/installed
	$(BIN)/firth review

docs: .venv/installed-docs
	$(BIN)/mkdocs build

# Meanwhile, a spare core compiles the kernels that each of pytest's workers would otherwise compile.
test: .venv/installed-dev
	$(BIN)/python -m firth warmup --threads 1 & \
	$(MAKE) --no-print-directory check; status=$$?; wait; exit $$status
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/mkdocs build

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e ".[serve]"
	touch $@

.venv/installed-docs: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e ".[docs]"
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --no-compile -e ".[dev]"
	touch .venv/installed .venv/installed-docs $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv
