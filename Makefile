PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
INSTALLED_FULL := .venv/.installed-full
INSTALLED_DOCS := .venv/.installed-docs
SYSTEM_PACKAGES := chromium firefox-esr openjdk-17-jre-headless postgresql r-base-core r-mathlib
DOCSTRING_RULES := D100,D101,D102,D103,D417,DOC102,DOC201,DOC402,DOC501
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test test-full docs bench system-packages

demo: $(INSTALLED)
	$(BIN)/betabayes rate examples/signups.csv --outcome signed_up --by page --above 0.1

test: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff check --preview --select $(DOCSTRING_RULES) $$($(BIN)/python tools/list_public_modules.py)
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

test-full: $(INSTALLED_FULL) system-packages
	$(BIN)/pytest -m full

docs: $(INSTALLED_DOCS)
	$(BIN)/python tools/build_docs.py
	@echo "To read and search it: $(BIN)/python -m http.server --bind 127.0.0.1 --directory build/docs/site"

bench: $(INSTALLED_FULL) system-packages
	$(BIN)/python -m benchmarks

$(INSTALLED): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

$(INSTALLED_FULL): $(INSTALLED)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev,full]'
	touch $@

$(INSTALLED_DOCS): $(INSTALLED)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[docs]'
	touch $@

system-packages:
	@command -v dpkg-query >/dev/null || { echo "No apt here: install the like of $(SYSTEM_PACKAGES) yourself."; exit 0; }; \
	missing=$$(for package in $(SYSTEM_PACKAGES); do \
		dpkg-query --show --showformat='$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; \
	done); \
	if [ -n "$$missing" ]; then \
		$(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing; \
	fi
