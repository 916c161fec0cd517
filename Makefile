PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
from_debian = command -v $(1) >/dev/null || { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq $(1); }

.PHONY: install run test lint wheel bench browser debian

install: .venv/installed

# The dashboard builds the demo in the background on its first start.
run: install
	$(BIN)/cohortlens serve

test: .venv/installed-dev browser
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/installed-dev browser
	$(BIN)/python .ci/check_wheel.py

# DATA names a folder of real cohorts; without it the benchmarks make their own inputs.
bench: .venv/installed-dev browser
	$(BIN)/python benchmarks/run.py $(DATA)

# Chromium from the system's packages where they can be installed, else Playwright's own build.
browser: .venv/installed-dev debian
	@command -v chromium >/dev/null || $(BIN)/playwright install chromium

debian:
	@$(call from_debian,chromium) || true
	@$(call from_debian,plink2) || echo "plink2 is not installed, so its test will be skipped."

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install -r requirements.txt
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	@touch $@
