PYTHON ?= python3
BIN := .venv/bin
CATALOGUES := $(wildcard webapp/translations/*/LC_MESSAGES/messages.po)
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --python-version 3.11 \
	--universal --generate-hashes --no-header

.PHONY: chaos check-container check-deploy demo test lint bench soak lock translations

demo: .venv/runtime.installed
	$(BIN)/amends demo

test: lint tests/node_modules/.installed
	$(BIN)/python -m scripts.system_packages postgresql pgbouncer chromium sqlite3 rabbitmq-server
	$(BIN)/pytest --numprocesses=2

lint: .venv/dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs nginx, openssl, promtool and systemd-analyze.
check-deploy: .venv/dev.installed
	$(BIN)/pytest deploy/checks

# Needs buildah. BASE may name another image with Python 3.11 to build on.
check-container: .venv/dev.installed
	$(BIN)/pytest deploy/checks/container.py

bench: .venv/bench.installed
	$(BIN)/python -m scripts.system_packages postgresql rabbitmq-server
	$(BIN)/python benchmarks/compare.py
	$(BIN)/python benchmarks/compare.py --only amends library dbos
	$(BIN)/python -m benchmarks.within
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.checking
	$(BIN)/python -m benchmarks.decisions
	$(BIN)/python -m benchmarks.long_polls
	$(BIN)/python -m benchmarks.remote_workers
	$(BIN)/python -m benchmarks.async_jobs
	$(BIN)/python -m benchmarks.processes
	$(BIN)/python -m benchmarks.untuned
	$(BIN)/python -m benchmarks.broker
	$(BIN)/python -m benchmarks.waiting
	$(BIN)/python -m benchmarks.neighbours
	$(BIN)/python -m benchmarks.pages
	$(BIN)/python -m benchmarks.features
	$(BIN)/python -m benchmarks.upgrade

soak: .venv/bench.installed
	$(BIN)/python -m scripts.system_packages postgresql
	$(BIN)/python -m benchmarks.soak

chaos: .venv/dev.installed
	$(BIN)/python -m scripts.system_packages postgresql rabbitmq-server
	$(BIN)/python -m tests.chaos
	$(BIN)/python -m tests.chaos --broker

translations: .venv/dev.installed
	$(BIN)/python -m scripts.translations

lock: | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(COMPILE) --output-file requirements/runtime.txt
	$(COMPILE) --output-file requirements/dev.txt --extra dev --constraints requirements/runtime.txt
	$(COMPILE) --output-file requirements/bench.txt --extra bench --constraints requirements/dev.txt
	$(COMPILE) --output-file requirements/container.txt --constraints requirements/dev.txt \
		--extra alerts --extra traces

.venv/%.installed: requirements/%.txt pyproject.toml scripts/browser_assets.py $(CATALOGUES) | $(BIN)/pip
	@echo "Installing Amends into .venv"
	$(BIN)/pip install --quiet --no-deps --require-hashes --requirement $<
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@

tests/node_modules/.installed: tests/package-lock.json | .venv/dev.installed
	cd tests && PATH="$(CURDIR)/$(BIN):$$PATH" npm ci --loglevel=error
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Amends needs Python 3.11 or newer. Name one: make PYTHON=python3.11"; exit 1; }
	$(PYTHON) -m venv .venv
