PYTHON ?= python3
BIN := .venv/bin
# To test the Panda and NAO drivers too: make test EXTRAS=dev,stand-ins
EXTRAS ?= dev

.PHONY: demo test lint install catalogue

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

catalogue: install
	(echo "# Catalogue"; echo; echo "Everything that can be named. \`make catalogue\` writes this page from the classes."; \
	for kind in tasks skills learners drivers worlds; do echo; $(BIN)/trialtree list $$kind --format markdown; done) > docs/catalogue.md

install: .venv/installed-$(EXTRAS)

.venv/installed-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[$*]"
	touch $@
