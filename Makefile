PYTHON ?= python3
BIN := .venv/bin
# To test the Panda and NAO drivers too: make test EXTRAS=dev,stand-ins
EXTRAS ?= dev

.PHONY: demo test lint install

demo: install
	$(BIN)/trialtree run bottle-flip

test: install
	$(BIN)/pytest -m "not realtime" --numprocesses auto
	$(BIN)/pytest -m realtime

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed-$(EXTRAS)

.venv/installed-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[$*]"
	touch $@
