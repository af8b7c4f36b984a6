PYTHON ?= python3
BIN := .venv/bin
# To test the Panda, SO-101 and NAO drivers too: make test-all EXTRAS=dev,stand-ins
EXTRAS ?= dev

.PHONY: demo test test-all test-slow test-realtime test-long lint install docs test-lowest manual reproduce bench

demo: install
	$(BIN)/trialtree run putt --set rig.arm.model=ur5e

test: install
	$(BIN)/pytest -m "not slow and not realtime and not manual" --numprocesses auto --dist worksteal

test-all: test
	$(MAKE) --no-print-directory test-slow

# What `test` leaves out. The real-time tests mostly wait, so the long ones run beside them at a
# low priority.
test-slow: install
	$(MAKE) --no-print-directory --jobs 2 --keep-going --output-sync test-realtime test-long

test-realtime:
	$(BIN)/pytest -m realtime -p no:cacheprovider

test-long:
	nice -n 15 $(BIN)/pytest -m "slow and not realtime" --numprocesses auto --dist worksteal

# The commands that the docs show.
manual: install
	$(BIN)/pytest -m manual --numprocesses auto

# The papers' experiments, into results/. It resumes, and takes some hours of processor time.
reproduce: .venv/installed-peers
	for file in experiments/*.toml; do $(BIN)/trialtree sweep $$file --out results/$$(basename $$file .toml) || exit; done
	$(BIN)/python -m benchmarks.readings

# What is timed. Run it with nothing else running.
bench: .venv/installed-dev,peers,stand-ins
	for name in defaults bottle_flip ball_throw putt tidy_up bicycle table_balance viewer sweeps endurance stopping stopping_rule arms general bayes_opt so101 overhead sac sac_race; do $(BIN)/python -m benchmarks.$$name || exit; done

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The quick tests, at the lowest versions that pyproject.toml allows. Old libraries use what
# their newest dependencies deprecate, so those warnings are no errors here.
test-lowest: install
	$(BIN)/uv pip compile --quiet pyproject.toml --extra cluster --extra optuna --extra tensorboard --resolution lowest-direct --only-binary :all: > .venv/lowest.txt
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --constraint .venv/lowest.txt --editable ".[dev]"
	PYTEST_ADDOPTS=-Wignore::DeprecationWarning $(MAKE) --no-print-directory test BIN=.venv/lowest/bin

# The pages that are written from the code.
docs: install
	$(BIN)/python -m tools.api_reference > docs/api.md
	(echo "# Catalogue"; echo; echo "Everything that a command, a rig file or a tree can name. \`make docs\` writes this page from the classes."; \
	for kind in tasks skills learners drivers worlds; do echo; $(BIN)/trialtree list $$kind --format markdown; done) > docs/catalogue.md

install: .venv/installed-$(EXTRAS)

.venv/installed-%: pyproject.toml constraints.txt
	$(PYTHON) tools/install.py .venv $*
	touch $@
